package staterun

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
)

func (a *attempt) undoLabel() undo.Label {
	return undo.Label{Function: a.declared.Name, ID: a.state.ID, Name: a.state.Name, SLS: a.state.SLS, Key: carry.Name(&a.state)}
}

// withUndoWarnings returns a test run's prediction, with what an undo could not take back.
func (a *attempt) withUndoWarnings(ctx context.Context, decision modules.Decision) (modules.Outcome, error) {
	outcome, s := decision.Outcome, a.frame.Session
	if !s.Undoable() || a.declared.Traits.NeedsNoHost {
		return outcome, nil
	}
	things := decision.Keeps
	if declared, err := s.Job.Registry.State(a.declared.Name); err == nil && declared.Undo == "" && len(things) == 0 {
		things = []undo.Thing{undo.Cannot("what " + a.declared.Name + " does")}
	}
	cannot, err := a.host.CheckKeeping(ctx, things)
	for _, what := range cannot {
		outcome.Warnings = append(slices.Clip(outcome.Warnings), "Could not be undone: "+what)
	}
	return outcome, err
}
