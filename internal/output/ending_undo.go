package output

import (
	"slices"

	"github.com/sshplan/sshplan/internal/result"
)

// offerUndo is for an undoable job that has failed or paused, with changes that may not have been taken back.
func (e *ending) offerUndo() {
	isUndone := func(s result.State) bool { return s.Module == "undo" }
	hasChanges := slices.ContainsFunc(e.outcomes, func(o result.Outcome) bool {
		return o.Undoable && slices.ContainsFunc(o.Returns, func(ret result.Return) bool { return ret.Changed() && !slices.ContainsFunc(ret.States, isUndone) })
	})
	if hasChanges && !e.Running && !e.Exported && e.report.ExitStatus() != 0 {
		e.next("Or, to take the job back:", "undo")
	}
}
