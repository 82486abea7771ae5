package staterun

import (
	"slices"

	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/modules"
)

// requiredBy returns the states that a state requires. Those that require one file or glob share one list.
func (r *Run) requiredBy(state int) []modules.RequiredState {
	var lists [][]modules.RequiredState
	for _, targets := range r.Required(state) {
		lists = append(lists, r.describe(targets))
	}
	if len(lists) == 1 {
		return lists[0]
	}
	return slices.Concat(lists...)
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
