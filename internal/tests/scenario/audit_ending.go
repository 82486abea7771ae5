package scenario

import (
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/result"
)

func (h *History) last() *Run { return h.Runs[len(h.Runs)-1] }

// checkEnding checks the report that the operator is left with.
func (a *audit) checkEnding(hadUnknown bool) {
	last := a.last()
	if last.Report == nil {
		a.violate(JobEnds, "the last resume gave no report")
		return
	}
	if len(a.Runs) >= maxCalmRuns && !slices.ContainsFunc(a.Runs[len(a.Runs)-maxCalmRuns:], func(r *Run) bool { return r.Disturbed }) {
		a.violate(JobEnds, "%d resumes without a fault did not settle the job", maxCalmRuns)
	}
	if !last.Succeeded && !a.failsAlways() && (!hadUnknown || a.RerunUnknown) {
		a.violate(JobEnds, "the job fails, though every command can succeed")
	}
	for _, outcome := range last.Report.Outcomes() {
		if outcome.From == "" {
			a.checkTargets(a.step(outcome.Name), outcome.Hosts)
		}
	}
	returns := a.returns(last.Report)
	for step := range allSteps(a.Steps...) {
		a.checkStepResult(step)
		for _, host := range step.Hosts {
			a.checkLastReturn(step, host, returns[Work{step.ID, host}])
		}
	}
}

func (s *Scenario) failsAlways() bool {
	for step := range allSteps(s.Steps...) {
		if slices.ContainsFunc(allStates(step.States), func(s *State) bool { return s.Outcome == FailsAlways }) {
			return true
		}
	}
	return false
}

// isCertain reports whether a job can succeed only if the step does on every host.
func (s *Scenario) isCertain(step *Step) bool {
	return step.Subset == 0 && step.AllowFail == 0 && step.Kind != AwaitBoots &&
		!slices.ContainsFunc(s.lineage(step), func(outer *Step) bool { return outer.isConditional() })
}

func (a *audit) checkTargets(step *Step, reported []string) {
	isSubset := step.Subset > 0 && step.Subset < len(step.Hosts)
	if (isSubset && len(reported) != step.Subset) || (!isSubset && !slices.Equal(reported, step.Hosts)) {
		a.violate(AllReported, "%s targets %v with subset %d, and the report has %v", step.ID, step.Hosts, step.Subset, reported)
	}
}

// checkStepResult checks that a step which ran is not said to have been passed over.
func (a *audit) checkStepResult(step *Step) {
	ran := slices.ContainsFunc(a.tries, func(t *try) bool { return len(t.entries) > 0 && step.holds(a.step(t.Step)) })
	i := slices.IndexFunc(a.events, func(e event) bool { return e.step == step && e.Kind == result.StepStarted })
	if !ran || i < 0 {
		return
	}
	state, finished := a.last().Report.Step(a.events[i].Step)
	if !finished || state.NotRun || (strings.Contains(state.Comment, "was not run") && !state.Changed()) {
		a.violate(NothingLost, "%s ran, and the report says %q", step.ID, state.Comment)
	}
}

func (a *audit) checkLastReturn(step *Step, host string, ret *result.Return) {
	work, tries := Work{step.ID, host}, a.triesOf(step, host)
	if a.last().Succeeded && a.isCertain(step) && (ret == nil || ret.Status != result.Succeeded) {
		a.violate(SuccessHappened, "the job succeeded, but not %v", work)
	}
	if len(tries) == 0 {
		if ret != nil && ret.Status == result.Succeeded {
			a.violate(SuccessHappened, "%v succeeded, and was never started", work)
		}
		return
	}
	t := tries[len(tries)-1]
	switch {
	case len(t.entries) == 0:
	case ret == nil || ret.Status == result.NotStarted:
		if !slices.ContainsFunc(a.Runs, func(run *Run) bool { return run.RerunStep }) { // which takes a success back
			a.violate(AllReported, "%v ran, and the report does not say so", work)
		}
	case ret.Status == result.Unreachable && (step.AllowFail > 0 || t.answer() != nil || t.announced(isUnknownForGood) != nil):
	case !ret.Answered() && !isUnknownForGood(ret):
		a.violate(NothingLost, "%v is left in mid-work, as %s: %s", work, ret.Status, ret.Cause)
	case ret.Status == result.Succeeded && (t.answer() == nil || hasFailed(t.answer().Return)):
		a.violate(SuccessHappened, "%v is reported as succeeded, and its last try did not", work)
	}
	if a.last().Succeeded && ret != nil && ret.Status == result.Succeeded {
		a.checkNotRolledBack(step, t)
	}
}

// stoodFailed reports whether a step's last result before a time was a failure.
func (a *audit) stoodFailed(step *Step, at time.Time) (failed bool) {
	for _, e := range a.events {
		if e.step == step && e.Kind == result.StepFinished && e.Time.Before(at) {
			failed = e.State.Failed()
		}
	}
	return failed
}

// checkNotRolledBack checks that a success does not stand, unasked, after the step's handler has acted on the host.
func (a *audit) checkNotRolledBack(step *Step, t *try) {
	// The first success that stood. A power cut can take one back, and the host is then in mid-work again.
	var success *event
	for i, e := range t.returns {
		if e.Return.Status != result.Succeeded {
			success = nil
		} else if success == nil {
			success = &t.returns[i]
		}
	}
	if success == nil || a.isHandler(step) || slices.ContainsFunc(a.Runs, func(run *Run) bool { return run.KeepSucceeded }) {
		return
	}
	for _, outer := range a.lineage(step) {
		for _, handler := range a.handlersOf(outer) {
			if slices.ContainsFunc(a.tries, func(h *try) bool {
				return h.Host == t.Host && handler.holds(a.step(h.Step)) &&
					slices.ContainsFunc(h.entries, func(e Entry) bool {
						return !e.isGuard() && e.Start.After(success.Time) && a.stoodFailed(outer, e.Start)
					})
			}) {
				a.violate(SuccessHappened, "%v counts as done, though its handler %s acted on the host afterwards", t.Work, handler.ID)
			}
		}
	}
}
