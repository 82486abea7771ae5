package shell

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split splits text as Python's shlex.split does: at white space, minding
// quotes and backslashes, and expanding nothing.
func Split(text string) ([]string, error) { return Splitter{}.Split(text) }

// Splitter is [Split] with options.
type Splitter struct {
	// Comments makes an unquoted # end the text.
	Comments bool
	// UnicodeSpace also splits at white space outside ASCII, such as a no-break space.
	UnicodeSpace bool
}

// Split returns the words of text.
func (s Splitter) Split(text string) ([]string, error) {
	words, _, err := s.Cut(text)
	return words, err
}

// Cut is Split, and also returns the comment, from its #.
func (s Splitter) Cut(text string) (words []string, comment string, err error) {
	var (
		word            []byte
		quote           rune
		inWord, escaped bool
	)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		character := text[:size] // unlike r, this keeps bytes that are not UTF-8
		text = text[size:]
		switch {
		case escaped:
			if quote == '"' && r != '"' && r != '\\' {
				word = append(word, '\\')
			}
			word, escaped = append(word, character...), false
		case r == '\\' && quote != '\'':
			inWord, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			word = append(word, character...)
		case r == '"' || r == '\'':
			inWord, quote = true, r
		case r == '#' && s.Comments:
			comment, text = character+text, ""
		case !s.separates(r):
			word, inWord = append(word, character...), true
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if quote != 0 || escaped {
		return nil, "", errors.New("a quote is not closed, or a backslash ends the line")
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, comment, nil
}

func (s Splitter) separates(r rune) bool {
	return strings.ContainsRune(" \t\r\n", r) || (s.UnicodeSpace && unicode.IsSpace(r))
}
