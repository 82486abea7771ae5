package sls

import (
	"errors"
	"io/fs"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// ErrNoTopMatch says that there is no top file, or that it gives the host nothing.
var ErrNoTopMatch = errors.New("No Top file or master_tops data matches found")

// maxExcerpts is how many faults of one run are shown with their text.
const maxExcerpts = 50

// report returns the faults as an error, with the text around each.
func (t *Tree) report(faults diag.List) error {
	if faults = faults.Distinct(); faults == nil {
		return nil
	}
	for i, fault := range faults[:min(len(faults), maxExcerpts)] {
		faults[i] = t.WithExcerpt(fault)
	}
	return faults
}

// WithExcerpt returns a copy of a fault that has the text around its place.
func (t *Tree) WithExcerpt(fault *diag.Diagnostic) *diag.Diagnostic {
	shown := *fault
	if shown.Excerpt == "" {
		shown.Excerpt = t.Excerpt(shown.At)
	}
	return &shown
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
