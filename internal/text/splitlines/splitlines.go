// Package splitlines splits text as Python's str.splitlines does, which knows more line ends than "\n".
package splitlines

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// Split returns the lines of text, without their ends.
func Split(text string) []string { return slices.Collect(Seq(text, false)) }

// Seq yields the lines of text.
func Seq(text string, keepEnds bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			end := strings.IndexFunc(rest, IsBreak)
			if end < 0 {
				yield(rest)
				return
			}
			_, size := utf8.DecodeRuneInString(rest[end:])
			if strings.HasPrefix(rest[end:], "\r\n") {
				size = 2
			}
			next := end + size
			if keepEnds {
				end = next
			}
			if !yield(rest[:end]) {
				return
			}
			rest = rest[next:]
		}
	}
}

// IsBreak reports whether a character ends a line.
func IsBreak(r rune) bool {
	switch r {
	case '\n', '\v', '\f', '\r', 0x1c, 0x1d, 0x1e, 0x85, 0x2028, 0x2029:
		return true
	}
	return false
}
