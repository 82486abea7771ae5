package saltyaml

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

type style int

const (
	plainStyle style = iota
	singleStyle
	doubleStyle
	binaryStyle
)

const (
	lineBreaks = "\n\r\u0085\u2028\u2029"
	noFolding  = -1 // as an indent
)

// dateForm matches what other YAML readers take for a date.
var dateForm = regexp.MustCompile(`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`)

func styleOf(s string, inFlow bool) style {
	switch {
	case !utf8.ValidString(s):
		return binaryStyle
	case strings.ContainsFunc(s, needsEscape), strings.Contains(s, " \n"), strings.Contains(s, "\n "):
		return doubleStyle
	case resolve(s) != any(s), s == "=", s == "<<", dateForm.MatchString(s), looksLikeSyntax(s, inFlow):
		return singleStyle
	}
	return plainStyle
}

func needsEscape(r rune) bool {
	switch r {
	case '\n':
		return false
	case '\u2028', '\u2029', '\ufeff':
		return true
	}
	return r < ' ' || (r > '~' && r < '\u00a0') || r > '\ufffd'
}

func looksLikeSyntax(s string, inFlow bool) bool {
	spaced := s + " "
	for _, start := range []string{"---", "...", "- ", "? "} {
		if strings.HasPrefix(spaced, start) {
			return true
		}
	}
	return strings.ContainsAny(s[:1], " #,[]{}&*!|>'\"%@`") || strings.HasSuffix(s, " ") ||
		strings.Contains(spaced, ": ") || strings.Contains(s, " #") || strings.Contains(s, "\n") ||
		(inFlow && strings.ContainsAny(s, ",?[]{}:"))
}

// DoubleQuoted returns text in double quotes, on one line, as Salt's yaml_dquote does.
func DoubleQuoted(text string) string {
	var out strings.Builder
	for _, r := range text {
		out.WriteString(escaped(r, r > '~'))
	}
	return `"` + out.String() + `"`
}

// SingleQuoted returns text in single quotes, as Salt's yaml_squote does.
func SingleQuoted(text string) string {
	e := &emitter{afterSpace: true}
	e.singleQuoted(text, noFolding)
	return e.out.String()
}

func (e *emitter) singleQuoted(s string, indent int) {
	e.word("'")
	lines := strings.Split(strings.ReplaceAll(s, "'", "''"), "\n")
	for i, line := range lines {
		if i > 0 {
			e.lineBreak()
		}
		if last := i == len(lines)-1; line != "" || i == 0 || last {
			if i > 0 {
				e.startLine(max(indent, 0))
			}
			e.folded(line, indent)
			if !last {
				e.lineBreak() // One line break alone would be read as a space.
			}
		}
	}
	e.write("'")
}

// folded writes a line, breaking it at single spaces that lie beyond the width.
func (e *emitter) folded(line string, indent int) {
	words := strings.Split(line, " ")
	for i, word := range words {
		switch {
		case i == 0:
		case indent != noFolding && e.column > e.Width && word != "" && words[i-1] != "":
			e.startLine(indent)
		default:
			e.write(" ")
		}
		if word != "" {
			e.write(word)
		}
	}
}

func (e *emitter) doubleQuoted(s string, indent int) {
	e.word(`"`)
	for i, r := range s {
		if r == ' ' && indent != noFolding && e.column > e.Width && i > 0 && i < len(s)-1 && s[i-1] != ' ' {
			e.startLine(indent)
			if s[i+1] == ' ' {
				e.write(`\`)
			}
			continue
		}
		e.write(escaped(r, false))
	}
	e.write(`"`)
}

var shortEscapes = map[rune]string{
	0: `\0`, '\a': `\a`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\v': `\v`, '\f': `\f`, '\r': `\r`, 0x1b: `\e`,
	'"': `\"`, '\\': `\\`, 0x85: `\N`, 0xa0: `\_`, 0x2028: `\L`, 0x2029: `\P`,
}

func escaped(r rune, always bool) string {
	switch short := shortEscapes[r]; {
	case !always && !needsEscape(r) && r != '\n' && r != '"' && r != '\\':
		return string(r)
	case short != "":
		return short
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}
