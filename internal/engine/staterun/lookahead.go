package staterun

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/modules"
)

const (
	// smallestSpan is how many states are looked at for the first request after a change.
	smallestSpan = 2
	// The bounds of the window, which is how many states may make a group.
	smallestWindow, largestWindow = 4, 128
)

// lookAhead finds the probes of coming states, so that they share a request. It
// begins with the whole run in view. After a change it starts small and doubles,
// so that the work which a change throws away stays in proportion.
type lookAhead struct {
	run      *Run
	order    []int // states, as they are expected to run
	position []int // of each state in order

	at   int64 // Node.Changes that the rest holds for
	span int
	// open holds the positions that were looked at and still want answers; next is the first not yet looked at.
	open []int
	next int
	// horizon is the position of a state that will change the host. No answer outlasts it.
	horizon int

	// window is how far the look-ahead goes over states that can be grouped. It shrinks when most of that was in vain.
	window int
	// head is the position of the last state that acted. What followed its group was looked at from start to end.
	head, start, end int
	// begun counts the first states in order that the walk is known to have come to.
	begun      int
	hasCycle   bool
	outOfOrder []bool // by state; made when first needed
}

func newLookAhead(run *Run) *lookAhead {
	order, cyclic := run.Order()
	l := &lookAhead{run: run, order: order, position: make([]int, len(order)), at: run.Session.Node.Changes(), span: len(order), horizon: len(order)}
	l.window, l.hasCycle = largestWindow, len(cyclic) > 0
	for position, state := range order {
		l.position[state] = position
	}
	return l
}

func (l *lookAhead) shrink() {
	l.at, l.span, l.open, l.next, l.horizon = l.run.Session.Node.Changes(), smallestSpan, nil, 0, len(l.order)
}

// from returns the probes of the states from a position on.
func (l *lookAhead) from(ctx context.Context, start int) []modules.Probe {
	if l.at != l.run.Session.Node.Changes() {
		l.shrink()
	}
	l.open = slices.DeleteFunc(l.open, func(position int) bool { return position < start })
	if l.horizon < start {
		l.horizon = len(l.order)
	}
	var wanted []modules.Probe
	var open []int
	consider := func(position int) {
		if position > l.horizon {
			return
		}
		probes, acts := l.run.peek(ctx, l.order[position])
		if wanted = append(wanted, probes...); len(probes) > 0 {
			open = append(open, position)
		} else if acts {
			l.horizon = position
		}
	}
	for _, position := range l.open {
		consider(position)
	}
	for l.next = max(l.next, start); l.next < l.horizon; l.next++ {
		if l.next >= start+l.span && (l.next >= start+l.window || !l.run.isGrouped(l.order[l.next])) {
			break
		}
		consider(l.next)
	}
	l.open, l.span = open, min(2*l.span, len(l.order))
	return wanted
}

// prefetcher is the session.Prefetcher of one state.
type prefetcher struct {
	*lookAhead
	call requisite.Call
}

func (p prefetcher) WithProbes(ctx context.Context) []modules.Probe {
	return p.from(ctx, p.position[p.call.State]+1)
}

// After returns what the next state will ask first, and those after it that could share its group.
func (p prefetcher) After(ctx context.Context, states int) (wanted []modules.Probe) {
	start := p.position[p.call.State] + states
	if used := start - p.start; 2*used < p.end-p.start {
		p.window = max(smallestWindow, 2*used)
	} else {
		p.window = min(2*p.window, largestWindow)
	}
	p.head, p.start = start-states, start
	for p.end = start; p.end < min(start+p.window, len(p.order)); {
		state := p.order[p.end]
		probes, acts := p.run.peek(ctx, state)
		if wanted, p.end = append(wanted, probes...), p.end+1; acts || !p.run.isGrouped(state) {
			break
		}
	}
	return wanted
}

// startAt shrinks the window if a state acts that the last group should have served.
func (l *lookAhead) startAt(head int) {
	if head < l.start {
		l.window, l.start, l.end = max(smallestWindow, 2*(head-l.head)), head, head
	}
}

// isGrouped reports whether a state's action may go out together with its neighbours'.
func (r *Run) isGrouped(state int) bool {
	d := &r.Declarations[state]
	return r.Session.Grouping() && d.Bound.Grouped && !r.Conditional(state) && (!d.Traits.RunsCommands || d.Guarded())
}

func (p prefetcher) Failed() { p.shrink() }

// peek returns the probes that a state lacks the answers to, or else whether no answer will outlast it.
func (r *Run) peek(ctx context.Context, state int) (wanted []modules.Probe, acts bool) {
	d := &r.Declarations[state]
	if d.Invalid != nil || r.Conditional(state) || r.Session.Node.IsController {
		return nil, false
	}
	if len(d.onlyif)+len(d.unless) > 0 || d.Step != nil {
		return nil, true // a guard is a user's command
	}
	host := r.Session.Lookahead()
	frame := r.Frame(state, host)
	// An error is the real call's to report.
	_ = call.Protect(func() error {
		if exists, err := created(ctx, frame, d.creates); err != nil || exists {
			return err
		}
		decision, err := d.Bound.Decide(ctx, frame.Module())
		acts = decision.Act != nil && !r.View.Test && !r.isGrouped(state)
		return err
	})
	return host.Wanted, acts || host.Blocked || len(d.checkCmd) > 0
}
