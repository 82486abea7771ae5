// Package diag is the one type for what is wrong with the operator's input.
// Code that must tell faults apart reads their Code, never their text.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// Code says what kind of fault a Diagnostic is.
type Code string

// The codes. Most faults need none of their own.
const (
	Other Code = ""
	// UnknownArgument is an argument that a state or function does not have.
	UnknownArgument Code = "unknown_argument"
	// BadArgument is an argument whose value or position cannot be used.
	BadArgument Code = "bad_argument"
	// NoSuchSLS is a name that matches no state file.
	NoSuchSLS Code = "no_such_sls"
	// NoSuchInclude is one in an include.
	NoSuchInclude Code = "no_such_include"
	// These are names, which Name has, that nothing provides.
	NoSuchState    Code = "no_such_state"
	NoSuchRenderer Code = "no_such_renderer"
	NoSuchRunner   Code = "no_such_runner"
	NoSuchGroup    Code = "no_such_group"
	// OnController is a step, whose function Name has, that would act on the operator's machine.
	OnController Code = "on_controller"
	// NoSuchID is a requisite or an extension that matches no state of the run.
	NoSuchID Code = "no_such_id"
	// MissingAttribute is a template's use of a key, such as a grain, that is not there.
	MissingAttribute Code = "missing_attribute"
	// Handled is a failed step whose handler has acted on hosts that had succeeded in it.
	Handled Code = "handled"
	// AwaitsApproval is a job that has paused until somebody approves, and Paused one that a plain resume goes on with.
	AwaitsApproval Code = "awaits_approval"
	Paused         Code = "paused"
)

// ErrNeedsHost is the answer to every question for a host while files are only checked.
var ErrNeedsHost = errors.New("only the host can tell")

// Diagnostic is one fault, and its place.
type Diagnostic struct {
	Code    Code
	At      value.Origin
	Message string
	// Name is what was not found, for the codes that say so.
	Name string
	// Brief, if set, is Message without the preamble and the place that Salt's wording has.
	Brief string
	// Excerpt is the text around At.
	Excerpt string
	// Err is the cause, if the fault came from a template, a function or a host.
	Err error
}

// Errorf returns a Diagnostic without a code.
func Errorf(at value.Origin, format string, args ...any) *Diagnostic {
	return &Diagnostic{At: at, Message: fmt.Sprintf(format, args...)}
}

// About gives a fault its code and name, and returns it.
func (d *Diagnostic) About(code Code, name string) *Diagnostic {
	d.Code, d.Name = code, name
	return d
}

// Summary returns the message with its place.
func (d *Diagnostic) Summary() string {
	if at := d.At.String(); !strings.Contains(d.Message, at) {
		return at + ": " + d.Message
	}
	return d.Message
}

// Error returns the summary, and below it the excerpt.
func (d *Diagnostic) Error() string {
	if d.Excerpt == "" {
		return d.Summary()
	}
	return d.Summary() + "\n" + d.Excerpt
}

func (d *Diagnostic) Unwrap() error { return d.Err }

// List is every fault that was found. Its items may be shared, and are not changed.
type List []*Diagnostic

// Add appends a fault without a code.
func (l *List) Add(at value.Origin, format string, args ...any) {
	*l = append(*l, Errorf(at, format, args...))
}

// Messages returns each fault as text.
func (l List) Messages() []string {
	messages := make([]string, len(l))
	for i, fault := range l {
		messages[i] = fault.Error()
	}
	return messages
}

func (l List) Error() string { return strings.Join(l.Messages(), "\n") }

func (l List) Unwrap() []error {
	errs := make([]error, len(l))
	for i, fault := range l {
		errs[i] = fault
	}
	return errs
}

// Distinct returns the faults without repeats, or nil if there are none.
func (l List) Distinct() List {
	var kept List
	seen := map[string]bool{}
	for _, fault := range l {
		if text := fault.Error(); !seen[text] {
			seen[text] = true
			kept = append(kept, fault)
		}
	}
	return kept
}

// Locate returns err as a Diagnostic, at fallback unless it has a place of its own.
func Locate(err error, fallback value.Origin) *Diagnostic {
	inner, found := errors.AsType[*Diagnostic](err)
	if found && inner.At.String() != "" {
		return inner
	}
	located := &Diagnostic{At: fallback, Message: err.Error(), Err: err}
	if found {
		located.Code, located.Name = inner.Code, inner.Name
	}
	return located
}

// Split takes an error apart into its faults. What has no place of its own is put at fallback.
func Split(err error, fallback value.Origin) List {
	list, isList := errors.AsType[List](err)
	if !isList {
		return List{Locate(err, fallback)}
	}
	located := make(List, len(list))
	for i, fault := range list {
		located[i] = new(*fault)
		located[i].At = cmp.Or(fault.At, fallback)
	}
	return located
}

// Has reports whether the list has a fault with the same place and message.
func (l List) Has(fault *Diagnostic) bool {
	return slices.ContainsFunc(l, func(other *Diagnostic) bool { return other.At == fault.At && other.Message == fault.Message })
}
