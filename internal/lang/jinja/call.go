package jinja

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// Func is a function, a filter or a test. A filter's or test's first argument is its subject.
type Func func(call Call) (value.Value, error)

// TypeName is the name that messages give to the type.
func (Func) TypeName() string { return "function" }

// Call holds the arguments of one call.
type Call struct {
	context.Context
	Args   []value.Value
	Kwargs *value.Map // nil if there are none

	r *renderer
}

// Spend counts work against the render's limit. A step is about one variable lookup.
func (c Call) Spend(steps int) (err error) {
	defer func() { err = recovered(recover()) }()
	c.r.spend(steps)
	return nil
}

// Vars returns the variables that the render was given.
func (c Call) Vars() *value.Map {
	if c.r == nil {
		return nil
	}
	return c.r.input.Vars
}

type callable interface {
	Call(Call) (value.Value, error)
}

// asFunc returns the function that calls v, or nil.
func asFunc(v value.Value) Func {
	switch f := v.(type) {
	case Func:
		return f
	case func(Call) (value.Value, error):
		return f
	case callable:
		return f.Call
	}
	return nil
}

func (r *renderer) invoke(callee value.Value, call Call) value.Value {
	if m, ok := callee.(*macro); ok {
		return must(m.Call(call))
	}
	f := asFunc(concrete(callee))
	if f == nil {
		failf("'%s' object is not callable", value.TypeName(callee))
	}
	// Functions from outside know only plain data.
	for i, arg := range call.Args {
		call.Args[i] = value.Plain(arg)
	}
	for name, arg := range call.Kwargs.All() {
		call.Kwargs.Set(name, value.Plain(arg))
	}
	return r.spendOnResult(must(f(call)))
}

// apply calls a filter, test or method, and names it in a complaint about its arguments.
func (r *renderer) apply(f Func, name string, call Call) value.Value {
	v, err := f(call)
	if bad, ok := errors.AsType[*argumentError](err); ok && bad.function == "" {
		bad.function = name
	}
	v = r.spendOnResult(must(v, err))
	r.deriveFromCall(v, name, call)
	return v
}

type argumentError struct{ function, problem string }

func (e *argumentError) Error() string {
	if e.function == "" {
		return e.problem
	}
	return e.function + "(): " + e.problem
}

func badArgument(format string, args ...any) {
	check(&argumentError{problem: fmt.Sprintf(format, args...)})
}

// Define makes a Func that binds its arguments as Python would. The signature
// reads "s, width=4, first=False, fill=' ', *args, **kwargs", and a default is
// None, True, False, a number or a quoted string.
//
// The body reports a fault through Args: a method that meets one does not return.
func Define(signature string, body func(a Args) value.Value) Func {
	s := parseSignature(signature)
	return func(call Call) (result value.Value, err error) {
		defer func() { err = recovered(recover()) }()
		return body(s.bind(call)), nil
	}
}

type signature struct {
	names                 []string
	defaults              []value.Value // of the last names
	takesArgs, takesNamed bool
}

func parseSignature(text string) *signature {
	s := &signature{}
	for text != "" {
		end := strings.IndexAny(text+",", "=,")
		switch name := text[:end]; {
		case strings.HasPrefix(name, "**"):
			s.takesNamed = true
		case strings.HasPrefix(name, "*"):
			s.takesArgs = true
		default:
			s.names = append(s.names, name)
		}
		if text = text[end:]; strings.HasPrefix(text, "=") {
			v, length := scanDefault(text[1:])
			s.defaults, text = append(s.defaults, v), text[1+length:]
		}
		text = strings.TrimPrefix(text, ", ")
	}
	return s
}

func scanDefault(text string) (v value.Value, length int) {
	if text[0] == '\'' {
		return scanString(text)
	}
	word, _, _ := strings.Cut(text, ",")
	if constant, ok := constants[word]; ok {
		return constant, len(word)
	}
	if n, ok := ParseInt(word, 10); ok {
		return n, len(word)
	}
	f, _ := ParseFloat(word)
	return f, len(word)
}

// bind returns Args whose Args are in the order of the names, and whose Kwargs are those left over.
func (s *signature) bind(call Call) Args {
	given, required := len(call.Args), len(s.names)-len(s.defaults)
	if given > len(s.names) && !s.takesArgs {
		badArgument("too many arguments; it takes (%s)", strings.Join(s.names, ", "))
	}
	if call.Kwargs.Len() == 0 && given >= required {
		return Args{call, s}
	}
	args, rest := slices.Clone(call.Args), call.Kwargs.Copy()
	for i, name := range s.names {
		v, named := rest.Get(name)
		rest.Delete(name)
		switch {
		case i < given && named:
			badArgument("got multiple values for argument '%s'", name)
		case i < given:
		case named:
			args = append(args, v)
		case i >= required:
			args = append(args, s.defaults[i-required])
		default:
			badArgument("missing the argument '%s'", name)
		}
	}
	if rest.Len() > 0 && !s.takesNamed {
		badArgument("unexpected keyword argument %s; it takes (%s)", value.Repr(rest.Keys()[0]), strings.Join(s.names, ", "))
	}
	call.Args, call.Kwargs = args, rest
	return Args{call, s}
}
