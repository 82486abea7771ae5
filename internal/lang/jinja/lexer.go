package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

type tokenKind uint8

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenPrintStart
	tokenPrintEnd
	tokenBlockStart
	tokenBlockEnd
	tokenName
	tokenOperator
	tokenString
	tokenNumber
)

type token struct {
	kind  tokenKind
	line  int
	text  string
	value value.Value // of a string or number
}

func (t token) String() string {
	switch t.kind {
	case tokenEOF:
		return "end of template"
	case tokenPrintEnd:
		return "end of print statement"
	case tokenBlockEnd:
		return "end of statement block"
	case tokenString:
		return "string"
	}
	return t.text
}

type lexer struct {
	Syntax
	source   string
	pos      int
	line     *int // shared with the parser, which reports it in errors
	tokens   []token
	brackets []byte // the closing brackets that are due
}

func (l *lexer) rest() string { return l.source[l.pos:] }

func (l *lexer) advance(n int) {
	*l.line += strings.Count(l.source[l.pos:l.pos+n], "\n")
	l.pos += n
}

func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.advance(len(prefix))
	}
	return found
}

func (l *lexer) skipSpace() { l.advance(len(l.rest()) - len(trimLeftSpace(l.rest()))) }

// emit makes a token of the next n bytes.
func (l *lexer) emit(kind tokenKind, n int, v value.Value) {
	if len(l.tokens) == maxTokens {
		failf("the template has more than %d tokens", maxTokens)
	}
	l.tokens = append(l.tokens, token{kind: kind, line: *l.line, text: l.rest()[:n], value: v})
	l.advance(n)
}

func (l *lexer) emitText(n int) {
	if n == 0 {
		return
	}
	l.emit(tokenText, n, nil)
	if last := &l.tokens[len(l.tokens)-1]; l.NewlineSequence != "\n" {
		last.text = strings.ReplaceAll(last.text, "\n", l.NewlineSequence)
	}
}

func (l *lexer) lex() {
	for l.pos < len(l.source) {
		offset, opener := l.findTag()
		if opener == "" {
			l.emitText(offset)
			break
		}
		length := l.textBeforeTag(offset, opener)
		switch opener {
		case l.CommentStart:
			l.comment(length)
		case l.VariableStart:
			l.emit(tokenPrintStart, length, nil)
			l.tagBody(tokenPrintEnd, l.VariableEnd)
		default:
			l.block(length)
		}
	}
	l.emit(tokenEOF, 0, nil)
}

// findTag returns the distance to the next tag and its opening delimiter, if there is one.
func (l *lexer) findTag() (offset int, opener string) {
	rest, openers := l.rest(), [...]string{l.VariableStart, l.BlockStart, l.CommentStart}
	for ; offset < len(rest); offset++ {
		if c := rest[offset]; c != openers[0][0] && c != openers[1][0] && c != openers[2][0] {
			continue
		}
		for _, candidate := range openers {
			if len(candidate) > len(opener) && strings.HasPrefix(rest[offset:], candidate) {
				opener = candidate
			}
		}
		if opener != "" {
			break
		}
	}
	return offset, opener
}

// textBeforeTag emits the text up to a tag, less the space that the tag
// strips, and returns the length of the tag's opener with its sign.
func (l *lexer) textBeforeTag(offset int, opener string) int {
	text, after, length := l.rest()[:offset], l.rest()[offset+len(opener):], len(opener)
	switch {
	case strings.HasPrefix(after, "-"):
		text, length = strings.TrimRightFunc(text, isSpace), length+1
	case strings.HasPrefix(after, "+"):
		length++
	case l.LStripBlocks && opener != l.VariableStart:
		lineStart := strings.LastIndexByte(text, '\n') + 1
		startsLine := lineStart > 0 || l.pos == 0 || l.source[l.pos-1] == '\n'
		if startsLine && trimLeftSpace(text[lineStart:]) == "" {
			text = text[:lineStart]
		}
	}
	l.emitText(len(text))
	l.advance(offset - len(text))
	return length
}

// closer consumes the end of a tag, and the space that it strips, if it is next.
func (l *lexer) closer(delimiter string, isBlock bool) bool {
	rest := l.rest()
	signed := rest != "" && strings.HasPrefix(rest[1:], delimiter)
	switch {
	case signed && rest[0] == '-':
		l.advance(1 + len(delimiter))
		l.skipSpace()
	case signed && rest[0] == '+' && isBlock:
		l.advance(1 + len(delimiter))
	case l.skip(delimiter):
		if isBlock && l.TrimBlocks {
			l.skip("\n")
		}
	default:
		return false
	}
	return true
}

