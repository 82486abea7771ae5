package sls

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// ErrNoTopMatch says that there is no top file, or that it gives the host nothing.
var ErrNoTopMatch = errors.New("No Top file or master_tops data matches found")

// Fault is one thing that is wrong.
type Fault struct {
	Origin  value.Origin
	Message string
	// Excerpt is the text around Origin.
	Excerpt string
	// Err is the cause, if the fault came from a template, a function or the host.
	Err error
}

// String returns the message with its place and excerpt.
func (f Fault) String() string {
	text := f.Message
	if at := f.Origin.String(); !strings.Contains(text, at) {
		text = at + ": " + text
	}
	if f.Excerpt != "" {
		text += "\n" + f.Excerpt
	}
	return text
}

// Errors is every fault that was found. It is the error of Pillar and Compile.
type Errors []Fault

// Messages returns each fault as text.
func (e Errors) Messages() []string {
	messages := make([]string, len(e))
	for i, fault := range e {
		messages[i] = fault.String()
	}
	return messages
}

func (e Errors) Error() string { return strings.Join(e.Messages(), "\n") }

// Unwrap keeps the errors of Scope.Facts and Scope.Call reachable.
func (e Errors) Unwrap() []error {
	var causes []error
	for _, fault := range e {
		if fault.Err != nil {
			causes = append(causes, fault.Err)
		}
	}
	return causes
}

func (e *Errors) add(at value.Origin, format string, args ...any) {
	*e = append(*e, Fault{Origin: at, Message: fmt.Sprintf(format, args...)})
}

// distinct returns the faults without repeats, or nil if there are none.
func (e Errors) distinct() Errors {
	var kept Errors
	seen := map[string]bool{}
	for _, fault := range e {
		if text := fault.String(); !seen[text] {
			seen[text] = true
			kept = append(kept, fault)
		}
	}
	return kept
}

// maxExcerpts is how many faults of one run are shown with their text.
const maxExcerpts = 50

// report returns the faults as an error, with the text around each.
func (t *Tree) report(faults Errors) error {
	if faults = faults.distinct(); faults == nil {
		return nil
	}
	for i, fault := range faults[:min(len(faults), maxExcerpts)] {
		if fault.Excerpt == "" {
			faults[i].Excerpt = t.Excerpt(fault.Origin)
		}
	}
	return faults
}

// Excerpt returns the numbered lines around a place in a state file that was
// read, or "". It never shows a pillar file.
func (t *Tree) Excerpt(at value.Origin) string {
	f := t.states.shownAs(at.File)
	if f == nil || at.Line == 0 {
		return ""
	}
	text, _ := f.text()
	return saltyaml.Excerpt(text, at.Line, nil)
}

// notFound is a message that matches fs.ErrNotExist.
type notFound string

func (e notFound) Error() string { return string(e) }
func (notFound) Unwrap() error   { return fs.ErrNotExist }
