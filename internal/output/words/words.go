// Package words makes text for a person to read: safe for a terminal, in
// Salt's colours, with numbers, times and lists put the same way everywhere.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Unsafe reports whether a terminal may act on a character instead of showing
// it. That includes those which reverse the direction of the text after them.
func Unsafe(r rune) bool {
	if r <= '~' {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return r <= 0x9f || (0x202a <= r && r <= 0x202e) || (0x2066 <= r && r <= 0x2069)
}

// Clean replaces each unsafe character with "?", as Salt's strip_esc_sequence
// does for ESC alone, and each byte that is not UTF-8 with U+FFFD.
func Clean(s string) string {
	return strings.Map(func(r rune) rune {
		if Unsafe(r) {
			return '?'
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Plain is Clean, but drops whole the colours and other sequences that a command printed.
func Plain(s string) string {
	if strings.Contains(s, "\x1b") {
		s = ansi.Strip(s)
	}
	return Clean(s)
}

// Line returns s as one plain line.
func Line(s string) string { return Plain(strings.Join(strings.Fields(s), " ")) }

// LastLine returns the last line of s that is not blank. A carriage return starts a new line.
func LastLine(s string) string {
	s = strings.TrimRightFunc(s, unicode.IsSpace)
	return Line(s[strings.LastIndexAny(s, "\r\n")+1:])
}

// Cut shortens a line to a number of columns.
func Cut(line string, columns int) string { return ansi.Truncate(line, columns, "…") }

// Pad cuts or fills a line to a number of columns.
func Pad(line string, columns int) string {
	line = Cut(line, columns)
	return line + strings.Repeat(" ", max(0, columns-ansi.StringWidth(line)))
}

// Wrap breaks a text at spaces only, into a first line and further ones of at most so many columns.
func Wrap(text string, firstColumns, laterColumns int) []string {
	var lines []string
	line, columns := "", firstColumns
	for word := range strings.FieldsSeq(Line(text)) {
		if line != "" && ansi.StringWidth(line+" "+word) > columns {
			lines, line, columns = append(lines, line), "", laterColumns
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return append(lines, line)
}

// Some lists at most limit names, and counts the rest.
func Some(names []string, limit int) string {
	if len(names) <= limit {
		return Line(strings.Join(names, ", "))
	}
	return fmt.Sprintf("%s and %d more", Some(names[:limit], limit), len(names)-limit)
}

// Duration returns "0.3 s", "42 s", "3 min 12 s" or "1 h 5 min".
func Duration(d time.Duration) string {
	if d < 9950*time.Millisecond {
		return fmt.Sprintf("%.1f s", max(d, 0).Seconds())
	}
	return Seconds(d.Round(time.Second))
}

// Seconds is Duration without fractions, for a clock that is running.
func Seconds(d time.Duration) string {
	switch s := int(max(d, 0).Seconds()); {
	case s < 60:
		return fmt.Sprintf("%d s", s)
	case s < 3600:
		return fmt.Sprintf("%d min %d s", s/60, s%60)
	default:
		return fmt.Sprintf("%d h %d min", s/3600, s/60%60)
	}
}

// Batch describes a window's sizes, such as "1 at a time, then 20".
func Batch(sizes []int) string {
	text := "all at once"
	for i, size := range sizes {
		if i == 0 {
			text = strconv.Itoa(size) + " at a time"
		} else {
			text += ", then " + strconv.Itoa(size)
		}
	}
	return text
}
