package saltyaml

import (
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/value"
)

// Error is a fault in a document.
type Error struct {
	File  string
	Line  int
	Cause string
	// Excerpt is the text around the fault, as the parser saw it: after templating.
	Excerpt string
}

func (e *Error) Error() string {
	message := e.Cause
	switch {
	case e.File != "":
		message = value.Origin{File: e.File, Line: e.Line}.String() + ": " + message
	case e.Line > 0:
		message = fmt.Sprintf("line %d: %s", e.Line, message)
	}
	if e.Excerpt != "" {
		message += "\n" + e.Excerpt
	}
	return message
}

func (l *loader) errorAt(line int, format string, args ...any) error {
	at := l.origin(line)
	cause := fmt.Sprintf(format, args...)
	number := func(line int) int { return l.origin(line).Line }
	return &Error{File: at.File, Line: at.Line, Cause: cause, Excerpt: Excerpt(l.text, line, number)}
}

var libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func (l *loader) syntaxError(parsed string, err error) error {
	parts := libraryError.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(parts[1])
	line, cause := faultyLine(parsed, err, max(reported, 1)), parts[2]
	if strings.HasPrefix(cause, "exceeded max depth") {
		return l.tooDeep(line)
	}
	lines := strings.Split(l.text, "\n")
	line = min(line, len(lines))
	if hint := hintFor(cause, lines[max(line-2, 0):line]); hint != "" {
		cause += "; " + hint
	}
	return l.errorAt(line, "%s", cause)
}

// searchLimit bounds the text that is parsed again and again to find a fault.
const searchLimit = 256 << 10

// faultyLine finds the first line with which the text fails in this way. The
// library names only the start of the enclosing block, which may be far above.
func faultyLine(text string, fault error, reported int) int {
	if len(text) > searchLimit {
		return reported
	}
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, _, err := parseDocuments(text[:ends[i]])
		return err != nil && err.Error() == fault.Error()
	})
}

// hintFor names the usual reason for a fault, given its line and the one before.
func hintFor(cause string, lines []string) string {
	near, line := strings.Join(lines, "\n"), lines[len(lines)-1]
	switch {
	case strings.Contains(line[:len(line)-len(strings.TrimLeft(line, " \t-"))], "\t"):
		return "indent with spaces, not tabs"
	case strings.ContainsAny(near, noBreakSpaces):
		return "there is a no-break space here (shown as \\u00a0 or the like); type a plain space"
	case strings.ContainsAny(near, curlyQuotes):
		return `curly quotes do not quote; type ' or "`
	case strings.HasPrefix(line, "```"):
		return "remove the ``` lines, which are Markdown's"
	case strings.HasPrefix(strings.TrimSpace(near), "//"), strings.HasPrefix(strings.TrimSpace(line), "//"):
		return "a comment starts with #, not //"
	case strings.Contains(cause, "mapping values are not allowed"):
		return "check the indentation, and put a value that holds ': ' in quotes"
	case strings.Contains(cause, "unknown escape"):
		return "use single quotes around text with backslashes"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "alphabetic or numeric"), strings.Contains(cause, "unknown anchor"):
		return "put a value that starts with * & % @ or ` in quotes"
	case strings.Contains(cause, "unexpected end of stream"):
		return "a quote is not closed"
	case strings.Contains(cause, "expected key"), strings.Contains(cause, "expected '-'"):
		return "check the indentation and the quotes"
	}
	return ""
}

const (
	excerptReach = 2   // lines on each side
	excerptWidth = 160 // characters a line
)

// Excerpt shows the text around a line, with that line marked. Each line is
// labelled with number(line), or with its own number if number is nil.
func Excerpt(text string, line int, number func(line int) int) string {
	var shown []string
	n := 0
	for content := range strings.Lines(text) {
		if n++; n > line+excerptReach {
			break
		}
		if n < line-excerptReach {
			continue
		}
		mark, label := " ", n
		if n == line {
			mark = ">"
		}
		if number != nil {
			label = number(n)
		}
		shown = append(shown, strings.TrimRight(fmt.Sprintf("%s %4d | %s", mark, label, visible(strings.TrimSuffix(content, "\n"))), " "))
	}
	return strings.Join(shown, "\n")
}

// visible escapes what a terminal would hide or obey.
func visible(line string) string {
	var out strings.Builder
	for i, r := range line {
		switch {
		case i >= excerptWidth:
			return out.String() + "..."
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
