package scenario

import (
	"math/rand/v2"
	"slices"
)

// Python says where in a tree's own state, own.run, a command runs.
type Python string

// The places.
const (
	InState       Python = "state"
	InCallBack    Python = "callback" // it is __states__["cmd.run"]
	AfterCallBack Python = "after"
)

// UsePython has own.run stand in for most of the cmd.run states.
// It leaves those that may be called for a watch, as own.run has no mod_watch, and those whose arguments another state uses.
func (s *Scenario) UsePython(r *rand.Rand) {
	for step := range allSteps(s.Steps...) {
		for _, state := range step.States {
			isUsed := slices.ContainsFunc(step.States, func(other *State) bool { return slices.Contains(other.targets("use"), state.ID) })
			if step.Kind == Apply && state.Kind == Command && len(state.targets("watch", "listen")) == 0 && !isUsed && r.IntN(5) > 0 {
				state.Python = []Python{InState, InCallBack, AfterCallBack}[r.IntN(3)]
			}
		}
	}
}

// UsesPython reports whether a state is own.run.
func (s *Scenario) UsesPython() bool {
	for step := range allSteps(s.Steps...) {
		if slices.ContainsFunc(step.States, func(state *State) bool { return state.Python != "" }) {
			return true
		}
	}
	return false
}
