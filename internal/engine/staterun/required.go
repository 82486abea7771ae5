package staterun

import (
	"slices"

	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/modules"
)

// joinedLists is the states of several requisites, as one list.
type joinedLists struct {
	of     []*requisite.Targets
	states []modules.RequiredState
}

// requiredBy returns the states that a state requires. Those that require one file or glob share
// one list, and so do neighbours that require the same several.
func (r *Run) requiredBy(state int) []modules.RequiredState {
	required := r.Required(state)
	switch {
	case len(required) == 0:
		return nil
	case len(required) == 1:
		return r.describe(required[0])
	case !slices.Equal(required, r.lastJoined.of):
		lists := make([][]modules.RequiredState, len(required))
		for i, targets := range required {
			lists[i] = r.describe(targets)
		}
		r.lastJoined = joinedLists{required, slices.Concat(lists...)}
	}
	return r.lastJoined.states
}

func (r *Run) describe(targets *requisite.Targets) []modules.RequiredState {
	if list, known := r.required[targets]; known {
		return list
	}
	list := make([]modules.RequiredState, len(targets.States))
	for i, state := range targets.States {
		list[i] = modules.RequiredState{Function: r.Declarations[state].Name, Args: r.States[state].Args}
	}
	if len(list) > 1 {
		if r.required == nil {
			r.required = map[*requisite.Targets][]modules.RequiredState{}
		}
		r.required[targets] = list
	}
	return list
}
