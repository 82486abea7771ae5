// Package slot reads Salt's slots: arguments such as "__slot__:salt:user.info(ops).home ~ /bin",
// which stand for what a function returns at the time that their state runs.
package slot

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/value"
)

const prefix = "__slot__:"

// Slot is a call, and what is made of its return. As in Salt, every argument is text.
type Slot struct {
	Function   string
	Positional *value.List
	Named      *value.Map
	// Path picks a part of the return, with dots between its steps.
	Path string
	// Suffix is appended to the return.
	Suffix string
}

var errForm = errors.New("a slot looks like __slot__:salt:module.function(argument, name=value).key ~ text")

// Parse reads a slot. Like Salt's parse_function, it drops white space that is not in quotes.
func Parse(text string) (Slot, error) {
	call, isSalt := strings.CutPrefix(text, prefix+"salt:")
	function, rest, opens := strings.Cut(call, "(")
	s := Slot{Function: strings.TrimSpace(function), Positional: value.NewList(), Named: value.NewMap()}
	if !isSalt || !opens || s.Function == "" {
		return s, errForm
	}
	rest, err := s.readArguments(rest)
	if err != nil {
		return s, err
	}
	path, suffix, _ := strings.Cut(rest, "~")
	path, hasDot := strings.CutPrefix(strings.TrimSpace(path), ".")
	if path != "" && !hasDot {
		return s, errForm
	}
	s.Path, s.Suffix = path, strings.TrimSpace(suffix)
	return s, nil
}

// readArguments returns what follows the closing parenthesis.
func (s *Slot) readArguments(text string) (rest string, err error) {
	var word strings.Builder
	var name string
	var quote rune
	var depth int
	var escaped, quoted bool
	for i, r := range text {
		switch {
		case escaped:
			if quote != 0 && r != quote && r != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(r)
			escaped = false
		case r == '\\':
			escaped = true
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote, quoted = r, true
		case unicode.IsSpace(r):
		case depth == 0 && r == '=' && name == "":
			name = word.String()
			word.Reset()
		case depth == 0 && (r == ',' || r == ')'):
			if name != "" {
				s.Named.Set(name, word.String())
			} else if word.Len() > 0 || quoted {
				s.Positional.Append(word.String())
			}
			if r == ')' {
				return text[i+1:], nil
			}
			name, quoted = "", false
			word.Reset()
		default:
			if strings.ContainsRune("([{", r) {
				depth++
			} else if strings.ContainsRune(")]}", r) {
				depth--
			}
			word.WriteRune(r)
		}
	}
	return "", errors.New("the slot has a quote or a bracket that is not closed")
}

// Value returns what the slot stands for, given its function's return. A part that is not there is None.
func (s Slot) Value(returned value.Value) (value.Value, error) {
	if s.Path != "" {
		returned, _ = value.Traverse(returned, s.Path, ".")
	}
	if s.Suffix == "" {
		return returned, nil
	}
	text, isText := returned.(string)
	if !isText {
		// Salt drops the suffix, and goes on with a path or a command that nobody has written.
		return nil, fmt.Errorf("'%s' cannot be appended to a %s", s.Suffix, value.TypeName(returned))
	}
	return text + s.Suffix, nil
}

// Replacer gives the value for a slot's text.
type Replacer func(text string, at value.Origin) (value.Value, error)

// Replace returns an argument with its slots replaced, and leaves the original as it is. It looks where
// Salt's format_slots does: at the argument, a map's values, a list's items, and the values of maps in a list.
func Replace(arg value.Value, at value.Origin, replace Replacer) (value.Value, error) {
	list, isList := arg.(*value.List)
	if !isList {
		return replaceItem(arg, at, replace)
	}
	replaced := &value.List{Tuple: list.Tuple}
	for i, item := range list.Items {
		item, err := replaceItem(item, list.Origin(i), replace)
		if err != nil {
			return nil, err
		}
		replaced.AppendAt(item, list.Origin(i))
	}
	return replaced, nil
}

func replaceItem(item value.Value, at value.Origin, replace Replacer) (value.Value, error) {
	if is(item) {
		return replace(value.Str(item), at)
	}
	m, isMap := item.(*value.Map)
	if !isMap || !In(m) {
		return item, nil
	}
	replaced := m.Copy()
	for key, v := range m.All() {
		if is(v) {
			v, err := replace(value.Str(v), m.Origin(key))
			if err != nil {
				return nil, err
			}
			replaced.SetAt(key, v, m.KeyOrigin(key), m.Origin(key))
		}
	}
	return replaced, nil
}

// In reports whether [Replace] would find a slot in an argument.
func In(arg value.Value) bool {
	switch arg := arg.(type) {
	case *value.Map:
		for _, v := range arg.All() {
			if is(v) {
				return true
			}
		}
	case *value.List:
		for _, item := range arg.Items {
			if _, isList := item.(*value.List); !isList && In(item) {
				return true
			}
		}
	}
	return is(arg)
}

func is(v value.Value) bool {
	text, _ := v.(string)
	return strings.HasPrefix(text, prefix)
}
