package requisite

import (
	"fmt"
	"slices"
	"strings"
)

// explained adds to a result the states that fired it, unless a guard had the last word.
func (w *walk) explained(call Call, r Result) Result {
	if r.Skipped || r.Invalid {
		return r
	}
	var reasons []string
	add := func(event string, causes namedStates) {
		if len(causes.states) > 0 {
			reasons = append(reasons, event+" of "+w.phrase(causes))
		}
	}
	add("the change", firstOf(call.Changes))
	add("the failure", firstOf(call.Failures))
	if call.Mode == Apply {
		add("the coming change", w.coming(call.State))
	}
	if reasons != nil {
		r.Why = "fired by " + strings.Join(reasons, ", and by ")
	}
	return r
}

// coming returns the targets of a state's prereqs that are about to change.
func (w *walk) coming(state int) (causes namedStates) {
	for _, e := range w.edges[state] {
		if e.kind != prereq {
			continue
		}
		for _, target := range e.targets.States {
			if r := w.predictions[target]; r != nil && find(prereq, r, false).has(wouldChange) {
				causes.add(target)
			}
		}
	}
	return causes
}

// whySkipped names the targets of a family of requisites, such as onchanges and onchanges_any.
func (w *walk) whySkipped(state int, family string) string {
	var targets namedStates
	for _, e := range w.edges[state] {
		if e.kind != family && !strings.HasPrefix(e.kind, family+"_") {
			continue
		}
		for _, target := range e.targets.States {
			// Under onfail_all, those that did fail are not the reason.
			if r := w.results[target]; family != onfail || r == nil || !r.failed() || r.excused {
				targets.add(target)
			}
			if targets.more {
				break
			}
		}
	}
	lack := map[string]string{onchanges: "did not change", onfail: "did not fail", prereq: "would not change"}[family]
	return fmt.Sprintf("skipped by %s: %s %s", family, w.phrase(targets), lack)
}

// mostNamed bounds a reason, as each of 1,000 states may watch 1,000 others.
const mostNamed = 10

// namedStates is the first distinct states of a list.
type namedStates struct {
	states []int
	more   bool
}

func (n *namedStates) add(state int) {
	switch {
	case slices.Contains(n.states, state):
	case len(n.states) == mostNamed:
		n.more = true
	default:
		n.states = append(n.states, state)
	}
}

func firstOf(states []int) (n namedStates) {
	for i := 0; i < len(states) && !n.more; i++ {
		n.add(states[i])
	}
	return n
}

func (g *Graph) phrase(n namedStates) string {
	var labels []string
	for _, state := range n.states {
		// States that "names" has made share their ID.
		if label := new(g.Blank(state)).Label(); !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	if n.more {
		return strings.Join(labels, ", ") + " and others"
	}
	return strings.Join(labels, ", ")
}
