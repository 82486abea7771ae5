package engine

import (
	"context"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// renderScope is what templates see in this turn.
func (t *turn) renderScope() sls.Scope {
	return sls.Scope{
		ID: t.ID(), Saltenv: t.saltenv(), Pillarenv: t.view.pillarenv, Test: t.view.test, Facts: facts{t},
		Call: func(ctx context.Context, function string, args modules.Args) (value.Value, error) {
			ret, err := t.callForUser(ctx, t.call(), function, args)
			return ret.Value, err
		},
		Functions: t.job.Registry.FunctionNames,
		HasFunction: func(name string) bool {
			_, err := t.job.Registry.Function(name)
			return err == nil
		},
	}
}

// compile renders state files once for good: a resumed run gets the same text,
// whatever has changed on the host or in the files since.
func (t *turn) compile(ctx context.Context, request sls.Request) (*sls.Compiled, error) {
	scope, base := t.renderScope(), t.scope
	scope.Rendered = func(file string, render func() (string, error)) (string, error) {
		key := base + "rendered:" + file
		if saved, found := replay.Last[string](t.tape, key); found {
			return saved, nil
		}
		defer func(scope string, counts map[string]int) { t.scope, t.counts = scope, counts }(t.scope, t.counts)
		t.scope, t.counts = key+"/", nil
		text, err := render()
		if err == nil {
			t.tape.Note(key, text)
		}
		return text, err
	}
	return t.job.tree.Compile(ctx, scope, request)
}

// files is the modules.Files of a turn.
type files struct{ *turn }

func (f files) Open(url string) (modules.Content, error) {
	return f.job.tree.Files(f.renderScope()).Open(url)
}

func (f files) OpenUnhashed(url string) (modules.Content, error) {
	return f.job.tree.OpenUnhashed(f.renderScope(), url)
}

func (f files) List(url string) ([]modules.Entry, error) {
	return f.job.tree.Files(f.renderScope()).List(url)
}

// rendering is a template's text, kept from the look-ahead for the state's real turn.
type rendering struct {
	text           string
	grains, pillar *value.Map // which it was rendered with
}

func (f files) Render(ctx context.Context, template modules.Template) (string, error) {
	if f.run == nil {
		return f.job.tree.Files(f.renderScope()).Render(ctx, template)
	}
	d := &f.run.declarations[f.state]
	key := digest(template.URL, template.Text, value.Repr(template.Vars))
	if kept, found := d.renderings[key]; found && kept.grains == f.node.knownGrains() && kept.pillar == f.view.pillar {
		return kept.text, nil
	}
	uses := f.uses
	text, err := f.job.tree.Files(f.renderScope()).Render(ctx, template)
	if f.scout == nil || f.uses != uses {
		return text, err
	}
	if f.scout.brokenTemplate = err != nil; err == nil {
		if d.renderings == nil {
			d.renderings = map[string]rendering{}
		}
		d.renderings[key] = rendering{text: text, grains: f.node.knownGrains(), pillar: f.view.pillar}
	}
	return text, err
}
