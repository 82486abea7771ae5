package scenario

import (
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/result"
)

// try is one pass of a host through a step, however many processes it took.
//
// The audit does not ask the engine where a try begins. It begins a new one only
// where one was asked for, so a command that is repeated without that shows
// twice in one try.
type try struct {
	Work
	reason  reason
	began   time.Time
	entries []Entry
	// returns holds what was announced of it, in order.
	returns []event
	// earlier holds the tries whose changes this one inherits.
	earlier []*try
}

// reason says why a try was allowed.
type reason string

const (
	firstTry     reason = "first"
	afterFailure reason = "after a failure" // by a resume, or the step's retry
	afterUnknown reason = "after an unknown outcome"
	anew         reason = "anew"             // the whole step runs again: as a handler, or with --rerun-step
	nextAttempt  reason = "the next attempt" // the whole step runs again for its retry, which keeps its changes
)

func (r reason) isOfWholeStep() bool { return r == anew || r == nextAttempt }

// event is a result.Event with the process and the step that it belongs to.
type event struct {
	*result.Event
	run  int
	step *Step
}

// answer returns the last result that the host gave for the try, or nil.
func (t *try) answer() *event {
	for i, e := range slices.Backward(t.returns) {
		if e.Return.Answered() && !isRefusal(e.Return) {
			return &t.returns[i]
		}
	}
	return nil
}

// passedOn returns the tries whose changes the next one inherits. After a success, all have been acted on.
func (t *try) passedOn() []*try {
	if answer := t.answer(); answer != nil && !hasFailed(answer.Return) && t.announced(isUnknownForGood) == nil {
		return nil
	}
	return append(slices.Clone(t.earlier), t)
}

func (t *try) announced(is func(*result.Return) bool) *event {
	if i := slices.IndexFunc(t.returns, func(e event) bool { return is(e.Return) }); i >= 0 {
		return &t.returns[i]
	}
	return nil
}

// isRefusal reports whether a host failed before any state ran: for a lease, or a missing file.
func isRefusal(ret *result.Return) bool {
	// Beside the changes of earlier tries, and for a missing top file, a state stands for the refusal.
	standsFor := func(s result.State) bool { return s.Name == "remaining states" || s.Module == "no" }
	return hasFailed(ret) && (ret.Shape == result.OfErrors || slices.ContainsFunc(ret.States, standsFor))
}

func hasFailed(ret *result.Return) bool { return ret.Status == result.Failed }

// readEvents keeps the events of steps and of their own rollouts. It leaves out
// returns that a process only repeats, without having started the host.
func (a *audit) readEvents() {
	for n, run := range a.Runs {
		rollouts := map[string]*Step{}
		started := map[Work]bool{}
		for i := range run.Events {
			e := event{Event: &run.Events[i], run: n}
			switch e.Kind {
			case result.RolloutStarted:
				if e.Rollout.From == "" {
					rollouts[e.JID] = a.step(e.Rollout.Name)
				}
				continue
			case result.StepStarted, result.StepFinished:
				e.step = a.step(e.State.ID)
			case result.HostStarted, result.HostFinished:
				if e.Host == Balancer && e.Return != nil && !e.Return.Answered() {
					a.balancerMissed = append(a.balancerMissed, e.Time)
				}
				work := Work{e.JID, e.Host}
				if e.Kind == result.HostStarted || started[work] {
					e.step = rollouts[e.JID]
				}
				started[work] = e.Kind == result.HostStarted
			}
			if e.step != nil || e.Kind == result.Interrupted {
				a.events = append(a.events, e)
			}
		}
	}
}

// entriesByWork also gives each reboot to the last work begun on its host that reboots.
func (a *audit) entriesByWork() map[Work][]Entry {
	byWork := map[Work][]Entry{}
	for _, entry := range a.Entries {
		work := entry.Work(entry.Host)
		for _, e := range a.events {
			if entry.Name == "" && e.Kind == result.HostStarted && e.Host == entry.Host && e.Time.Before(entry.Start) && e.step.rebooter() != nil {
				work.Step = e.step.ID
			}
		}
		if work.Step == "" {
			a.violate(AtMostOnce, "%s was rebooted, though no step that reboots had started on it", entry.Host)
			continue
		}
		byWork[work] = append(byWork[work], entry)
	}
	return byWork
}

