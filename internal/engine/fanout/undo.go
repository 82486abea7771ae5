package fanout

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/result"
)

// keeps reports whether the rollout's hosts keep what an undo needs.
func (r *run) keeps() bool { return r.policy.Undo.Keeps() && !r.isTest() && !r.onlyLooks() }

// leases reports whether a host's session keeps other jobs off it. That of an undoable function does, as an undo would
// take a thing for unchanged while the function is still at work on it. Commands and reboots are only listed.
func (r *run) leases() bool {
	if r.states != nil {
		return r.states.NeedsLease() && !r.isTest()
	}
	return r.keeps() && r.from() == nil && !r.job.Registry.Traits(r.Function).RunsCommands && !strings.HasPrefix(r.Function, "system.")
}

// undoIfFailed puts a host back whose run has failed, if that is asked for, and adds what came of it to the return.
// It also returns which states are wholly undone, as [staterun.AfterFailure] does.
func (r *run) undoIfFailed(ctx context.Context, s *session.Session, own result.Return) (result.Return, map[string]bool) {
	if !r.keeps() || !r.policy.Undo.AfterFailure() || own.Status == result.Succeeded {
		return own, nil
	}
	fate := s.Fate()
	if fate.Lost != nil || (!fate.Reached && !fate.Resumed) {
		return own, nil
	}
	if fate.Unknown != nil || fate.Down || s.Doubts().Uncertain > 0 {
		s.Emit(result.Event{Kind: result.Warned, Text: "the host is not put back, as the outcome of some of its work is unknown"})
		return own, nil
	}
	frame := &call.Frame{Session: s, Host: s.Live(s.Tape.Undoing(), nil), View: &call.View{}}
	states, undone := staterun.AfterFailure(ctx, frame, frame.Host.Scope().States())
	if own.Shape != result.OfStates {
		// A function's return keeps its shape.
		if len(states) > 0 {
			s.Emit(result.Event{Kind: result.Warned, Text: "it failed, and so was undone. " + states[len(states)-1].Comment})
		}
		return own, undone
	}
	for _, state := range states {
		own.States = result.AppendState(own.States, state)
	}
	return own, undone
}
