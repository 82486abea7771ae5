package staterun

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sshplan/sshplan/internal/aggregate"
	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// aggregateArg is a state's "aggregate": true, false, or a list of the modules that it holds for.
type aggregateArg struct{ on, off bool }

func (a *aggregateArg) DecodeArg(v value.Value, at value.Origin) error {
	if _, isList := v.(*value.List); !isList {
		*a = aggregateArg{on: v == true, off: v != true}
		return nil
	}
	names, err := signature.Strings(v, at)
	a.on = slices.Contains(names, "pkg")
	a.off = !a.on
	return err
}

// aggregation says which states of a run have their packages taken along by an earlier one, their leader.
// That follows from the states and their results alone, so a resumed run comes to the same groups.
// A member still runs in its turn, and does what its leader has left undone.
type aggregation struct {
	// families holds that of each state, and waiting the states of each that have neither run nor joined a leader.
	families []string
	waiting  map[string][]int
	joined   map[int]bool
	// early holds the states whose packages a leader has changed, by [carry.Name].
	early map[string]bool
}

func (r *Run) family(state int) string {
	d, args := &r.Declarations[state], r.States[state].Args
	if d.Invalid != nil || d.Guarded() || d.aggregate.off || d.HasSlots || args.Has("runas") || args.Has("umask") {
		return ""
	}
	family := aggregate.Family(d.Name, d.Own)
	if family != "" && d.Own.Has("sources") {
		family += " " + d.saltenv // the leader reads them from its own
	}
	return family
}

// members returns the states that a call takes along.
func (r *Run) members(c requisite.Call) (members []int) {
	g := &r.aggregation
	asked := r.Declarations[c.State].aggregate.on || r.Session.Job.Options.Aggregate
	if !asked || c.Mode != requisite.Apply || r.plan != nil || g.joined[c.State] {
		return nil
	}
	if g.families == nil {
		g.families, g.waiting, g.joined = make([]string, len(r.States)), map[string][]int{}, map[int]bool{}
		for state := range r.States {
			if g.families[state] = r.family(state); g.families[state] != "" {
				g.waiting[g.families[state]] = append(g.waiting[g.families[state]], state)
			}
		}
	}
	family := g.families[c.State]
	g.waiting[family] = slices.DeleteFunc(g.waiting[family], func(state int) bool {
		if c.Progress.Due(state) {
			members, g.joined[state] = append(members, state), true
		}
		return g.joined[state] || c.Progress.Begun(state)
	})
	return members
}

// leader is a call that takes other states along.
type leader struct {
	run *Run
	// company holds the later states that the module has been told of.
	company map[int]*aggregate.Member
}

// lead gives a call its members, and returns nil if it has none. It must also be told of calls that are played back.
func (r *Run) lead(c *stateCall) *leader {
	states := r.members(c.Call)
	if len(states) == 0 {
		return nil
	}
	l := &leader{run: r, company: map[int]*aggregate.Member{}}
	company := aggregate.Company{Members: l.admit(states), LeftOut: func() []*aggregate.Member { return l.admit(l.leftOut(c.Call)) }}
	decide := c.declared.Bound.Decide
	c.declared = new(*c.declared)
	c.declared.Bound.Decide = func(ctx context.Context, call *modules.Call) (modules.Decision, error) {
		// The first release let "aggregate" have no effect. A call that it began goes on alone.
		if scope := call.Host.(session.Host).Scope(); scope.Marked("aggregates", !scope.Resumed()) {
			ctx = aggregate.With(ctx, call, company)
		}
		return decide(ctx, call)
	}
	return l
}

func (l *leader) admit(states []int) (members []*aggregate.Member) {
	for _, state := range states {
		if l.company[state] == nil {
			l.company[state] = &aggregate.Member{Args: l.run.Declarations[state].Own}
		}
		members = append(members, l.company[state])
	}
	return members
}

// leftOut returns the states that have yet to do what a call does, and are not part of it.
// One with a guard may never act, so its watchers go by its own result.
func (l *leader) leftOut(c requisite.Call) (states []int) {
	all := l.run.Declarations
	for state := range all {
		d, member := &all[state], l.company[state]
		isOpen := d.Invalid == nil && !d.Guarded() && !d.HasSlots && !c.Progress.Begun(state) && (member == nil || !member.Joined)
		if isOpen && aggregate.SameDirection(all[c.State].Name, d.Name) {
			states = append(states, state)
		}
	}
	return states
}

// describe returns a text for each state of the company that passes a test, in the states' order.
func (l *leader) describe(text func(*result.State) string, test func(*aggregate.Member) bool) (texts []string) {
	if l == nil {
		return nil
	}
	for _, state := range slices.Sorted(maps.Keys(l.company)) {
		if test(l.company[state]) {
			texts = append(texts, text(new(l.run.Blank(state))))
		}
	}
	return texts
}

// early returns the [carry.Name] of the states whose packages the call has changed.
func (l *leader) early() []string {
	return l.describe(carry.Name, func(m *aggregate.Member) bool { return m.Early })
}

// warnOfFailure names the states that a failed call took along, since its own packages may be sound.
func (l *leader) warnOfFailure(s *session.Session, failed *result.State) {
	if !failed.Failed() {
		return
	}
	if joined := l.describe((*result.State).Label, func(m *aggregate.Member) bool { return m.Joined }); len(joined) > 0 {
		const named = 5
		s.Emit(result.Event{Kind: result.Warned, Text: fmt.Sprintf("%s failed while it was aggregated with %s, whose packages may be the cause",
			failed.Label(), english.Some(joined, named))})
	}
}

func (g *aggregation) noteEarly(state *result.State) {
	for _, name := range state.Early {
		if g.early == nil {
			g.early = map[string]bool{}
		}
		g.early[name] = true
	}
}

// cameEarly reports whether a leader has made a state's change in this try.
func (r *Run) cameEarly(state int) bool {
	return r.aggregation.early != nil && r.aggregation.early[carry.Name(new(r.Blank(state)))]
}
