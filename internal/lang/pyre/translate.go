package pyre

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// translator rewrites a Python pattern in the .NET syntax of regexp2. It drops
// the names of groups, since .NET would number those groups last.
type translator struct {
	rest   string
	out    strings.Builder
	flags  Flags
	outer  []Flags // the flags outside each open group
	groups int
	names  map[string]int
}

var (
	namedGroup     = regexp.MustCompile(`^\?P<([\pL_][\pL\pN_]*)>`)
	namedReference = regexp.MustCompile(`^\?P=([^)]*)\)`)
	conditionGroup = regexp.MustCompile(`^\?\(([^)]*)\)`)
	commentGroup   = regexp.MustCompile(`^\?#[^)]*\)`)
	plainGroup     = regexp.MustCompile(`^\?(?:[:=!>]|<[=!])`)
	flagGroup      = regexp.MustCompile(`^\?([aiLmsux]*)(?:-([imsx]+))?([:)])`)
	openRepeat     = regexp.MustCompile(`^,([0-9]*)}`)
	hexEscape      = regexp.MustCompile(`^(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)
	classOctal     = regexp.MustCompile(`^[0-7]{1,3}`)
)

// asciiClasses are the members of each class under the ASCII flag.
var asciiClasses = map[rune]string{
	'd': `0-9`, 'D': "\\x00-/:-\U0010ffff",
	'w': `0-9A-Z_a-z`, 'W': "\\x00-/:-@\\[-\\^`{-\U0010ffff",
	's': `\t-\r\x20`, 'S': "\\x00-\\x08\\x0e-\\x1f!-\U0010ffff",
}

func (t *translator) translate() error {
	for t.rest != "" {
		var err error
		switch r := t.next(); {
		case r == '\\':
			err = t.escape(false)
		case r == '[':
			err = t.class()
		case r == '(':
			err = t.openGroup()
		case r == ')':
			err = t.closeGroup()
		case r == '{' && openRepeat.MatchString(t.rest):
			t.out.WriteString("{0")
		case r == '#' && t.flags&Verbose != 0:
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.flags&Verbose == 0 || !strings.ContainsRune(" \t\n\r\v\f", r):
			t.out.WriteRune(r)
		}
		if err != nil {
			return err
		}
	}
	if len(t.outer) > 0 {
		return errors.New("missing ), unterminated subpattern")
	}
	return nil
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) take(re *regexp.Regexp) []string {
	found := re.FindStringSubmatch(t.rest)
	if found != nil {
		t.rest = t.rest[len(found[0]):]
	}
	return found
}

func (t *translator) openGroup() error {
	if t.take(commentGroup) != nil {
		return nil
	}
	if found := t.take(namedReference); found != nil {
		return t.reference(`(?:\%d)`, found[1])
	}
	if len(t.outer) == maxNesting {
		return fmt.Errorf("groups nest more than %d deep", maxNesting)
	}
	t.outer = append(t.outer, t.flags)
	if found := t.take(plainGroup); found != nil {
		t.out.WriteString("(" + found[0])
		return nil
	}
	if found := t.take(flagGroup); found != nil {
		t.inlineFlags(found[1], found[2], found[3] == ":")
		return nil
	}
	if found := t.take(conditionGroup); found != nil {
		return t.reference(`(?(%d)`, found[1])
	}
	return t.capture()
}

func (t *translator) capture() error {
	t.groups++
	t.out.WriteByte('(')
	if found := t.take(namedGroup); found != nil {
		if _, taken := t.names[found[1]]; taken {
			return fmt.Errorf("redefinition of group name '%s'", found[1])
		}
		t.names[found[1]] = t.groups
	}
	if strings.HasPrefix(t.rest, "?") {
		return fmt.Errorf("unknown extension %.3s", t.rest)
	}
	return nil
}

func (t *translator) closeGroup() error {
	if len(t.outer) == 0 {
		return errors.New("unbalanced parenthesis")
	}
	last := len(t.outer) - 1
	t.flags, t.outer = t.outer[last], t.outer[:last]
	t.out.WriteByte(')')
	return nil
}

// inlineFlags handles (?i), which holds for the whole pattern, and (?i-s:...).
func (t *translator) inlineFlags(on, off string, scoped bool) {
	for _, letter := range on {
		flag, _ := FlagNamed(string(letter))
		t.flags |= flag
	}
	for _, letter := range off {
		flag, _ := FlagNamed(string(letter))
		t.flags &^= flag
	}
	if !scoped {
		t.outer = t.outer[:len(t.outer)-1]
		return
	}
	ours := strings.NewReplacer("a", "", "L", "", "u", "", "x", "")
	t.out.WriteString("(?" + strings.TrimSuffix(ours.Replace(on+"-"+off), "-") + ":")
}

func (t *translator) reference(format, group string) error {
	i, err := groupIndex(group, t.names, t.groups)
	fmt.Fprintf(&t.out, format, i)
	return err
}

func (t *translator) class() error {
	t.out.WriteByte('[')
	if strings.HasPrefix(t.rest, "^") {
		t.out.WriteRune(t.next())
	}
	for first := true; t.rest != ""; first = false {
		switch r := t.next(); {
		case r == ']' && !first:
			t.out.WriteByte(']')
			return nil
		case r == '\\':
			if err := t.escape(true); err != nil {
				return err
			}
		case r == '-':
			t.out.WriteByte('-')
		default:
			t.literal(r)
		}
	}
	return errors.New("unterminated character set")
}

func (t *translator) escape(inClass bool) error {
	if t.rest == "" {
		return errors.New("bad escape (end of pattern)")
	}
	octal := octalEscape
	if inClass {
		octal = classOctal
	}
	if found := t.take(octal); found != nil {
		return t.codePoint(found[0], 8)
	}
	if found := t.take(hexEscape); found != nil {
		return t.codePoint(found[0][1:], 16)
	}
	if !inClass {
		if found := t.take(groupNumber); found != nil {
			return t.reference(`(?:\%d)`, found[0])
		}
	}
	return t.escapedRune(t.next(), inClass)
}

func (t *translator) escapedRune(r rune, inClass bool) error {
	members, isClass := asciiClasses[r]
	switch {
	case isClass && t.flags&ASCII != 0 && inClass:
		t.out.WriteString(members)
	case isClass && t.flags&ASCII != 0:
		t.out.WriteString("[" + members + "]")
	case r == 'Z' && !inClass:
		t.out.WriteString(`\z`)
	case isClass, strings.ContainsRune("abfnrtv", r), !inClass && (r == 'A' || r == 'B'):
		t.out.WriteString(`\` + string(r))
	case isLetter(r):
		return fmt.Errorf(`bad escape \%c`, r)
	default:
		t.literal(r)
	}
	return nil
}

func (t *translator) codePoint(digits string, base int) error {
	code, err := strconv.ParseInt(digits, base, 32)
	if err != nil || code > utf8.MaxRune {
		return fmt.Errorf("bad escape: no character has the number %s", digits)
	}
	t.literal(rune(code))
	return nil
}

func (t *translator) literal(r rune) {
	if r < utf8.RuneSelf {
		fmt.Fprintf(&t.out, `\x%02x`, r)
	} else {
		t.out.WriteRune(r)
	}
}
