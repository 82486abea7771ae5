package jinja

import (
	"sort"
	"strings"
	"sync"
)

// buffer collects output, and remembers where its lines were written.
type buffer struct {
	text      []byte
	marks     []mark
	capturing int
}

// mark says where the text from an offset on came from.
type mark struct {
	offset int
	position
	verbatim bool // its lines are the template's lines, one for one
}

func newBuffer(t *Template) *buffer {
	const largestGuess = 16 << 10
	return &buffer{text: make([]byte, 0, min(len(t.source)+1, largestGuess))}
}

func (r *renderer) write(s string, verbatim bool) {
	b := r.out
	checkTextSize(len(b.text) + len(s))
	r.spend(len(s) / bytesPerStep)
	if b.capturing == 0 && s != "" {
		startsLine := len(b.text) == 0 || b.text[len(b.text)-1] == '\n'
		if startsLine || strings.Contains(s[:len(s)-1], "\n") {
			r.spend(4)
			b.marks = append(b.marks, mark{len(b.text), r.position, verbatim})
		}
	}
	b.text = append(b.text, s...)
}

// capture returns what a function writes, instead of keeping it in the output.
func (r *renderer) capture(write func()) string {
	b := r.out
	start := len(b.text)
	b.capturing++
	write()
	b.capturing--
	captured := string(b.text[start:])
	b.text = b.text[:start]
	return captured
}

// divert is capture for text whose lines must be traced to their source.
func (r *renderer) divert(t *Template, write func()) Output {
	outer := r.out
	r.out = newBuffer(t)
	r.spend(cap(r.out.text) / bytesPerStep)
	write()
	output := r.out.finish(t)
	r.out = outer
	return output
}

func (b *buffer) finish(t *Template) Output {
	m := &sourceMap{file: t.name, text: string(b.text), marks: b.marks}
	return Output{Text: m.text, Source: m.source}
}

type sourceMap struct {
	file, text string
	marks      []mark
	once       sync.Once
	lineStarts []int
}

func (m *sourceMap) source(outputLine int) (file string, line int) {
	if len(m.marks) == 0 {
		return m.file, outputLine
	}
	m.once.Do(func() {
		offset := 0
		for line := range strings.Lines(m.text) {
			m.lineStarts = append(m.lineStarts, offset)
			offset += len(line)
		}
	})
	index := max(min(outputLine, len(m.lineStarts))-1, 0)
	after := sort.Search(len(m.marks), func(i int) bool { return m.marks[i].offset > m.lineStarts[index] })
	from := m.marks[after-1]
	if from.verbatim {
		from.line += index - (sort.SearchInts(m.lineStarts, from.offset+1) - 1)
	}
	return from.template.name, from.line
}
