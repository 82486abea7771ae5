// Package mask hides pillar values and secrets in text.
package mask

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
)

const (
	// MinLength is the length in bytes from which a value that was not declared
	// secret is masked. Shorter ones ("80", "root") are part of too much other text.
	MinLength = 6
	// Hidden stands in for what was masked.
	Hidden = "**********"
)

// Masker hides a set of values. It never changes, so it may be used at once
// and shared. A nil *Masker hides nothing.
type Masker struct {
	parent *Masker
	*index
}

// New returns a Masker for every text and number inside the values that has at least MinLength bytes.
func New(values ...value.Value) *Masker { return (*Masker)(nil).With(values...) }

// With returns a Masker that also hides what New would. It does not copy what m holds, unless that is less.
func (m *Masker) With(more ...value.Value) *Masker {
	return m.extend(more, collector{minLength: MinLength})
}

// WithSecrets returns a Masker that also hides every text and number inside the values, however short.
func (m *Masker) WithSecrets(more ...value.Value) *Masker {
	return m.extend(more, collector{minLength: 1})
}

// WithWords is WithSecrets, but hides a text under MinLength bytes only where it is no part of a longer word or number.
func (m *Masker) WithWords(more ...value.Value) *Masker {
	return m.extend(more, collector{minLength: 1, shortIsWord: true})
}

func (m *Masker) extend(values []value.Value, c collector) *Masker {
	c.seen = map[value.Value]bool{}
	for _, v := range values {
		c.collect(v, value.Origin{})
	}
	if len(c.entries) == 0 {
		return m
	}
	// Taking in the layers that are no larger keeps their number logarithmic, however often this is called.
	for ; m != nil && len(m.entries) <= len(c.entries); m = m.parent {
		c.entries = append(c.entries, m.entries...)
	}
	return &Masker{parent: m, index: newIndex(c.entries)}
}

type collector struct {
	minLength   int
	shortIsWord bool
	seen        map[value.Value]bool
	entries     []entry
}

func (c *collector) collect(v value.Value, at value.Origin) {
	switch v := value.Plain(v).(type) {
	case string:
		c.addText(v)
	case int, float64, *big.Int:
		c.add(value.Str(v))
		c.add(at.Spelling)
	case *value.List:
		if c.firstVisit(v) {
			for i := range v.Len() {
				c.collect(v.Items[i], v.Origin(i))
			}
		}
	case *value.Map:
		if c.firstVisit(v) {
			for key, item := range v.All() {
				c.collect(item, v.Origin(key))
			}
		}
	}
}

func (c *collector) firstVisit(container value.Value) bool {
	first := !c.seen[container]
	c.seen[container] = true
	return first
}

// addText adds a text in the forms that output shows it in: trimmed, quoted, and line by line as in a diff.
func (c *collector) addText(text string) {
	text = strings.TrimSpace(text)
	if len(text) < c.minLength {
		return
	}
	c.add(text)
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`'"\`, r) }) {
		asJSON, _ := value.AppendJSON(nil, text, value.JSONOptions{ASCII: true}) // text always can be
		for _, quoted := range []string{string(asJSON), value.Repr(text), strconv.Quote(text), shell.Quote(text)} {
			c.add(quoted[1 : len(quoted)-1])
		}
	}
	if c.minLength < MinLength {
		c.addMisreadings(text)
	}
	// Put into YAML without quotes, it ends where a comment seems to start.
	if start, _, cut := strings.Cut(text, " #"); cut && len(start) >= MinLength {
		c.add(strings.TrimSpace(start))
	}
	if !strings.Contains(text, "\n") {
		return
	}
	for line := range strings.Lines(text) {
		if strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			c.add(strings.TrimSpace(line))
		}
	}
}

// addMisreadings adds what YAML or a shell makes of a secret that a template has put in without the right quotes.
func (c *collector) addMisreadings(text string) {
	readings := []string{strings.Join(strings.Fields(text), " "), strings.ReplaceAll(text, "''", "'")}
	if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		readings = append(readings, unescaped)
	}
	if strings.ContainsAny(text[:1], "*&!") { // an alias, an anchor or a tag
		name, rest, _ := strings.Cut(text[1:], " ")
		readings = append(readings, name, strings.TrimSpace(rest))
	}
	for _, reading := range readings {
		if reading != text && len(reading) >= MinLength {
			c.add(reading)
		}
	}
}

func (c *collector) add(text string) {
	if len(text) >= c.minLength {
		c.entries = append(c.entries, entry{text: text, word: c.shortIsWord && len(text) < MinLength, secret: c.minLength < MinLength})
	}
}

// Span is the bytes of a text from From up to To.
type Span struct{ From, To int }

// Find returns where s holds known values, in order. Those that overlap make one span.
func (m *Masker) Find(s string) []Span {
	var found []Span
	for layer := m; layer != nil; layer = layer.parent {
		found = layer.find(s, found)
	}
	slices.SortFunc(found, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	merged := found[:0]
	for _, next := range found {
		if last := len(merged) - 1; last >= 0 && next.From < merged[last].To {
			merged[last].To = max(merged[last].To, next.To)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// Apply returns s with every known value replaced by Hidden. Values that
// overlap are hidden as one, so that no part of either is left.
func (m *Masker) Apply(s string) string {
	found := m.Find(s)
	if len(found) == 0 {
		return s
	}
	var out strings.Builder
	done := 0
	for _, next := range found {
		out.WriteString(s[done:next.From])
		out.WriteString(Hidden)
		done = next.To
	}
	out.WriteString(s[done:])
	return out.String()
}

// Settled returns how much of a text that will go on can be masked now: the
// rest may be the start of a value that one of the maskers hides.
func Settled(s string, maskers ...*Masker) int {
	end := len(s)
	var found []Span
	for _, m := range maskers {
		found = append(found, m.Find(s)...)
		for layer := m; layer != nil; layer = layer.parent {
			end = min(end, layer.unfinished(s))
		}
	}
	slices.SortFunc(found, func(a, b Span) int { return cmp.Compare(b.From, a.From) })
	for _, span := range found {
		if span.From < end && end < span.To {
			end = span.From
		}
	}
	return end
}
