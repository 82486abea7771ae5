// Package mask hides pillar values and secrets in text.
package mask

import (
	"cmp"
	"math/big"
	"slices"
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
	texts  []string
	short  []string
	// long holds the other texts by their first MinLength bytes. Most places in
	// a text are ruled out by filter alone, which has a bit for each hash of those.
	long   map[string][]string
	filter [filterBits / 64]uint64
}

const filterBits = 1 << 12

// New returns a Masker for every text and number inside the values that has at least MinLength bytes.
func New(values ...value.Value) *Masker { return (*Masker)(nil).With(values...) }

// Secrets returns a Masker for every text and number inside the values, however short.
func Secrets(values ...value.Value) *Masker { return (*Masker)(nil).WithSecrets(values...) }

// With returns a Masker that also hides what New would. It does not copy what m holds, unless that is less.
func (m *Masker) With(more ...value.Value) *Masker { return m.extend(more, MinLength) }

// WithSecrets returns a Masker that also hides what Secrets would.
func (m *Masker) WithSecrets(more ...value.Value) *Masker { return m.extend(more, 1) }

func (m *Masker) extend(values []value.Value, minLength int) *Masker {
	c := collector{minLength: minLength, seen: map[value.Value]bool{}}
	for _, v := range values {
		c.collect(v, value.Origin{})
	}
	if len(c.texts) == 0 {
		return m
	}
	// Taking in the layers that are no larger keeps their number logarithmic, however often this is called.
	for ; m != nil && len(m.texts) <= len(c.texts); m = m.parent {
		c.texts = append(c.texts, m.texts...)
	}
	slices.Sort(c.texts)
	next := &Masker{parent: m, texts: slices.Compact(c.texts), long: map[string][]string{}}
	for _, text := range next.texts {
		if len(text) < MinLength {
			next.short = append(next.short, text)
			continue
		}
		start := text[:MinLength]
		next.long[start] = append(next.long[start], text)
		bit := hash(start)
		next.filter[bit/64] |= 1 << (bit % 64)
	}
	return next
}

func hash(s string) uint64 {
	packed := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40
	return packed * 0x9E3779B97F4A7C15 >> 32 % filterBits
}

type collector struct {
	minLength int
	seen      map[value.Value]bool
	texts     []string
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
		for _, quoted := range []string{string(asJSON), value.Repr(text), shell.Quote(text)} {
			c.add(quoted[1 : len(quoted)-1])
		}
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

func (c *collector) add(text string) {
	if len(text) >= c.minLength {
		c.texts = append(c.texts, text)
	}
}

type span struct{ from, to int }

// Apply returns s with every known value replaced by Hidden. Values that
// overlap are hidden as one, so that no part of either is left.
func (m *Masker) Apply(s string) string {
	var found []span
	for layer := m; layer != nil; layer = layer.parent {
		found = layer.find(s, found)
	}
	if len(found) == 0 {
		return s
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, next := range found {
		if next.from >= done {
			out.WriteString(s[done:next.from])
			out.WriteString(Hidden)
		}
		done = max(done, next.to)
	}
	out.WriteString(s[done:])
	return out.String()
}

func (m *Masker) find(s string, found []span) []span {
	for _, text := range m.short {
		for at := 0; ; at++ {
			ahead := strings.Index(s[at:], text)
			if ahead < 0 {
				break
			}
			at += ahead
			found = append(found, span{at, at + len(text)})
		}
	}
	for at := 0; at+MinLength <= len(s); at++ {
		start := s[at : at+MinLength]
		if bit := hash(start); m.filter[bit/64]&(1<<(bit%64)) == 0 {
			continue
		}
		for _, text := range m.long[start] {
			if strings.HasPrefix(s[at:], text) {
				found = append(found, span{at, at + len(text)})
			}
		}
	}
	return found
}
