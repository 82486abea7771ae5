package staterun

import (
	"slices"

	"github.com/sshplan/sshplan/internal/result"
)

// Return returns the envelope of the run's results. A failure does not count
// if it has handlers with "onfail_stop: false", and all of those have run and succeeded.
func (r *Run) Return(host, function string, states []result.State) result.Return {
	counted := states
	if mended := r.mended(states); len(mended) > 0 {
		counted = slices.DeleteFunc(slices.Clone(states), func(s result.State) bool { return mended[s.Key()] })
	}
	ret := result.FromStates(host, function, counted)
	ret.States = states
	return ret
}

// mended says, by the key of each state that has such handlers, whether they succeeded.
func (r *Run) mended(states []result.State) map[string]bool {
	if !slices.ContainsFunc(r.Declarations, func(d Declaration) bool { return d.mendsFailure }) {
		return nil
	}
	succeeded, mended := map[string]bool{}, map[string]bool{}
	for i := range states {
		succeeded[states[i].Key()] = states[i].Verdict == result.True && !states[i].NotRun
	}
	for handler := range r.States {
		if !r.Declarations[handler].mendsFailure {
			continue
		}
		for _, target := range r.OnfailTargets(handler) {
			key := new(r.Blank(target)).Key()
			others, hasOthers := mended[key]
			mended[key] = succeeded[new(r.Blank(handler)).Key()] && (others || !hasOthers)
		}
	}
	return mended
}
