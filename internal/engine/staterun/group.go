package staterun

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/sls"
)

// Rehearse adds the call's own state to a group, and then each state that is sure to be called next if all before it succeed.
func (p prefetcher) Rehearse(ctx context.Context, own *record.Scope, plan *session.GroupPlan) {
	r, head := p.run, p.position[p.call.State]
	if p.call.Mode != requisite.Apply {
		return
	}
	p.startAt(head)
	goesOn := plan.Add(r.member(ctx, p.call.State, own)) && p.hasBegunAllBefore(head, p.call.Progress)
	for _, state := range p.order[head+1 : min(head+p.window, len(p.order))] {
		if before := p.order[p.position[state]-1]; !goesOn || !p.isPlain(before) || !p.isCalledNext(state, p.call.Progress) {
			return
		}
		saved := r.scope.Call(r.callKey(requisite.Call{State: state, Mode: requisite.Apply}))
		scope := saved.Attempt().Scope
		goesOn = saved.Result == nil && !scope.Resumed() && plan.Add(r.member(ctx, state, scope))
	}
}

// member rehearses what [attempt.guardAndApply] does.
func (r *Run) member(ctx context.Context, state int, scope *record.Scope) session.Member {
	d := &r.Declarations[state]
	play := func(host session.Host) (succeeded bool) {
		if d.onlyif.callFunctions() || d.unless.callFunctions() {
			return false // the host branches by a status, and a function may answer by its output
		}
		frame := r.Frame(state, host)
		// An error is the real call's to report.
		_ = call.Protect(func() error {
			skip, err := guarded(ctx, frame, d)
			if succeeded = skip != nil; succeeded || err != nil || !d.Bound.Grouped {
				return err
			}
			decision, err := d.Bound.Decide(ctx, frame.Module())
			outcome := decision.Outcome
			if err == nil && decision.Act != nil && !r.View.Test {
				host.Allow(session.Rights{Act: true, Own: true})
				outcome, err = decision.Act(ctx)
			}
			succeeded = err == nil && !outcome.Failed //nolint:staticcheck // users' own modules may set it
			return err
		})
		return succeeded
	}
	return session.Member{Scope: scope, Version: d.Traits.Version, Guarded: d.Guarded(), Play: play}
}

// hasBegunAllBefore is false while the walk has left a state behind, as one does that is refused before its
// requisites have run. That state then runs at its own place, which may be between any two others.
func (l *lookAhead) hasBegunAllBefore(position int, progress requisite.Progress) bool {
	for l.begun < position && progress.Begun(l.order[l.begun]) {
		l.begun++
	}
	return l.begun >= position
}

// isPlain reports whether a state's success leads straight to the next state in order.
func (l *lookAhead) isPlain(state int) bool {
	d := &l.run.Declarations[state]
	return d.retry == nil && len(d.checkCmd) == 0 && !d.reloadGrains && !d.reloadPillar && !l.run.mayWatch(state) && !l.isOutOfOrder(state)
}

// isCalledNext reports whether a state is called when its turn comes, whatever the states in the group change.
func (l *lookAhead) isCalledNext(state int, progress requisite.Progress) bool {
	r := l.run
	if d := &r.Declarations[state]; d.Invalid != nil || d.Step != nil || r.Conditional(state) || l.isOutOfOrder(state) {
		return false
	}
	return !progress.NeedsFailure(state)
}

// mayWatch reports whether a state's call may be followed by its watch action.
func (r *Run) mayWatch(state int) bool {
	return r.Watches(state) && r.hasRequisite(state, "watch", "watch_any")
}

func (r *Run) hasRequisite(state int, kinds ...string) bool {
	return slices.ContainsFunc(r.States[state].Requisites, func(q sls.Requisite) bool { return slices.Contains(kinds, q.Kind) })
}

func (l *lookAhead) isOutOfOrder(state int) bool {
	if l.outOfOrder == nil {
		l.outOfOrder = l.findOutOfOrder()
	}
	return l.outOfOrder[state]
}

// findOutOfOrder marks the states that the walk may come to in another order than the expected one. Those
// are the two ends of a prereq, states that are refused for a missing or circular requisite, and all that these need.
func (l *lookAhead) findOutOfOrder() []bool {
	r := l.run
	marked, hasPrereq := make([]bool, len(l.order)), make([]bool, len(l.order))
	for state := range marked {
		hasPrereq[state] = r.hasRequisite(state, "prereq")
		marked[state] = hasPrereq[state] || len(r.Missing(state)) > 0 || l.hasCycle
	}
	// Many states may share a list, so each is gone through once.
	holdsPrereq, isMarked := map[*requisite.Targets]bool{}, map[*requisite.Targets]bool{}
	// A state comes after all that it needs.
	for _, state := range slices.Backward(l.order) {
		lists := r.Needs(state)
		for _, needs := range lists {
			if _, known := holdsPrereq[needs]; !known {
				holdsPrereq[needs] = slices.ContainsFunc(needs.States, func(need int) bool { return hasPrereq[need] })
			}
			marked[state] = marked[state] || holdsPrereq[needs]
		}
		for _, needs := range lists {
			if marked[state] && !isMarked[needs] {
				isMarked[needs] = true
				for _, need := range needs.States {
					marked[need] = true
				}
			}
		}
	}
	return marked
}
