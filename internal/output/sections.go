package output

import (
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
)

// section is what one step gave, or all that "apply" or "exec" did. A step that
// has no hosts has one return, which is the controller's.
type section struct {
	// step is "" outside a plan, and why unless something has fired the step.
	step, why string
	returns   []result.Return
	// notRun holds, by host, the labels of the states that a failure or an interruption kept from running.
	notRun map[string][]string
	// mayHaveRun holds those of the states that have no result, though a group has taken them to the host.
	mayHaveRun map[string][]string
}

// sectionsOf flattens a job, with the plans inside its plan. A step's later attempt on a host replaces its earlier one.
func sectionsOf(r *result.Report) []section {
	course := r.Course()
	byStep := map[string]*section{}
	for _, o := range r.Outcomes() {
		if o.From != "" { // it is in the result of the state that has asked for it
			continue
		}
		if byStep[o.Step] == nil {
			byStep[o.Step] = &section{step: o.Name, notRun: map[string][]string{}, mayHaveRun: map[string][]string{}}
		}
		byStep[o.Step].replace(o)
	}
	if !course.IsPlan() {
		if whole := byStep[""]; whole != nil {
			return []section{*whole}
		}
		return nil
	}
	if controller := r.Controller(); controller.Shape == result.OfErrors {
		return []section{{returns: []result.Return{controller}}}
	}
	steps := r.Steps()
	hasInner, innerFailed := map[string]bool{}, map[string]bool{}
	for _, step := range steps {
		for outer := path.Dir(step.Path); outer != "."; outer = path.Dir(outer) {
			hasInner[outer], innerFailed[outer] = true, innerFailed[outer] || step.Failed()
		}
	}
	var sections []section
	for _, step := range steps {
		isTold, failureIsTold := hasInner[step.Path], innerFailed[step.Path]
		if s := byStep[step.Path]; s != nil && len(s.returns) > 0 {
			s.step, s.why, step.Why = step.ID, step.Why, ""
			isTold, failureIsTold = true, slices.ContainsFunc(s.returns, fellShort)
			sections = append(sections, *s)
		}
		if isTold && (failureIsTold || !step.Failed()) && step.Why == "" {
			continue
		}
		if isTold {
			step.Changes, step.Highstate, step.HighstateOf = nil, nil, ""
		}
		sections = append(sections, section{step: step.ID, returns: []result.Return{result.FromStates(result.Controller, "", []result.State{step.State})}})
	}
	return sections
}

func fellShort(ret result.Return) bool { return ret.Status != result.Succeeded }

func (s *section) replace(o result.Outcome) {
	for _, ret := range o.Returns {
		s.notRun[ret.Host], s.mayHaveRun[ret.Host] = o.NotRun[ret.Host], o.MayHaveRun[ret.Host]
	}
	if s.returns == nil {
		s.returns = o.Returns
		return
	}
	s.returns = slices.Concat(o.Returns, s.returns)
	slices.SortStableFunc(s.returns, func(a, b result.Return) int { return strings.Compare(a.Host, b.Host) })
	s.returns = slices.CompactFunc(s.returns, func(a, b result.Return) bool { return a.Host == b.Host })
}

func inRunOrder(states []result.State) []result.State {
	states = slices.Clone(states)
	slices.SortStableFunc(states, func(a, b result.State) int { return a.RunNum - b.RunNum })
	return states
}
