package file

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// regexFlags is the flags argument: a number, a name or a list of names.
type regexFlags pyre.Flags

func (f *regexFlags) DecodeArg(v modules.Value, _ modules.Origin) error {
	if number, ok := v.(int); ok {
		*f = regexFlags(number)
		return nil
	}
	*f = 0
	for _, name := range textsOf(v) {
		flag, known := pyre.FlagNamed(name)
		if !known {
			return fmt.Errorf("Invalid re flag given: %s", value.Str(name))
		}
		*f |= regexFlags(flag)
	}
	return nil
}

func finds(expression *pyre.Regexp, text string) (bool, error) {
	match, err := expression.Search(text)
	return match != nil, err
}

// bytePattern matches bytes, as the patterns of Salt's file.replace do. So a file need not be UTF-8.
type bytePattern struct{ wide *pyre.Regexp }

func compileBytes(pattern string, flags regexFlags) (bytePattern, error) {
	expression, err := pyre.Compile(widen(pattern), pyre.Flags(flags)&^pyre.Unicode|pyre.ASCII)
	return bytePattern{expression}, err
}

// largeSearch lets one host at a time search a large text, which takes several times its size in memory.
var largeSearch = make(chan struct{}, 1)

func takeTurn(text string) (end func()) {
	if len(text) <= hostfile.MaxText {
		return func() {}
	}
	largeSearch <- struct{}{}
	return func() { <-largeSearch }
}

func (p bytePattern) in(text string) (bool, error) {
	defer takeTurn(text)()
	return finds(p.wide, widen(text))
}

func (p bytePattern) replace(text, template string, count int) (string, int, error) {
	defer takeTurn(text)()
	replaced, n, err := p.wide.Sub(widen(text), widen(template), count)
	return narrow(replaced), n, err
}

// search is Salt's file.search.
func search(text, pattern string, flags regexFlags) (bool, error) {
	expression, err := compileBytes(pattern, flags)
	if err != nil {
		return false, err
	}
	return expression.in(text)
}

const multiline = regexFlags(pyre.Multiline)

// widen makes a character of each byte.
func widen(text string) string {
	if isASCII(text) {
		return text
	}
	var wide strings.Builder
	wide.Grow(len(text))
	for _, b := range []byte(text) {
		wide.WriteRune(rune(b))
	}
	return wide.String()
}

func narrow(wide string) string {
	if isASCII(wide) {
		return wide
	}
	text := make([]byte, 0, len(wide))
	for _, r := range wide {
		text = append(text, byte(r))
	}
	return string(text)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
