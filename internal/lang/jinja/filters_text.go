package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

func textFilters() map[string]Func {
	return map[string]Func{
		"string":     Define("s", func(a Args) value.Value { return a.r.str(a.Raw("s")) }),
		"lower":      textFilter(strings.ToLower),
		"upper":      textFilter(upper),
		"capitalize": textFilter(capitalize),
		"title": textFilter(func(s string) string {
			return titleAfter(s, func(c rune) bool { return isSpace(c) || strings.ContainsRune("-({[<", c) })
		}),
		"trim":      Define("value, chars=None", func(a Args) value.Value { return strings.TrimFunc(a.Str("value"), strippable(a)) }),
		"center":    Define("value, width=80", func(a Args) value.Value { return justify(a.Str("value"), a.Int("width"), " ", '^') }),
		"replace":   Define("s, old, new, count=None", replaceFilter),
		"format":    Define("_format, *args, **kwargs", formatFilter),
		"indent":    Define("s, width=4, first=False, blank=False, indentfirst=False", indent),
		"truncate":  Define("s, length=255, killwords=False, end='...', leeway=5", truncate),
		"wordwrap":  Define("s, width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True", wordWrap),
		"wordcount": textFilter(countWords),
	}
}

func textFilter[T any](f func(string) T) Func {
	return Define("s", func(a Args) value.Value { return f(a.Str("s")) })
}

func countWords(s string) int {
	count := 0
	for range strings.FieldsFuncSeq(s, func(c rune) bool { return !isNamePart(c) }) {
		count++
	}
	return count
}

func replaceFilter(a Args) value.Value {
	count := -1
	if a.Get("count") != nil {
		count = a.Int("count")
	}
	return replace(a.Str("s"), a.Str("old"), a.Str("new"), count)
}

func formatFilter(a Args) value.Value {
	if a.Kwargs.Len() == 0 {
		return a.r.percentFormat(a.Str("_format"), value.NewTuple(a.Rest()...))
	}
	if len(a.Rest()) > 0 {
		a.Fail("can't handle positional and keyword arguments at the same time")
	}
	return a.r.percentFormat(a.Str("_format"), a.Kwargs)
}

// indent still takes indentfirst, the name that first had before Jinja 2.10.
func indent(a Args) value.Value {
	margin, ok := a.Get("width").(string)
	if !ok {
		margin = repeatText(" ", a.Int("width"))
	}
	s, first, blank := a.Text("s"), a.Bool("first") || a.Bool("indentfirst"), a.Bool("blank")
	lines := splitLines(s+"\n", false)
	a.Spend(2 * len(lines))
	size := len(s) + product(len(lines), len(margin))
	checkTextSize(size)
	var out strings.Builder
	out.Grow(size)
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		if (i == 0 && first) || (i > 0 && (blank || line != "")) {
			out.WriteString(margin)
		}
		out.WriteString(line)
	}
	return out.String()
}

func truncate(a Args) value.Value {
	s, end, length := []rune(a.Text("s")), a.Text("end"), a.Int("length")
	room := length - utf8.RuneCountInString(end)
	if length < 0 || room < 0 || a.Int("leeway") < 0 {
		a.Fail("the length must leave room for the end, and the leeway may not be negative")
	}
	if len(s)-length <= a.Int("leeway") {
		return string(s)
	}
	kept := string(s[:room])
	if i := strings.LastIndexByte(kept, ' '); i >= 0 && !a.Bool("killwords") {
		kept = kept[:i]
	}
	return kept + end
}

func wordWrap(a Args) value.Value {
	w := wrapper{width: a.Int("width"), breakWords: a.Bool("break_long_words"), breakHyphens: a.Bool("break_on_hyphens")}
	if w.width < 1 {
		a.Fail("invalid width %d (must be > 0)", w.width)
	}
	newline, s := "\n", a.Text("s")
	if a.Get("wrapstring") != nil {
		newline = a.Text("wrapstring")
	}
	a.Spend(4 * len(s))
	var lines []value.Value
	for _, paragraph := range splitLines(s, false) {
		lines = append(lines, w.wrap(paragraph)...)
	}
	return a.r.join(lines, newline, value.Str)
}

// wrapper breaks lines where Python's textwrap does.
type wrapper struct {
	width                    int
	breakWords, breakHyphens bool
}

func (w wrapper) wrap(paragraph string) []value.Value {
	var lines []value.Value
	for chunks := w.chunks([]rune(paragraph)); len(chunks) > 0; {
		if len(lines) > 0 && isBlank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		if line, chunks = w.fill(chunks); len(line) > 0 && isBlank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, string(slices.Concat(line...)))
		}
	}
	if lines == nil {
		return []value.Value{""}
	}
	return lines
}

func isBlank(chunk []rune) bool { return len(chunk) == 0 || isWrapSpace(chunk[0]) }

func isWrapSpace(c rune) bool { return c == ' ' || c == '\t' }

// fill takes the chunks of one line.
func (w wrapper) fill(chunks [][]rune) (line, rest [][]rune) {
	room := w.width
	for len(chunks) > 0 && len(chunks[0]) <= room {
		line, room, chunks = append(line, chunks[0]), room-len(chunks[0]), chunks[1:]
	}
	switch {
	case len(chunks) == 0 || len(chunks[0]) <= w.width:
	case w.breakWords:
		long := chunks[0]
		for i := room - 1; i > 0 && w.breakHyphens; i-- {
			if long[i] == '-' && long[i-1] != '-' {
				room = i + 1
				break
			}
		}
		line, chunks[0] = append(line, long[:room]), long[room:]
	case len(line) == 0:
		return chunks[:1], chunks[1:]
	}
	return line, chunks
}

// chunks splits text into words and runs of space, and after a hyphen within a word.
func (w wrapper) chunks(text []rune) (chunks [][]rune) {
	letter := func(i int) bool { return i >= 0 && i < len(text) && unicode.IsLetter(text[i]) }
	start := 0
	for i := 1; i <= len(text); i++ {
		afterHyphen := w.breakHyphens && text[i-1] == '-' && letter(i-3) && letter(i-2) && letter(i) && letter(i+1)
		if i == len(text) || isWrapSpace(text[i]) != isWrapSpace(text[i-1]) || afterHyphen {
			chunks, start = append(chunks, text[start:i]), i
		}
	}
	return chunks
}
