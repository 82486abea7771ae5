package cmd

import (
	"errors"
	"strings"
)

// splitWords splits text as Python's shlex.split does: at white space, minding
// quotes and backslashes, and expanding nothing.
func splitWords(text string) ([]string, error) {
	var (
		words  []string
		word   []byte
		inWord bool
		quote  byte
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(text) {
				return nil, errors.New("the command ends in a backslash")
			}
			if quote == '"' && text[i] != '"' && text[i] != '\\' {
				word = append(word, c)
			}
			word, inWord = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, inWord = c, true
		case quote != 0 || strings.IndexByte(" \t\r\n", c) < 0:
			word, inWord = append(word, c), true
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if quote != 0 {
		return nil, errors.New("the command has no closing quotation mark")
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}
