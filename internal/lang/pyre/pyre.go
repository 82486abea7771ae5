// Package pyre runs regular expressions that are written for Python's re
// module, as those in Salt files are. A search that backtracks without end is
// stopped with an error.
package pyre

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// Flags change how a pattern is read. They have Python's numbers.
type Flags int

// The flags of Python's re module.
const (
	IgnoreCase Flags = 2
	Locale     Flags = 4 // has no effect
	Multiline  Flags = 8
	DotAll     Flags = 16
	Unicode    Flags = 32 // the default
	Verbose    Flags = 64
	ASCII      Flags = 256
)

const (
	searchLimit    = time.Second // for each searchUnit of text
	searchUnit     = 512 << 10
	backtrackSlots = 8 << 20
	maxPattern     = 1 << 20
	maxNesting     = 200
	maxResult      = 256 << 20
	maxCached      = 1024
)

var flagsByName = map[string]Flags{
	"I": IgnoreCase, "IGNORECASE": IgnoreCase, "L": Locale, "LOCALE": Locale,
	"M": Multiline, "MULTILINE": Multiline, "S": DotAll, "DOTALL": DotAll,
	"U": Unicode, "UNICODE": Unicode, "X": Verbose, "VERBOSE": Verbose, "A": ASCII, "ASCII": ASCII,
}

// FlagNamed returns the flag with a name such as "MULTILINE" or "i".
func FlagNamed(name string) (Flags, bool) {
	flag, ok := flagsByName[strings.ToUpper(name)]
	return flag, ok
}

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	pattern  string
	groups   int
	names    map[string]int
	anywhere *regexp2.Regexp
	atStart  func() (*regexp2.Regexp, error)
	// rebuild makes a private copy of anywhere, whose time limit may be changed.
	rebuild func() (*regexp2.Regexp, error)
}

type cacheKey struct {
	pattern string
	flags   Flags
}

// Every host compiles the same few patterns.
var (
	cache  sync.Map
	cached atomic.Int64
)

// Compile reads a pattern in Python's syntax.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	key := cacheKey{pattern, flags}
	if known, ok := cache.Load(key); ok {
		return known.(*Regexp), nil
	}
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("the regular expression is longer than %d bytes", maxPattern)
	}
	re, err := compile(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("bad regular expression '%s': %w", pattern, err)
	}
	if cached.Add(1) <= maxCached {
		cache.Store(key, re)
	}
	return re, nil
}

func compile(pattern string, flags Flags) (*Regexp, error) {
	t := translator{rest: pattern, flags: flags, names: map[string]int{}}
	if err := t.translate(); err != nil {
		return nil, err
	}
	translated := t.out.String()
	anywhere, err := build(translated, t.flags)
	if err != nil {
		return nil, err
	}
	atStart := sync.OnceValues(func() (*regexp2.Regexp, error) { return build(`\A(?:`+translated+`)`, t.flags) })
	rebuild := func() (*regexp2.Regexp, error) { return build(translated, t.flags) }
	return &Regexp{pattern: pattern, groups: t.groups, names: t.names, anywhere: anywhere, atStart: atStart, rebuild: rebuild}, nil
}

func build(translated string, flags Flags) (*regexp2.Regexp, error) {
	options := regexp2.None
	if flags&IgnoreCase != 0 {
		options |= regexp2.IgnoreCase
	}
	if flags&Multiline != 0 {
		options |= regexp2.Multiline
	}
	if flags&DotAll != 0 {
		options |= regexp2.Singleline
	}
	re, err := regexp2.Compile(translated, options, regexp2.OptionMaxBacktrackingStackSize(backtrackSlots))
	if err != nil {
		// The library's message quotes the translation, which the user never wrote.
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
		return nil, errors.New(cause)
	}
	re.MatchTimeout = searchLimit
	return re, nil
}

// String returns the pattern as it was written.
func (re *Regexp) String() string { return re.pattern }

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return re.groups }

// Match returns the match at the start of the text, or nil.
func (re *Regexp) Match(text string) (*Match, error) {
	atStart, err := re.atStart()
	if err != nil {
		return nil, err
	}
	return re.find(text, func() (*regexp2.Match, error) { return atStart.FindStringMatch(text) })
}

// Search returns the first match anywhere in the text, or nil.
func (re *Regexp) Search(text string) (*Match, error) {
	if units := len(text) / searchUnit; units > 0 { // a mere scan of a long text takes its time
		patient := *re
		var err error
		if patient.anywhere, err = re.rebuild(); err != nil {
			return nil, err
		}
		patient.anywhere.MatchTimeout = searchLimit * time.Duration(units+1)
		re = &patient
	}
	return re.find(text, func() (*regexp2.Match, error) { return re.anywhere.FindStringMatch(text) })
}

// Sub replaces the first count matches, or all if count is 0, by a template
// that may hold \1 and \g<name>. It also returns how many it replaced.
func (re *Regexp) Sub(text, template string, count int) (string, int, error) {
	pieces, err := re.parseTemplate(template)
	if err != nil {
		return "", 0, err
	}
	var out strings.Builder
	done, replaced := 0, 0
	m, err := re.Search(text)
	for ; m != nil && count >= 0; m, err = m.next() {
		out.WriteString(text[done:m.Start()])
		if err := m.expand(&out, pieces); err != nil {
			return "", 0, err
		}
		done = m.End()
		if replaced++; replaced == count {
			break
		}
	}
	if err != nil {
		return "", 0, err
	}
	return out.String() + text[done:], replaced, nil
}

func (re *Regexp) find(text string, search func() (*regexp2.Match, error)) (*Match, error) {
	found, err := search()
	if err != nil {
		// The limit is wall-clock time, so a busy machine alone can trip it once.
		found, err = search()
	}
	if err != nil {
		// The library's error is left out because it quotes the text, which may be secret.
		return nil, fmt.Errorf("the regular expression '%s' backtracks too much on this text; remove nested repeats such as (a+)+", re.pattern)
	}
	if found == nil {
		return nil, nil
	}
	return &Match{re: re, text: text, found: found}, nil
}

// Match is one place where a pattern matched.
type Match struct {
	re    *Regexp
	text  string
	found *regexp2.Match
}

// Start returns the offset of the match's first byte.
func (m *Match) Start() int {
	start, _ := m.found.ByteRange()
	return start
}

// End returns the offset just after the match.
func (m *Match) End() int {
	start, length := m.found.ByteRange()
	return start + length
}

// Text returns all that matched.
func (m *Match) Text() string { return m.text[m.Start():m.End()] }

// Group returns the text of group i, and whether that group took part.
func (m *Match) Group(i int) (string, bool) {
	group := m.found.GroupByNumber(i)
	if group == nil || len(group.Captures) == 0 {
		return "", false
	}
	start, length := group.ByteRange()
	return m.text[start : start+length], true
}

func (m *Match) next() (*Match, error) {
	return m.re.find(m.text, func() (*regexp2.Match, error) { return m.re.anywhere.FindNextMatch(m.found) })
}

// Escape returns a pattern that matches exactly the text, as re.escape does.
func Escape(text string) string {
	var out strings.Builder
	for i := range len(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
