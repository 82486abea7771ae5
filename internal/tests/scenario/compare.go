package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/result"
)

// Compare holds a run with faults against the same scenario's run without.
//
// Faults change how often the operator resumes, and so when failed hosts start
// over and are mended, and they may fire onfail steps. They must not change what
// a host does in its nth try, or reports of it, nor how the job ends.
func (f Findings) Compare(undisturbed Findings) []Violation {
	a, plain := *f.audit, undisturbed.audit
	a.violations = nil
	tolerant := false
	for step := range allSteps(a.Steps...) {
		tolerant = tolerant || step.AllowFail > 0 || step.Subset > 0
	}
	endsAlike := f.Unknown == 0 && !tolerant
	// A handler that always fails decides the job's end, and faults may fire it or spare it.
	if endsAlike && a.last().Succeeded != plain.last().Succeeded && !a.hasHandlers() {
		a.violate(EndsAlike, "the job's success is %t, and without faults %t", a.last().Succeeded, plain.last().Succeeded)
	}
	for step := range allSteps(a.Steps...) {
		for _, host := range step.Hosts {
			got, want := a.triesOf(step, host), plain.triesOf(step, host)
			if endsAlike && a.last().Succeeded && plain.last().Succeeded && !a.isHandler(step) && (len(got) == 0) != (len(want) == 0) {
				a.violate(EndsAlike, "%s on %s has %d tries, and without faults %d", step.ID, host, len(got), len(want))
			}
			for i := 0; i < min(len(got), len(want)) && a.isComparable(got[i], plain, want[i]); i++ {
				if got, want := got[i].summary(), want[i].summary(); got != want {
					a.violate(EndsAlike, "try %d of %s on %s has\n\t%s\nand without faults\n\t%s", i+1, step.ID, host, got, want)
					break
				}
			}
		}
	}
	return a.violations
}

// isHandler reports whether a step runs only when another has failed.
func (s *Scenario) isHandler(step *Step) bool {
	return slices.ContainsFunc(s.lineage(step), func(outer *Step) bool { return len(outer.targets("onfail")) > 0 })
}

func (s *Scenario) hasHandlers() bool {
	return slices.ContainsFunc(slices.Collect(allSteps(s.Steps...)), s.isHandler)
}

// isComparable reports whether two tries began alike, and nothing but the engine could make them differ.
func (a *audit) isComparable(t *try, plain *audit, other *try) bool {
	if t.reason != other.reason || t.answer() == nil || other.answer() == nil || t.announced(isUnknownForGood) != nil {
		return false
	}
	step := a.step(t.Step)
	if step.rebooter() != nil && (a.suffered(t, t.ended()) || t.timedOutInReboot(*t.answer())) {
		return false // a crash stands in for the reboot, and a freeze uses up its time
	}
	if slices.ContainsFunc(step.States, func(s *State) bool { return a.guardsAskedAgain(t, s) > 0 }) {
		return false
	}
	retriesNested := slices.ContainsFunc(step.States, func(s *State) bool { return len(s.States) > 0 && s.Attempts > 0 })
	if retriesNested && slices.ContainsFunc(a.balancerMissed, func(at time.Time) bool { return at.After(t.began) && at.Before(t.ended()) }) {
		return false // that has used up an attempt
	}
	hasNestedFiles := slices.ContainsFunc(step.States, func(s *State) bool { return s.Kind == NestedApply })
	if a.wasEditedBetweenTries(t) || (hasNestedFiles && !a.Edited.IsZero() && a.Edited.Before(t.ended())) {
		return false
	}
	return slices.Equal(a.mendedAtEach(t), plain.mendedAtEach(other))
}

// mendedAtEach says whether the work had been mended at a try's first entry, and at its last.
func (a *audit) mendedAtEach(t *try) []bool {
	mended := a.Mended[t.Work]
	if len(t.entries) == 0 || mended.IsZero() {
		return []bool{false, false}
	}
	return []bool{mended.Before(t.entries[0].Start), mended.Before(t.entries[len(t.entries)-1].Start)}
}

// summary is what the host did in a try, and what was reported of it.
func (t *try) summary() string {
	ret := t.answer().Return
	text := fmt.Sprint(t.entries, " ", ret.Status)
	for _, s := range ret.States {
		text += fmt.Sprintf(", %s %s", s.ID, describeResult(s))
	}
	return text
}

func describeResult(s result.State) string {
	switch {
	case s.NotRun:
		return "not run"
	case s.Changed():
		return string(s.Verdict) + " with changes"
	}
	return string(s.Verdict)
}
