package call

import (
	"cmp"
	"context"
	"errors"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// Compiler is the frame in which the files of one state run or plan are rendered.
type Compiler struct {
	*Frame
	live *session.Live
}

// Compiler returns one for a run that the frame starts, which is recorded in scope.
func (f *Frame) Compiler(scope *record.Scope, o RenderOptions, test bool) Compiler {
	overrides := value.NewMap()
	value.Merge(overrides, f.View.Overrides, false)
	value.Merge(overrides, o.Pillar, false)
	f.Session.Secrets.HidePillar(overrides)
	view := &View{Saltenv: o.Saltenv, Pillarenv: cmp.Or(o.Pillarenv, f.View.Pillarenv), Overrides: overrides, Test: test || f.View.Test}
	live := f.Session.Live(scope, nil)
	return Compiler{&Frame{Session: f.Session, Host: live, View: view, Depth: f.Depth + 1}, live}
}

// Compile renders state files once for good: a resumed run gets the same states,
// whatever has changed on the host or in the files since.
func (c Compiler) Compile(ctx context.Context, request sls.Request) (*sls.Compiled, error) {
	tree, recorded := c.Job().Tree, c.Host.Scope()
	snapshot, err := recorded.Snapshot()
	if err != nil {
		return nil, err
	}
	if snapshot != nil {
		return tree.Recompile(ctx, c.RenderScope(), *snapshot, request.Exclude)
	}
	scope := c.RenderScope()
	scope.Rendered = func(file string, render func() (string, error)) (string, error) {
		return recorded.Render(file, func(inner *record.Scope) (text string, err error) {
			c.live.Within(inner, func() {
				text, err = render()
				err = cmp.Or(c.live.Finish(), err)
			})
			return text, err
		})
	}
	compiled, err := tree.Compile(ctx, scope, request)
	// A run of version 1 has states on record and no snapshot. Its files may no longer fit them, and must stay mendable.
	if err == nil && c.Session.Fate().Lost == nil && !recorded.HasCalls() {
		recorded.NoteSnapshot(compiled)
	}
	return compiled, err
}

// Failure returns what a host reports when its files or pillar do not compile.
func Failure(host, function string, err error) result.Return {
	if broken, is := errors.AsType[*PillarError](err); is {
		return result.FromErrors(host, function, broken.messages(), result.RetcodePillarError)
	}
	if errors.Is(err, sls.ErrNoTopMatch) {
		// Salt's HighState.call_highstate reports this as a failed state without a name.
		return result.FromStates(host, function, []result.State{{
			Module: "no", ID: "states", Name: "states", Function: "None", Verdict: result.False, Invalid: true,
			Comment: err.Error(), Extra: value.MapOf("name", "No States"),
		}})
	}
	return result.FromErrors(host, function, messagesOf(err), result.RetcodeError)
}

func messagesOf(err error) []string {
	if faults, is := errors.AsType[diag.List](err); is {
		return faults.Messages()
	}
	return []string{err.Error()}
}
