package staterun

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
)

// planProgress decides which of a plan's steps a resume enters again. A host's
// results simply stand, but a plan's failed steps are taken up, and its handlers may fire anew.
type planProgress struct {
	run     *Run
	records map[callID]*record.Call
	// first holds the calls that were left in mid-work. One may be a rollback
	// that is still running, so no failed step is taken up until they are finished.
	first    map[*record.Call]string
	measured map[int][]int
}

type callID struct {
	state int
	mode  requisite.Mode
}

func (r *Run) newPlanProgress() *planProgress {
	p := &planProgress{run: r, records: map[callID]*record.Call{}, first: map[*record.Call]string{}}
	if !r.scope.Resumed() {
		return p
	}
	for state := range r.States {
		for _, mode := range modes {
			c := requisite.Call{State: state, Mode: mode}
			saved := p.record(c)
			if mode == requisite.Apply && r.Session.Job.Report.InProgress(r.stepPath(c)) {
				saved.AdoptOpen()
			}
			if saved.Open() || (r.IsHandler(state) && hasFailed(saved) && saved.Result.Unfinished) {
				p.first[saved] = r.States[state].ID
			}
		}
	}
	return p
}

func (r *Run) openPlan() error {
	r.plan = r.newPlanProgress()
	r.plan.measured = r.findMeasured(r.lookAhead.order)
	return r.plan.checkHandled()
}

// CheckResume returns a [*HandledError] if the plan could not be resumed without a decision. It does nothing else.
func (r *Run) CheckResume() error { return r.newPlanProgress().checkHandled() }

func (p *planProgress) record(c requisite.Call) *record.Call {
	id := callID{c.State, c.Mode}
	if p.records[id] == nil {
		p.records[id] = p.run.scope.Call(p.run.callKey(c))
	}
	return p.records[id]
}

func (p *planProgress) applied(state int) *record.Call {
	return p.record(requisite.Call{State: state, Mode: requisite.Apply})
}

func (p *planProgress) hasBegun(state int) bool { return p.applied(state).StartedAt > 0 }

// triedAt returns when a step last did something new.
func (p *planProgress) triedAt(state int) record.Position {
	return max(p.applied(state).TriedAt(), p.record(requisite.Call{State: state, Mode: requisite.Watch}).TriedAt())
}

func hasFailed(saved *record.Call) bool { return saved.Result != nil && saved.Result.State.Failed() }

// failureStands reports whether a failed step is left as it is, even if nothing else is in the way.
func (p *planProgress) failureStands(saved *record.Call) bool {
	s := p.run.Session
	return s.Redo.FailureStands(saved.EndedAt) || (saved.Result.Unknown != "" && !s.Job.Resume.RerunUnknown)
}

// enter reports whether a step is to be called, and then puts that on record. If not, its result stands.
func (p *planProgress) enter(c *stateCall) bool {
	s := p.run.Session
	c.saved = p.record(c.Call)
	if !c.saved.Open() {
		start, enters := p.startOf(c)
		if !enters {
			return false
		}
		c.saved.NoteStart(start)
		s.Tape.Save()
	}
	delete(p.first, c.saved)

	c.redo = s.Redo
	c.redo.RerunBefore = max(c.redo.RerunBefore, c.saved.RerunAt)
	if c.declared.retry != nil {
		// Starting a failed host over would be an attempt more than the step asks for.
		c.redo.KeepFailures, c.redo.Since = true, max(c.redo.Since, c.saved.StartedAt)
	}
	c.onAct = sync.OnceFunc(func() {
		c.saved.SaveTried()
		if s.OnAct != nil {
			s.OnAct()
		}
	})
	if c.declared.Step == nil {
		c.onAct() // it is called afresh, on the controller
	}
	return true
}

// startOf decides about a step that was not interrupted.
func (p *planProgress) startOf(c *stateCall) (start record.Start, enters bool) {
	s, saved := p.run.Session, c.saved
	again := record.Start{FirstAttempt: saved.Spent + 1}
	_, comesFirst := p.first[saved]
	switch {
	case saved.Result == nil || comesFirst:
		return again, true
	case p.firesAnew(c):
		saved.FireAnew()
		return record.Start{FirstAttempt: 1}, true
	case !hasFailed(saved):
		return again, !s.Redo.SuccessStands(saved.EndedAt)
	case p.failureStands(saved):
		return again, false
	case len(p.first) > 0 && saved.Result.Excused:
		return again, false
	case len(p.first) > 0:
		s.Job.Warn(fmt.Sprintf("the step '%s' stays failed until the next resume, as '%s' was left in mid-work",
			p.run.States[c.State].ID, slices.Min(slices.Collect(maps.Values(p.first)))))
		return again, false
	case c.Mode != requisite.Apply:
		return again, true
	}
	since := p.actsSince(c.State)
	if err := since.refusal(s.Job.Resume); err != nil {
		s.Job.Stop(err)
		return again, false
	}
	for _, warning := range since.warnings {
		s.Job.Warn(warning)
	}
	if h := since.handled; h != nil && s.Job.Resume.KeepSucceeded {
		s.Job.Warn(fmt.Sprintf("the step '%s' counts as done on %s, which stay as '%s' left them", h.Step, strings.Join(h.Hosts, ", "), strings.Join(h.Handlers, "', '")))
	}
	again.Rerun = s.Job.Resume.RerunStep && since.handled != nil
	return again, true
}

// firesAnew reports whether a step that has run must run again on all its hosts, as what fires it has moved on.
func (p *planProgress) firesAnew(c *stateCall) bool {
	since := c.saved.FiredAt
	triedSince := func(state int) bool { return p.triedAt(state) > since }
	return slices.ContainsFunc(c.Failures, triedSince) || slices.ContainsFunc(c.Changes, func(state int) bool {
		source := p.applied(state)
		// One that failed is taken up instead, which gets to the hosts that it has missed.
		return triedSince(state) && (source.FiredAt > since || (source.ChangedAt > since && !hasFailed(c.saved)))
	})
}