// splitIntoTries goes through a work's events and entries in the order of time.
func (a *audit) splitIntoTries(step *Step, work Work, entries []Entry) []*try {
	current := &try{Work: work, reason: firstTry}
	tries := []*try{current}
	// A host that ended failed may only be played back, if a power cut lost that end.
	// So a try that starts over counts only once the host does something in it.
	var next *try
	take := func(entry Entry) {
		if next != nil {
			current, tries, next = next, append(tries, next), nil
		}
		current.entries = append(current.entries, entry)
	}
	jid := ""
	for _, e := range a.events {
		if e.step != step || e.Host != work.Host {
			continue
		}
		for ; len(entries) > 0 && entries[0].Start.Before(e.Time); entries = entries[1:] {
			take(entries[0])
		}
		switch {
		case e.Kind == result.HostFinished && next != nil && !e.Return.Answered():
			next.returns = append(next.returns, e)
			if isUnknownForGood(e.Return) {
				current, tries, next = next, append(tries, next), nil
			}
		case e.Kind == result.HostFinished:
			if next != nil && next.reason == afterUnknown {
				current, tries, next = next, append(tries, next), nil
			}
			current.returns = append(current.returns, e)
		case current.began.IsZero():
			current.began = e.Time
		default:
			switch why := a.mayTryAgain(current, e, e.JID != jid); {
			case why.isOfWholeStep():
				current, next = &try{Work: work, reason: why, began: e.Time, earlier: current.passedOn()}, nil
				tries = append(tries, current)
			case why != "" && next == nil:
				next = &try{Work: work, reason: why, began: e.Time, earlier: current.passedOn()}
			}
		}
		jid = e.JID
	}
	for _, entry := range entries {
		take(entry)
	}
	if tries[0].began.IsZero() && len(tries[0].entries) == 0 {
		return nil
	}
	return tries
}

// mayTryAgain says why a host that is started again may begin from its first state, if it may.
func (a *audit) mayTryAgain(t *try, start event, isNewRollout bool) reason {
	step := start.step
	failure, unknown := t.announced(hasFailed), t.announced(isUnknownForGood)
	hasEnded := t.answer() != nil || unknown != nil
	switch {
	case (isNewRollout || (hasEnded && failure == nil && unknown == nil)) && a.mayRunAnew(step, t.began, start):
		return anew
	case failure != nil && (failure.run < start.run || step.Attempts > 0):
		return afterFailure
	case unknown != nil && a.ordered(unknown.Time, start, func(o Order) bool { return o.RerunUnknown }):
		return afterUnknown
	case t.answer() != nil && step.Attempts > 0 && isNewRollout:
		return nextAttempt
	}
	return ""
}

// mayRunAnew reports whether, since a time, something has asked for a step as a whole.
func (a *audit) mayRunAnew(step *Step, since time.Time, start event) bool {
	for _, outer := range a.lineage(step) {
		hadFailed := slices.ContainsFunc(a.events, func(e event) bool {
			return e.step == outer && e.Kind == result.StepFinished && e.State.Failed() && e.Time.After(since) && e.run < start.run
		})
		if hadFailed && a.ordered(since, start, func(o Order) bool { return o.RerunStep }) {
			return true
		}
		for _, trigger := range append(a.handledBy(outer), a.steps(outer.targets("onchanges", "watch"))...) {
			if slices.ContainsFunc(a.events, func(e event) bool {
				return e.Kind == result.HostStarted && e.Time.After(since) && !e.Time.After(start.Time) && trigger.holds(e.step)
			}) {
				return true
			}
		}
	}
	return false
}

// handledBy returns the steps whose failure fires a step's onfail, also by failing one that needs them.
func (s *Scenario) handledBy(handler *Step) []*Step {
	steps := s.steps(handler.targets("onfail"))
	for i := 0; i < len(steps); i++ {
		steps = append(steps, s.steps(steps[i].targets("require", "watch", "onchanges"))...)
	}
	return steps
}

func (s *Scenario) steps(ids []string) []*Step {
	return slices.DeleteFunc(slices.Collect(allSteps(s.Steps...)), func(step *Step) bool { return !slices.Contains(ids, step.ID) })
}

func (s *Scenario) handlersOf(step *Step) []*Step {
	var handlers []*Step
	for other := range allSteps(s.Steps...) {
		if slices.Contains(s.handledBy(other), step) {
			handlers = append(handlers, other)
		}
	}
	return handlers
}

// ordered reports whether the operator gave such an order after a time, and no later than an event.
func (a *audit) ordered(since time.Time, until event, such func(Order) bool) bool {
	return slices.ContainsFunc(a.Runs[:until.run+1], func(run *Run) bool { return run.Started.After(since) && such(run.Order) })
}
