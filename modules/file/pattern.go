package file

import (
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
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

func (p bytePattern) in(text string) (bool, error) { return finds(p.wide, widen(text)) }

func (p bytePattern) replace(text, template string, count int) (string, int, error) {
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
	var wide strings.Builder
	wide.Grow(len(text))
	for _, b := range []byte(text) {
		wide.WriteRune(rune(b))
	}
	return wide.String()
}

func narrow(wide string) string {
	text := make([]byte, 0, len(wide))
	for _, r := range wide {
		text = append(text, byte(r))
	}
	return string(text)
}
