package requisite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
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
		add("the coming change", w.pendingTargets(call.State, prereq))
		add("the possible failure", w.pendingTargets(call.State, onfail)) // which a test run cannot rule out
	}
	if reasons != nil {
		r.Why = "fired by " + strings.Join(reasons, ", and by ")
	}
	return r
}

// isOf reports whether an edge is of a family of requisites, such as onchanges and onchanges_any.
func (e edge) isOf(family string) bool {
	kind, _, _ := strings.Cut(e.kind, "_")
	return kind == family
}

// pendingTargets returns the targets of a family of requisites that have only predicted a change.
func (w *walk) pendingTargets(state int, family string) (causes namedStates) {
	for _, e := range w.edges[state] {
		if !e.isOf(family) || (family == onfail && !w.afterPending[state]) {
			continue
		}
		for _, target := range e.targets.States {
			if r := w.resultOf(e, target); r != nil && r.verdict == result.WouldChange {
				causes.add(target)
			}
		}
	}
	return causes
}

// whySkipped names the targets of the family of requisites that has skipped a state.
func (w *walk) whySkipped(state int, family string) string {
	var targets namedStates
	for _, e := range w.edges[state] {
		if !e.isOf(family) {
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
