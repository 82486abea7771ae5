package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/modules"
)

var errScouting = errors.New("the engine is only looking ahead")

// smallestSpan is how many states are scouted at the first request after a change.
const smallestSpan = 2

// scout stands between a coming state and the host. It lets the state decide on
// the answers at hand, and notes the probes at which it gets stuck.
type scout struct {
	wanted []modules.Probe
	// blocked is set if the state tried to do more than look.
	blocked bool
	// emptyHost answers merged probes as a host would that has none of what they ask about.
	emptyHost bool
	// brokenTemplate is set if a template failed without having asked the host anything.
	brokenTemplate bool
	readGrains     bool
}

func (s *scout) look(answers probes.Cache, asked []modules.Probe) ([]modules.Output, error) {
	if s.emptyHost {
		answers = probes.OfEmptyHost(asked)
	}
	if missing := answers.Missing(asked); len(missing) > 0 {
		s.wanted = append(s.wanted, missing...)
		return nil, errScouting
	}
	outputs := make([]modules.Output, len(asked))
	for i, probe := range asked {
		outputs[i] = answers[probe]
	}
	return outputs, nil
}

// lookAhead finds the probes of coming states, so that they share a request. It
// begins with the whole run in view. After a change it starts small and doubles,
// so that the work which a change throws away stays in proportion.
type lookAhead struct {
	run      *stateRun
	order    []int // states, as they are expected to run
	position []int // of each state in order

	at   int64 // node.changes that the rest holds for
	span int
	// open holds the positions that were scouted and still want answers; next is the first not yet scouted.
	open []int
	next int
	// horizon is the position of a state that will change the host. No answer outlasts it.
	horizon int
}

func newLookAhead(run *stateRun) *lookAhead {
	order, _ := run.Order()
	l := &lookAhead{run: run, order: order, position: make([]int, len(order)), at: run.node.changes.Load(), span: len(order), horizon: len(order)}
	for position, state := range order {
		l.position[state] = position
	}
	return l
}

func (l *lookAhead) shrink() {
	l.at, l.span, l.open, l.next, l.horizon = l.run.node.changes.Load(), smallestSpan, nil, 0, len(l.order)
}

// after returns probes of the states that follow one.
func (l *lookAhead) after(ctx context.Context, state int) []modules.Probe {
	return l.from(ctx, l.position[state]+1)
}

func (l *lookAhead) from(ctx context.Context, start int) []modules.Probe {
	if l.at != l.run.node.changes.Load() {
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
		probes, acts := l.run.scout(ctx, l.order[position])
		if wanted = append(wanted, probes...); len(probes) > 0 {
			open = append(open, position)
		} else if acts {
			l.horizon = position
		}
	}
	for _, position := range l.open {
		consider(position)
	}
	for l.next = max(l.next, start); l.next < min(start+l.span, l.horizon); l.next++ {
		consider(l.next)
	}
	l.open, l.span = open, min(2*l.span, len(l.order))
	return wanted
}

// probesAfterAction returns what the next state will ask first, to be sent behind an action.
func (t *turn) probesAfterAction(ctx context.Context, action modules.Action) []modules.Probe {
	if t.run == nil || action.Harmless || t.guarding {
		return nil
	}
	l := t.run.lookAhead
	if next := l.position[t.state] + 1; next < len(l.order) {
		wanted, _ := t.run.scout(ctx, l.order[next])
		return wanted
	}
	return nil
}

// scout returns the probes that a state lacks the answers to, or else whether it will change the host.
func (r *stateRun) scout(ctx context.Context, state int) (wanted []modules.Probe, acts bool) {
	d := &r.declarations[state]
	if d.invalid != nil || r.Conditional(state) || r.node.isController {
		return nil, false
	}
	if len(d.onlyif)+len(d.unless) > 0 {
		return nil, true // a guard is a user's command
	}
	t := r.newTurn(r.view, "")
	t.run, t.state, t.scout = r, state, &scout{}
	// An error is the real turn's to report.
	_ = protect(func() error {
		if exists, err := t.created(ctx, d.creates); err != nil || exists {
			return err
		}
		decision, err := d.Decide(ctx, t.call())
		acts = decision.Act != nil && !r.view.test
		return err
	})
	return t.scout.wanted, acts || t.scout.blocked || len(d.checkCmd) > 0
}
