// Package signature reads the struct in which a function or state declares its
// arguments, and serves decoding, error messages and the reference from it.
package signature

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
)

// Signature describes a function or state and its arguments.
type Signature struct {
	Name    string
	Aliases []string
	Help    string
	Params  []Param
	// Ignores names arguments that are accepted and have no effect.
	Ignores []string
	// Undo says what "plan undo" puts back, or is empty.
	Undo string

	args         reflect.Type
	byName       map[string]int
	rest, kwargs []int // field paths, or nil
	untyped      bool  // no tags say which of its arguments are secret
}

// Param describes one argument. One that takes all remaining arguments is named "*args" or "**kwargs".
type Param struct {
	Name     string
	Aliases  []string
	Type     string
	Default  string
	Help     string
	Required bool

	field               []int
	secret, credentials bool
}

// New reads the struct type args. It panics if a field's tags are malformed.
func New(args reflect.Type, name string, aliases []string, help string, ignores []string) *Signature {
	s := &Signature{Name: name, Aliases: aliases, Help: help, Ignores: ignores, args: args, byName: map[string]int{}}
	s.addFields(args, nil)
	if err := s.setDefaults(reflect.New(args).Elem()); err != nil {
		panic(fmt.Sprintf("%s: bad default: %v", name, err))
	}
	return s
}

// addFields walks embedded structs itself: reflect.VisibleFields leaves out a field whose Go name is shadowed.
func (s *Signature) addFields(t reflect.Type, path []int) {
	for field := range t.Fields() {
		field.Index = slices.Concat(path, field.Index)
		if tag, tagged := field.Tag.Lookup("salt"); tagged {
			s.addParam(field, strings.Split(tag, ","))
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			s.addFields(field.Type, field.Index)
		}
	}
}

func (s *Signature) addParam(field reflect.StructField, tag []string) {
	param := Param{Name: tag[0], Default: field.Tag.Get("default"), Help: field.Tag.Get("help"), field: field.Index}
	for _, option := range tag[1:] {
		alias, isAlias := strings.CutPrefix(option, "alias=")
		switch {
		case isAlias:
			param.Aliases = append(param.Aliases, alias)
		case option == "required":
			param.Required = true
		case option == "secret":
			param.secret = true
		case option == "credentials":
			param.credentials = true
		case option == "args":
			param.Name, s.rest = "*args", field.Index
		case option == "kwargs":
			param.Name, s.kwargs = "**kwargs", field.Index
		default:
			panic(fmt.Sprintf("%s: field %s has the unknown option %q", s.Name, field.Name, option))
		}
	}
	switch {
	case !field.IsExported():
		panic(fmt.Sprintf("%s: field %s must be exported", s.Name, field.Name))
	case param.Name == "*args" && field.Type != reflect.TypeFor[[]value.Value]():
		panic(fmt.Sprintf("%s: field %s must be a []Value", s.Name, field.Name))
	case param.Name == "**kwargs" && field.Type != mapType:
		panic(fmt.Sprintf("%s: field %s must be a *Map", s.Name, field.Name))
	case !param.variadic():
		if param.Type = typeName(field.Type); param.Type == "" {
			panic(fmt.Sprintf("%s: field %s has the unsupported type %s", s.Name, field.Name, field.Type))
		}
		for _, name := range append([]string{param.Name}, param.Aliases...) {
			if s.Declares(name) {
				panic(fmt.Sprintf("%s declares %q twice", s.Name, name))
			}
			s.byName[name] = len(s.Params)
		}
	}
	s.Params = append(s.Params, param)
}

func (p Param) variadic() bool { return strings.HasPrefix(p.Name, "*") }

// Declares reports whether name is a declared argument.
func (s *Signature) Declares(name string) bool {
	_, declared := s.byName[name]
	return declared
}

// Accepts reports whether an argument of that name may be passed.
func (s *Signature) Accepts(name string) bool {
	return s.kwargs != nil || s.Declares(name) || slices.Contains(s.Ignores, name)
}

// Check decodes arguments only to find their faults.
func (s *Signature) Check(positional *value.List, named *value.Map) error {
	return s.Decode(reflect.New(s.args).Interface(), positional, named)
}

// Unknown returns the error for an argument that is not accepted. It offers the
// nearest name among the declared ones and alsoKnown.
func (s *Signature) Unknown(name string, at value.Origin, alsoKnown ...string) *Error {
	known := slices.Clone(alsoKnown)
	for declared := range s.byName {
		known = append(known, declared)
	}
	return &Error{Code: diag.UnknownArgument, At: at, Message: fmt.Sprintf("%s has no argument '%s'%s", s.Name, name, suggest.OptionHint(name, known))}
}

// Error is the diagnostic that Unknown returns. It has a name of its own, as that is part of the public API.
type Error diag.Diagnostic

func (e *Error) Error() string { return e.Unwrap().Error() }

func (e *Error) Unwrap() error { return (*diag.Diagnostic)(e) }

// SecretAt reports whether the argument at a position is tagged "secret".
func SecretAt(s *Signature, position int) bool {
	return position < len(s.Params) && s.Params[position].secret
}

// Secret reports whether the argument of that name is tagged "secret".
func Secret(s *Signature, name string) bool {
	position, declared := s.byName[name]
	return declared && SecretAt(s, position)
}

// Implements reports whether a pointer to the signature's struct is a T.
func Implements[T any](s *Signature) bool {
	return reflect.PointerTo(s.args).Implements(reflect.TypeFor[T]())
}

// DecodeAs decodes arguments into a new struct, of which [Implements] must hold.
func DecodeAs[T any](s *Signature, positional *value.List, named *value.Map) (T, error) {
	target := reflect.New(s.args).Interface()
	return target.(T), s.Decode(target, positional, named)
}

// MissingError says that a required argument was not given.
type MissingError struct{ Function, Param string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s needs the argument '%s'", e.Function, e.Param)
}
