package mask

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// minCutLength is less than messages keep of a long value that they cut short.
const minCutLength = 32

// entry is one text to hide.
type entry struct {
	text string
	// word is set if it is hidden only where it stands whole.
	word bool
	// secret is set if its first minCutLength bytes or more are hidden without the rest.
	secret bool
	// shorter is the place of the longest other entry that the text starts with, or -1.
	shorter int
}

// index finds many texts at once. Most places in a text are ruled out by its two
// filters, and any other takes one binary search, however alike the entries are.
type index struct {
	entries []entry // sorted
	longest int
	// shortStarts has the first bytes of the entries under MinLength, and longStarts a bit for each hash of the others' starts.
	shortStarts [256]bool
	longStarts  []uint64
}

func newIndex(entries []entry) *index {
	const minFilterWords, entriesPerWord = 64, 2
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.text, b.text) })
	x := &index{entries: entries[:0], longStarts: make([]uint64, max(minFilterWords, 1<<bits.Len(uint(len(entries)/entriesPerWord))))}
	for _, e := range entries {
		last := len(x.entries) - 1
		if last >= 0 && x.entries[last].text == e.text {
			x.entries[last].word = x.entries[last].word && e.word
			x.entries[last].secret = x.entries[last].secret || e.secret
			continue
		}
		e.shorter = x.startOf(e.text, last)
		x.entries, x.longest = append(x.entries, e), max(x.longest, len(e.text))
		if len(e.text) < MinLength {
			x.shortStarts[e.text[0]] = true
		} else {
			word, bit := x.filter(e.text)
			*word |= bit
		}
	}
	return x
}

// filter returns the bit for the first MinLength bytes of s.
func (x *index) filter(s string) (word *uint64, bit uint64) {
	packed := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40
	hash := packed * 0x9E3779B97F4A7C15 >> 32
	return &x.longStarts[hash/64&uint64(len(x.longStarts)-1)], 1 << (hash % 64)
}

// startOf returns the longest entry that s starts with, or -1, given the last one that does not sort after s.
func (x *index) startOf(s string, i int) int {
	for i >= 0 && !strings.HasPrefix(s, x.entries[i].text) {
		i = x.entries[i].shorter
	}
	return i
}

// search returns the place of the first entry that does not sort before s.
func (x *index) search(s string) (i int, equal bool) {
	return slices.BinarySearchFunc(x.entries, s, func(e entry, s string) int { return strings.Compare(e.text, s) })
}

func (x *index) mayStart(s string) bool {
	if x.shortStarts[s[0]] {
		return true
	}
	if len(s) < MinLength {
		return false
	}
	word, bit := x.filter(s)
	return *word&bit != 0
}

// find adds the longest entry that starts at each place of s.
func (x *index) find(s string, found []Span) []Span {
	for at := range len(s) {
		rest := s[at:]
		if !x.mayStart(rest) {
			continue
		}
		i, equal := x.search(rest)
		if !equal {
			if length := max(x.cutLength(rest, i-1), x.cutLength(rest, i)); length > 0 {
				found = append(found, Span{at, at + length})
			}
			i--
		}
		for i = x.startOf(rest, i); i >= 0; i = x.entries[i].shorter {
			if end := at + len(x.entries[i].text); !x.entries[i].word || standsWhole(s, at, end) {
				found = append(found, Span{at, end})
				break
			}
		}
	}
	return found
}

// cutLength returns how much of a secret s starts with, if that is enough to hide, and else 0.
func (x *index) cutLength(s string, i int) int {
	if i < 0 || i >= len(x.entries) || !x.entries[i].secret {
		return 0
	}
	text, length := x.entries[i].text, 0
	for length < min(len(s), len(text)) && s[length] == text[length] {
		length++
	}
	for length > 0 && length < len(s) && !utf8.RuneStart(s[length]) {
		length--
	}
	if length < minCutLength {
		return 0
	}
	return length
}

// unfinished returns the first place from which the rest of s is the start of an entry, or len(s).
func (x *index) unfinished(s string) int {
	for at := max(0, len(s)-x.longest); at < len(s); at++ {
		i, equal := x.search(s[at:])
		if equal && !x.entries[i].word { // what follows a word decides whether it is one
			i++
		}
		if i < len(x.entries) && strings.HasPrefix(x.entries[i].text, s[at:]) {
			return at
		}
	}
	return len(s)
}

// standsWhole reports whether s[from:to] is no part of a longer word, or of a number such as 1.22.3.
func standsWhole(s string, from, to int) bool {
	first, _ := utf8.DecodeRuneInString(s[from:to])
	last, _ := utf8.DecodeLastRuneInString(s[from:to])
	before, _ := utf8.DecodeLastRuneInString(s[:from])
	after, _ := utf8.DecodeRuneInString(s[to:])
	isDigitAt := func(i int) bool { return i >= 0 && i < len(s) && '0' <= s[i] && s[i] <= '9' }
	afterEscape := from >= 2 && s[from-2] == '\\' // such as \n in JSON
	switch {
	case inWord(first) && inWord(before) && !afterEscape, inWord(last) && inWord(after):
		return false
	case isDigitAt(from) && before == '.' && isDigitAt(from-2), isDigitAt(to-1) && after == '.' && isDigitAt(to+1):
		return false
	}
	return true
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