func (l *lexer) comment(openerLength int) {
	l.advance(openerLength)
	end := strings.Index(l.rest(), l.CommentEnd)
	if end < 0 {
		failf("Missing end of comment tag")
	}
	l.advance(max(end-1, 0))
	if !l.closer(l.CommentEnd, true) {
		l.advance(1)
		l.closer(l.CommentEnd, true)
	}
}

func (l *lexer) block(openerLength int) {
	length := l.bareTag(l.rest()[openerLength:], "raw")
	if length < 0 {
		l.emit(tokenBlockStart, openerLength, nil)
		l.tagBody(tokenBlockEnd, l.BlockEnd)
		return
	}
	l.advance(openerLength + length)
	l.closer(l.BlockEnd, false)
	l.raw()
}

// bareTag returns the distance to the tag's end if word is all that it holds, and else -1.
func (l *lexer) bareTag(inside, word string) int {
	after, ok := strings.CutPrefix(trimLeftSpace(inside), word)
	after = trimLeftSpace(after)
	if !ok || !strings.HasPrefix(trimSign(after), l.BlockEnd) {
		return -1
	}
	return len(inside) - len(after)
}

func (l *lexer) raw() {
	for offset := 0; ; offset++ {
		next := strings.Index(l.rest()[offset:], l.BlockStart)
		if next < 0 {
			failf("Missing end of raw directive")
		}
		offset += next
		if length := l.bareTag(trimSign(l.rest()[offset+len(l.BlockStart):]), "endraw"); length >= 0 {
			l.advance(l.textBeforeTag(offset, l.BlockStart) + length)
			l.closer(l.BlockEnd, true)
			return
		}
	}
}

func (l *lexer) tagBody(end tokenKind, delimiter string) {
	openedAt := *l.line
	for l.skipSpace(); l.pos < len(l.source); l.skipSpace() {
		line := *l.line
		if len(l.brackets) == 0 && l.closer(delimiter, end == tokenBlockEnd) {
			l.tokens = append(l.tokens, token{kind: end, line: line})
			return
		}
		l.expressionToken()
	}
	*l.line = openedAt
	failf("unexpected end of template, expected '%s'", delimiter)
}

func (l *lexer) expressionToken() {
	rest := l.rest()
	switch first, _ := utf8.DecodeRuneInString(rest); {
	case first == '\'' || first == '"':
		text, length := scanString(rest)
		l.emit(tokenString, length, text)
	case '0' <= first && first <= '9':
		// In a.0.1 the digits are two indexes, not a fraction.
		number, length := scanNumber(rest, l.source[l.pos-1] != '.')
		l.emit(tokenNumber, length, number)
	case first == '_' || unicode.IsLetter(first):
		l.emit(tokenName, len(rest)-len(strings.TrimLeftFunc(rest, isNamePart)), nil)
	default:
		l.operator(first)
	}
}

func (l *lexer) operator(first rune) {
	switch l.rest()[:min(2, len(l.rest()))] {
	case "//", "**", "==", "!=", ">=", "<=":
		l.emit(tokenOperator, 2, nil)
		return
	}
	last := len(l.brackets) - 1
	switch first {
	case '(', '[', '{':
		l.brackets = append(l.brackets, ")]}"[strings.IndexRune("([{", first)])
	case ')', ']', '}':
		if last < 0 {
			failf("unexpected '%c'", first)
		}
		if rune(l.brackets[last]) != first {
			failf("unexpected '%c', expected '%c'", first, l.brackets[last])
		}
		l.brackets = l.brackets[:last]
	case '+', '-', '*', '/', '%', '~', '<', '>', '=', '.', ':', '|', ',':
	default:
		failf("unexpected char %s", value.Repr(string(first)))
	}
	l.emit(tokenOperator, 1, nil)
}

func trimSign(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

// isSpace is Python's str.isspace.
func isSpace(r rune) bool { return unicode.IsSpace(r) || (0x1c <= r && r <= 0x1f) }

func trimLeftSpace(s string) string { return strings.TrimLeftFunc(s, isSpace) }

func isNamePart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
