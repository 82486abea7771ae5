package requisite

import (
	"slices"
	"strings"
)

// Progress tells how far a walk has come.
type Progress interface {
	// Begun reports whether the walk has come to a state.
	Begun(state int) bool
	// Due reports whether a state that has not begun would be called at once, if its turn came now.
	Due(state int) bool
	// NeedsFailure reports whether one of the states that a state needs has failed so far.
	NeedsFailure(state int) bool
}

func (w *walk) Begun(state int) bool { return w.active[state] || w.results[state] != nil }

func (w *walk) Due(state int) bool {
	if w.Begun(state) || slices.ContainsFunc(w.missing[state], isNeeded) {
		return false
	}
	edges := w.edgesFor(state, Apply)
	waits := slices.ContainsFunc(edges, func(e edge) bool { return e.kind == prereq || len(w.open(e.targets)) > 0 })
	return !waits && w.judge(state, edges).instead == nil
}

func (w *walk) NeedsFailure(state int) bool {
	return slices.ContainsFunc(w.Needs(state), func(needs *Targets) bool {
		open := w.open(needs)
		return w.cursors[needs.index].failed || slices.ContainsFunc(open, w.hasFailed)
	})
}

func (w *walk) hasFailed(state int) bool { return w.results[state] != nil && w.results[state].failed() }

// cursor is how far a walk has come in a list of targets.
type cursor struct {
	// ended counts the first ones, which have results, and the flags say whether one of those is pending, or has failed.
	ended           int
	pending, failed bool
}

// open returns targets from the first one on that has no result.
func (w *walk) open(targets *Targets) []int {
	c := &w.cursors[targets.index]
	for c.ended < len(targets.States) && w.results[targets.States[c.ended]] != nil {
		c.pending = c.pending || w.isPending(targets.States[c.ended])
		c.failed = c.failed || w.hasFailed(targets.States[c.ended])
		c.ended++
	}
	return targets.States[c.ended:]
}

// summary is what the results of an edge's targets mean to any state that has such an edge.
type summary struct {
	// notable holds the targets that each state must look at itself: those that failed, and those
	// whose change may fire it. The findings are those of all the others.
	notable  []int
	findings findings
}

type summaryKey struct {
	kind    string
	targets *Targets
}

// summarize may be called once the edge's targets have their results, or the walk has ended without some.
func (w *walk) summarize(e edge) summary {
	// A lone target is not worth remembering, and a prediction may be made again.
	if len(e.targets.States) == 1 || e.kind == prereq {
		return summary{notable: e.targets.States}
	}
	key := summaryKey{e.kind, e.targets}
	s, known := w.summaries[key]
	if known {
		return s
	}
	heedsChanges := e.kind == listen || strings.HasPrefix(e.kind, "watch") || strings.HasPrefix(e.kind, "onchanges")
	for _, state := range e.targets.States {
		switch r := w.results[state]; {
		case r == nil:
		case r.failed() || (heedsChanges && (r.changed || w.runner.HasEarlierChange(state))):
			s.notable = append(s.notable, state)
		default:
			s.findings |= find(e.kind, r, false)
		}
	}
	w.summaries[key] = s
	return s
}
