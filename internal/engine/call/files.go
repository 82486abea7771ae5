package call

import (
	"context"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// RenderScope is what templates see in this frame.
func (f *Frame) RenderScope() sls.Scope {
	registry := f.Job().Registry
	return sls.Scope{
		ID: f.Host.ID(), JID: f.Job().JID, Saltenv: f.saltenv(), Pillarenv: f.View.Pillarenv, Test: f.View.Test, Facts: f.Facts(),
		Call: func(ctx context.Context, function string, args modules.Args) (value.Value, error) {
			ret, err := f.CallForUser(ctx, function, args)
			return ret.Value, err
		},
		Hide:      f.Facts().HideDecrypted,
		Secrets:   f.Session.Secrets,
		Functions: registry.FunctionNames,
		Python:    framePython{f},
		HasFunction: func(name string) bool {
			_, err := registry.Function(name)
			return err == nil
		},
	}
}

// files is the modules.Files of a frame.
type files struct{ frame *Frame }

func (f files) roots() modules.Files { return f.frame.Job().Tree.Files(f.frame.RenderScope()) }

func (f files) Open(url string) (modules.Content, error) { return f.roots().Open(url) }

func (f files) OpenUnhashed(url string) (modules.Content, error) {
	return f.frame.Job().Tree.OpenUnhashed(f.frame.RenderScope(), url)
}

func (f files) List(url string) ([]modules.Entry, error) { return f.roots().List(url) }

// Templates holds the texts of a state's templates that asked the host nothing. Its zero value is empty.
type Templates struct {
	kept     map[templateKey]rendering
	read     map[string]bool
	rendered bool
}

// HaveRead reports whether one of the templates has read a variable that it was given.
func (t *Templates) HaveRead(variable string) bool { return t.read[variable] }

// Rendered reports whether any template was rendered to its end.
func (t *Templates) Rendered() bool { return t.rendered }

type templateKey struct {
	url, text, vars string
	test            bool
}

type rendering struct {
	text           string
	grains, pillar *value.Map // which it was rendered with
}

func (f files) Render(ctx context.Context, template modules.Template) (string, error) {
	frame := f.frame
	if frame.State == nil {
		return f.roots().Render(ctx, template)
	}
	templates, node := frame.State.Templates, frame.Session.Node
	key := templateKey{template.URL, template.Text, value.Repr(template.Vars), frame.View.Test}
	if kept, found := templates.kept[key]; found && kept.grains == node.KnownGrains() && kept.pillar == frame.View.pillar {
		return kept.text, nil
	}
	requests := frame.Host.Requests()
	scope := frame.RenderScope()
	if templates.read == nil {
		templates.read = map[string]bool{}
	}
	scope.OnVariable = func(name string) { templates.read[name] = true }
	text, err := frame.Job().Tree.Files(scope).Render(ctx, template)
	templates.rendered = templates.rendered || err == nil
	if jinja.UnknownsOf(ctx) != nil {
		frame.Trace.TemplateFault = err
		return text, err
	}
	if frame.Host.Requests() != requests {
		return text, err
	}
	if frame.Trace.TemplateFault = err; err == nil {
		if templates.kept == nil {
			templates.kept = map[templateKey]rendering{}
		}
		templates.kept[key] = rendering{text: text, grains: node.KnownGrains(), pillar: frame.View.pillar}
	}
	return text, err
}
