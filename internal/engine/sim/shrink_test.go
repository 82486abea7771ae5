package sim

import (
	"iter"
	"slices"

	"github.com/sshplan/sshplan/internal/tests/scenario"
)

// shrinkBudget bounds the trials that shrinking one failure takes.
const shrinkBudget = 1000

// shrink returns a smaller trial that breaks the same rule.
func (r *runner) shrink(failed verdict, budget int) verdict {
	rule := failed.violations[0].Rule
	adopt := func(candidates iter.Seq[trial]) bool {
		for candidate := range candidates {
			if budget--; budget < 0 {
				break
			}
			v := r.repeat(candidate)
			if slices.ContainsFunc(v.violations, func(v scenario.Violation) bool { return v.Rule == rule }) {
				failed = v
				return true
			}
		}
		return false
	}
	for shrunk := true; shrunk; {
		shrunk = adopt(failed.withFewerFaults) || adopt(failed.withSmallerPlans) || adopt(failed.withEarlierFaults)
	}
	return failed
}

func (t trial) withFewerFaults(yield func(trial) bool) {
	for i, dropped := range slices.Backward(t.Faults) {
		fewer := trial{t.Scenario, t.Seed, slices.Delete(slices.Clone(t.Faults), i, i+1)}
		if !yield(fewer) {
			return
		}
		// Without the fault that ended a process, there may be one process less.
		fewer.Faults = slices.Clone(fewer.Faults)
		for j := range fewer.Faults {
			if fewer.Faults[j].Process > dropped.Process {
				fewer.Faults[j].Process--
			}
		}
		if !yield(fewer) {
			return
		}
	}
}

func (t trial) withSmallerPlans(yield func(trial) bool) {
	for smaller := range t.Scenario.Smaller() {
		if !yield(trial{smaller, t.Seed, t.Faults}) {
			return
		}
	}
}

// withEarlierFaults tries each smaller plan again, since it reaches the same moment in fewer requests and writes.
func (t trial) withEarlierFaults(yield func(trial) bool) {
	for smaller := range t.Scenario.Smaller() {
		for i, f := range t.Faults {
			for number := f.Number - 1; number >= max(f.Number-12, 0); number-- {
				faults := slices.Clone(t.Faults)
				faults[i].Number = number
				if !yield(trial{smaller, t.Seed, faults}) {
					return
				}
			}
		}
	}
}
