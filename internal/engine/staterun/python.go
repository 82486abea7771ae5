package staterun

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

// maxScannedTemplate is the size up to which a template is searched for a tree's own functions.
const maxScannedTemplate = 1 << 20

// requirePython returns an error if a state needs Python and the host has none, so that the run does not stop half-way.
func (r *Run) requirePython(ctx context.Context, c call.Compiler) error {
	s := r.Session
	if s.Node.IsController || s.Job.Options.Lenient || r.scope.HasCalls() {
		return nil
	}
	for i := range r.States {
		reason := r.usesPython(c, i)
		if reason == "" {
			continue
		}
		if s.Python().Running() {
			return nil
		}
		answers, err := c.Host.Look(ctx, python.Probe)
		if err != nil {
			return err
		}
		if err := python.Missing(answers[0]); err != nil {
			return fmt.Errorf("%s: '%s' uses %s, so %w. Nothing was run", r.States[i].Origin, r.States[i].ID, reason, err)
		}
		return nil
	}
	return nil
}

var readsGrains = regexp.MustCompile(`\bgrains\b`)

// usesPython names the tree's own code that a state uses, or returns "". It reads a template, but not what that imports.
func (r *Run) usesPython(c call.Compiler, state int) string {
	code, d, args := r.Session.Job.Python, &r.Declarations[state], r.States[state].Args
	switch {
	case d.Step != nil:
		return "" // what it names runs elsewhere
	case code.DefinesState(d.Name):
		return "the tree's own " + d.Name
	case get(args, "template") == "py":
		return "'template: py'"
	case !code.Has(python.Modules) && !code.Has(python.Grains):
		return ""
	}
	text := value.Repr(args)
	if value.Truth(get(args, "template")) {
		text += templateText(r.Frame(state, c.Host), get(args, "source"))
		if code.Has(python.Grains) && r.Session.Node.KnownGrains() == nil && readsGrains.MatchString(text) {
			return "the tree's own grains"
		}
	}
	if function := code.MentionedIn(text); function != "" {
		return "the tree's own " + function
	}
	return ""
}

// templateText returns the first of the sources that the roots have. The state itself reports what is wrong with them.
func templateText(f *call.Frame, given value.Value) string {
	sources, _ := signature.Strings(given, value.Origin{})
	for _, source := range sources {
		content, err := f.Job().Tree.OpenUnhashed(f.RenderScope(), source)
		if err != nil || content.Size > maxScannedTemplate {
			continue
		}
		var text strings.Builder
		if file, err := content.Open(); err == nil {
			_, _ = io.Copy(&text, file)
			file.Close()
		}
		return text.String()
	}
	return ""
}
