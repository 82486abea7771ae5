package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// Error is a fault in a template.
type Error struct {
	File string
	Line int
	// Message starts with "Jinja variable", "Jinja syntax error:" or "Jinja error:".
	Message string
	// Excerpt is the text around the line, with the line marked.
	Excerpt string
	// Err is the cause, which may be a Func's own error.
	Err error

	syntax     bool
	afterGuess bool // see hostless.blurred
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: %s\n\n%s", e.File, e.Line, e.Message, e.Excerpt)
}

func (e *Error) Unwrap() error { return e.Err }

// failure is the panic that carries a fault up to the edge of the package.
type failure struct{ err error }

func failf(format string, args ...any) {
	panic(failure{fmt.Errorf(format, args...)})
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// recovered returns the fault that a panic carried. A panic of another kind is
// a bug, but one template must not end a run on many hosts, so it becomes an error too.
func recovered(panicked any) error {
	switch p := panicked.(type) {
	case nil:
		return nil
	case failure:
		return p.err
	}
	return fmt.Errorf("%w: %v", errInternal, panicked)
}

var errInternal = errors.New("internal error, please report it")

// located carries a fault that has its place already, in a file that was loaded.
type located struct{ cause *Error }

func (l located) Error() string { return l.cause.Error() }

func (r *renderer) describe(cause error) *Error {
	if l, ok := errors.AsType[located](cause); ok {
		return l.cause
	}
	prefix := "Jinja error: "
	if _, ok := errors.AsType[*undefined](cause); ok {
		prefix = "Jinja variable "
	}
	fault := r.template.errorAt(r.line, prefix, cause)
	fault.afterGuess = r.hostless != nil && r.hostless.blurred
	return fault
}

func (t *Template) errorAt(line int, prefix string, cause error) *Error {
	return &Error{File: t.name, Line: line, Message: prefix + cause.Error(), Excerpt: excerpt(t.source, line), Err: cause}
}

func excerpt(source string, marked int) string {
	const around, widest = 5, 400
	lines, number := []string{"---"}, 0
	if marked > around+1 {
		lines = append(lines, "[...]")
	}
	for line := range strings.Lines(source) {
		if number++; number < marked-around {
			continue
		}
		if number > marked+around {
			lines = append(lines, "[...]")
			break
		}
		if line = strings.TrimSuffix(line, "\n"); len(line) > widest {
			line = strings.ToValidUTF8(line[:widest], "") + "[...]"
		}
		if number == marked {
			line += "    <======================"
		}
		lines = append(lines, line)
	}
	return strings.Join(append(lines, "---"), "\n")
}

func (e *Environment) hint(name string, known []string) string {
	if e.Hint == nil {
		return ""
	}
	return e.Hint(name, known)
}

// functions returns the table of filters or of tests.
func (e *Environment) functions(kind string) map[string]Func {
	if kind == "test" {
		return e.Tests
	}
	return e.Filters
}

// function returns a filter or test by name, or fails.
func (e *Environment) function(kind, name string) Func {
	table := e.functions(kind)
	if table[name] == nil {
		failf("No %s named %s%s", kind, value.Repr(name), e.hint(name, slices.Collect(maps.Keys(table))))
	}
	return table[name]
}

// IsMissingAttribute reports whether err comes from a key or attribute that a value does not have.
func IsMissingAttribute(err error) bool {
	u, found := errors.AsType[*undefined](err)
	if !found {
		return false
	}
	_, byName := u.key.(string)
	return byName && u.owner != "" && u.message == ""
}

// MissingOf returns the Object and the name, if err comes from an attribute that an Object does not have.
func MissingOf(err error) (object value.Value, name string) {
	if u, found := errors.AsType[*undefined](err); found && u.object != nil {
		return u.object, value.Str(u.key)
	}
	return nil, ""
}

// DependsOnData reports whether a template failed in a way that other values
// might mend: not for its syntax, a name that nothing sets, or a missing file.
func DependsOnData(err error) bool {
	fault, found := errors.AsType[*Error](err)
	if u, is := errors.AsType[*undefined](err); is && u.owner == "" && u.message == "" {
		return false
	}
	return found && !fault.syntax && !errors.Is(err, fs.ErrNotExist)
}
