package fanout

import (
	"context"
	"time"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/transfer"
)

// copyFiles does a host's part of "plan cp", and reports it as one state, so that every output tells changed hosts from others.
func (r *run) copyFiles(ctx context.Context, s *session.Session) result.Return {
	asked := r.job.Request.Copy
	state := result.State{Module: "cp", Function: asked.Direction(), ID: asked.HostPath(), Name: asked.HostPath(), Verdict: result.True, Started: time.Now()}
	var outcome modules.Outcome
	err := call.Protect(func() (err error) {
		outcome, err = r.job.Command.Copy.Run(ctx, transfer.Run{Host: s.Bulk(!r.Test), JID: r.job.JID, Test: r.Test})
		return err
	})
	state.Comment, state.Changes, state.Duration = outcome.Comment, outcome.Changes, time.Since(state.Started)
	if state.Changes == nil {
		state.Changes = modules.MapOf()
	}
	switch {
	case s.Fate().Lost != nil && !state.Changed():
		return result.FromStates(s.Node.ID(), r.Function, nil) // the session's verdict says why
	case err != nil:
		state.Verdict, state.Comment = result.False, err.Error()
	case r.Test && state.Changed():
		state.Verdict = result.WouldChange
	}
	s.Emit(result.Event{Kind: result.StateFinished, State: new(state)})
	return result.FromStates(s.Node.ID(), r.Function, []result.State{state})
}
