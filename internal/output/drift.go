package output

import (
	"path"
	"slices"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// exitChanged is Terraform's status for changes that were made or are pending.
const exitChanged = 2

// DetailedExitStatus is the status of --detailed-exitcode. A failure that the plan
// allows is one too, as that host cannot be said to be as it should.
func DetailedExitStatus(r *result.Report) int {
	outcomes := r.Outcomes()
	switch {
	case r.Course().Paused():
		return result.ExitPaused
	case r.ExitStatus() != 0 || slices.ContainsFunc(result.ByHostOverall(outcomes), fellShort):
		return result.ExitFailed
	}
	// Salt's result of a step holds what its hosts or its inner plan returned as changes, even if that is only an answer.
	isToldBelow := map[string]bool{}
	for _, o := range outcomes {
		if isToldBelow[o.Step] = true; slices.ContainsFunc(o.Returns, hostChanges) {
			return exitChanged
		}
	}
	steps := r.Steps()
	for _, step := range steps {
		isToldBelow[path.Dir(step.Path)] = true
	}
	if slices.ContainsFunc(steps, func(step result.PlanStep) bool { return !isToldBelow[step.Path] && stateChanges(step.State) }) {
		return exitChanged
	}
	return 0
}

// hostChanges reports whether a host was changed, or would be. Few functions say so themselves.
// One that has acted counts, unless it returns an empty map of changes, as pkg.upgrade does.
func hostChanges(ret result.Return) bool {
	if changes, isMap := ret.Data.(*value.Map); isMap && changes.Len() == 0 {
		return false
	}
	return ret.Acted || slices.ContainsFunc(ret.States, stateChanges)
}

// stateChanges leaves out a state that only checks or waits. A test run calls it pending, but no host could be in a state that spares it.
func stateChanges(s result.State) bool {
	onlyChecks := s.Module == "http" || s.Module == "loop" || (s.Module == "salt" && s.Function == "wait_for_event")
	return !onlyChecks && (s.Changed() || s.Verdict == result.WouldChange)
}
