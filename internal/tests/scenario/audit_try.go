package scenario

import (
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// checkTry checks one host's pass through one step.
func (a *audit) checkTry(t *try) {
	step := a.step(t.Step)
	a.checkCounts(t, step)
	a.checkRendering(t, step)
	for _, state := range step.States {
		a.checkRequired(t, step, state)
		a.checkHandler(t, step, state)
	}
	for _, e := range t.returns {
		switch ret := e.Return; {
		case isUnknownForGood(ret) && !a.suffered(t, e.Time):
			a.violate(UnknownHasCause, "%v is unknown, though nothing happened to the host: %s", t.Work, ret.Cause)
		case isRefusal(ret):
			a.checkRefusal(t, e)
		case ret.Answered():
			a.checkAnswer(t.until(e.Time), step, e)
		}
	}
}

// changesOf returns the entries in which a state, or its nested step, changed something.
func changesOf(state *State, entries []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
		if state.Kind == Reboot {
			return e.Name != ""
		}
		return e.Name != state.ID && !slices.ContainsFunc(state.States, func(inner *State) bool { return inner.ID == e.Name })
	})
}

// until returns the try as it was at a time. It can go on after its answer, if that was lost with the journal.
func (t *try) until(at time.Time) *try {
	then := *t
	then.entries = slices.DeleteFunc(slices.Clone(t.entries), func(e Entry) bool { return e.Start.After(at) })
	return &then
}

// inherited returns the entries of a try and of those whose changes it inherits.
func (t *try) inherited() []Entry {
	var entries []Entry
	for _, earlier := range t.earlier {
		entries = append(entries, earlier.entries...)
	}
	return append(entries, t.entries...)
}

func (a *audit) checkCounts(t *try, step *Step) {
	runs := map[string][]Entry{}
	for _, e := range t.entries {
		runs[e.Name] = append(runs[e.Name], e)
	}
	check := func(name string, most int) {
		if len(runs[name]) > most {
			a.violate(AtMostOnce, "%v: one try has %v, where %d may run", t.Work, runs[name], most)
		}
	}
	check("", 1)
	for _, state := range step.States {
		calls := 1
		if len(state.targets("watch", "listen")) > 0 {
			calls++ // for its watch action
		}
		if slices.ContainsFunc(step.States, func(s *State) bool { return slices.Contains(s.targets("prereq"), state.ID) }) {
			calls++ // for its prediction
		}
		guards := calls * state.attempts()
		check(state.ID+guardSuffix, guards+a.guardsAskedAgain(t, state))
		check(state.ID+checkSuffix, calls*state.attempts())
		for _, inner := range state.States {
			check(inner.ID, state.attempts())
		}
		if state.Stopped && len(state.targets("listen")) > 0 {
			check(state.ID, 2*state.attempts()) // it starts, and then restarts
			continue
		}
		check(state.ID, state.attempts())
		if own := runs[state.ID]; len(own) > 1 && !state.Checked && slices.ContainsFunc(own[:len(own)-1], Entry.succeeded) {
			a.violate(AtMostOnce, "%v: %s ran again after it had succeeded", t.Work, state.ID)
		}
	}
}

// guardsAskedAgain counts the runs of a state's guard that a crash parts from the run before.
// A group does not wait for the host's disk before a guard, so a crash can hide that it was asked.
func (a *audit) guardsAskedAgain(t *try, state *State) (n int) {
	runs := slices.DeleteFunc(slices.Clone(t.entries), func(e Entry) bool { return e.Name != state.ID+guardSuffix })
	for i := 1; i < len(runs); i++ {
		if slices.ContainsFunc(a.Losses, func(l Loss) bool {
			return l.Cause == Crash && l.Host == t.Host && !l.To.Before(runs[i-1].Start) && !l.From.After(runs[i].Start)
		}) {
			n++
		}
	}
	return n
}

// checkRendering leaves out the files of nested steps, which each attempt renders when it gets to them.
func (a *audit) checkRendering(t *try, step *Step) {
	var editions []int
	for _, e := range t.entries {
		isOfOwnFile := slices.ContainsFunc(step.States, func(s *State) bool {
			return s.Kind != NestedApply && s.Kind != File && strings.HasPrefix(e.Name+"_", s.ID+"_")
		})
		if isOfOwnFile && !slices.Contains(editions, e.Edition) {
			editions = append(editions, e.Edition)
		}
	}
	if len(editions) > 1 {
		a.violate(RenderingStays, "%v: one try ran commands of the editions %v", t.Work, editions)
	}
}

// checkRequired checks that a state ran only after the plain commands that it requires had succeeded.
func (a *audit) checkRequired(t *try, step *Step, state *State) {
	own := changesOf(state, t.entries)
	if len(own) == 0 || len(state.targets("listen")) > 0 { // as in Salt, a listener is called whatever it requires
		return
	}
	for _, r := range state.Requisites {
		for _, id := range r.Targets {
			needed := step.state(id)
			if r.Kind != "require" || needed.Kind != Command || needed.isConditional() || needed.Checked {
				continue
			}
			if !slices.ContainsFunc(changesOf(needed, t.entries), func(e Entry) bool { return e.succeeded() && !e.End.After(own[0].Start.Add(a.Slack)) }) {
				a.violate(RequisitesHold, "%v: %s ran before %s had succeeded", t.Work, state.ID, id)
			}
		}
	}
}

// checkHandler checks a command that watch, listen or onchanges fires: it runs only while a change
// waits for it, and no change waits once the host has succeeded.
func (a *audit) checkHandler(t *try, step *Step, handler *State) {
	triggers := handler.targets("watch", "listen", "onchanges")
	if len(triggers) == 0 || handler.Guard.Skips || handler.Checked || !slices.Contains([]StateKind{Command, Wait, Service}, handler.Kind) {
		return
	}
	all := t.inherited()
	// After a loss, the engine cannot know whether a command changed anything, or a handler succeeded.
	if slices.ContainsFunc(append(t.earlier, t), func(t *try) bool { return a.suffered(t, t.ended()) }) || a.wasEditedBetweenTries(t) {
		return
	}
	// As in Salt, the changes of a failed step are its hosts' returns, even if those are only errors. They fire a listener.
	listensToFailure := func(at time.Time) bool {
		return slices.ContainsFunc(handler.targets("listen"), func(id string) bool { return a.mayLackFile(step.state(id), at) })
	}
	// As in Salt, a package state that takes another along reports that one's change as its own.
	watchesPackage := slices.ContainsFunc(triggers, func(id string) bool { return step.state(id).Package })
	var waiting *Entry
	tookAlong := false
	for i, e := range all {
		switch {
		case slices.ContainsFunc(triggers, func(id string) bool { return len(changesOf(step.state(id), all[i:i+1])) > 0 }):
			waiting = &all[i]
		case e.Name != handler.ID:
			tookAlong = tookAlong || (watchesPackage && slices.ContainsFunc(step.States, func(s *State) bool { return s.Package && s.ID == e.Name }))
		case waiting == nil && !tookAlong && !handler.Stopped && !listensToFailure(e.Start):
			a.violate(HandlersFire, "%v: run %d of %s had no change to act on", t.Work, e.Number, e.Name)
		case e.succeeded():
			waiting, tookAlong = nil, false
		}
	}
	if answer := t.answer(); waiting != nil && answer != nil && answer.Return.Status == result.Succeeded {
		a.violate(HandlersFire, "%v succeeded, but %s never acted on the change of %v", t.Work, handler.ID, waiting)
	}
}

// mayLackFile reports whether a state is a nested step that may have failed by then, because its file was deleted.
func (a *audit) mayLackFile(state *State, at time.Time) bool {
	return state.Kind == NestedApply && !a.Edited.IsZero() && a.Edited.Before(at)
}

// wasEditedBetweenTries reports whether a try may have other states than those before it. An edit renames every command.
func (a *audit) wasEditedBetweenTries(t *try) bool {
	return t.reason != firstTry && !a.Edited.IsZero() && a.Edited.Before(t.ended())
}

// ended is the last time at which anything is known of the try.
func (t *try) ended() time.Time {
	end := t.began
	if n := len(t.entries); n > 0 {
		end = t.entries[n-1].last()
	}
	if n := len(t.returns); n > 0 && t.returns[n-1].Time.After(end) {
		end = t.returns[n-1].Time
	}
	return end
}

// checkRefusal checks that a refusal has a cause, and does not end a host in mid-work, which would then start over.
func (a *audit) checkRefusal(t *try, e event) {
	hadEnded := slices.ContainsFunc(t.returns, func(earlier event) bool {
		return earlier.Time.Before(e.Time) && (earlier.Return.Answered() || isUnknownForGood(earlier.Return))
	})
	if len(t.entries) > 0 && t.entries[0].Start.Before(e.Time) && !hadEnded {
		a.violate(NothingLost, "%v was in mid-work, and is reported as failed: %v", t.Work, e.Return.Errors)
	} else if !a.Runs[e.run].Disturbed {
		a.violate(FailureHappened, "%v failed without a fault: %v", t.Work, e.Return.Errors)
	}
}

func (a *audit) checkAnswer(t *try, step *Step, e event) {
	ret := e.Return
	hasCause := slices.ContainsFunc(t.entries, func(e Entry) bool { return e.Failed && !e.isGuard() })
	// A host that a loss kept from rebooting fails at its timeout.
	excused := slices.ContainsFunc(step.States, func(s *State) bool { return a.mayLackFile(s, e.Time) }) ||
		(step.rebooter() != nil && step.rebooter().Kind == RebootCommand && a.suffered(t, e.Time))
	if hasFailed(ret) && !hasCause && !excused && !t.timedOutInReboot(e) {
		a.violate(FailureHappened, "%v failed, though no command did: %.400s", t.Work, value.Str(ret.Value()))
	}
	if step.Kind != Apply {
		a.checkResult(t, step.States[0], e, hasFailed(ret), value.Str(ret.Data))
		return
	}
	for _, state := range step.States {
		reported := resultOf(state, ret)
		ran := len(changesOf(state, t.entries)) > 0
		// An aggregated package is among the changes of the state that took it along.
		cameEarly := state.Package && slices.ContainsFunc(ret.States, func(r result.State) bool { return r.ID != state.ID && r.Changes.Has(state.ID) })
		switch changed := reported != nil && reported.Changed(); {
		case reported == nil && ret.Status == result.Succeeded:
			a.violate(AllReported, "%v succeeded without a result of %s", t.Work, state.ID)
		case cameEarly, state == step.rebooter() && t.timedOutInReboot(e):
		case ran && (!changed || reported.NotRun):
			a.violate(NothingLost, "%v: %s changed the host, and its result does not say so", t.Work, state.ID)
		case !changed && a.knewOfChange(t, state):
			a.violate(ChangesStay, "%v: what %s changed in an earlier try is not in the results", t.Work, state.ID)
		case reported != nil && (ran || !reported.Failed()):
			stdout, _ := reported.Changes.Get("stdout")
			a.checkResult(t, state, e, reported.Failed(), value.Str(stdout))
		}
	}
}

// timedOutInReboot reports whether a host failed because its reboot, which had begun, took too long.
func (t *try) timedOutInReboot(answer event) bool {
	return slices.ContainsFunc(t.entries, func(e Entry) bool { return e.Name == "" && (e.End.IsZero() || e.End.After(answer.Time)) }) &&
		strings.Contains(value.Str(answer.Return.Value()), "did not finish a reboot within")
}

// resultOf returns the result of a state's listener if that changed something, or else its own.
// Results under names from before an edit come after the others.
func resultOf(state *State, ret *result.Return) *result.State {
	i := slices.IndexFunc(ret.States, func(r result.State) bool { return r.ID == "listener_"+state.ID && r.Changed() })
	if i < 0 {
		i = slices.IndexFunc(ret.States, func(r result.State) bool { return r.ID == state.ID })
	}
	if i < 0 {
		return nil
	}
	return &ret.States[i]
}

// knewOfChange reports whether a state changed something in an earlier try whose outcome is known.
func (a *audit) knewOfChange(t *try, state *State) bool {
	return (state.Kind == File || !a.wasEditedBetweenTries(t)) && slices.ContainsFunc(t.earlier, func(earlier *try) bool {
		if answer := earlier.answer(); answer != nil && state.Kind != File && earlier.timedOutInReboot(*answer) {
			return false
		}
		return earlier.announced(isUnknownForGood) == nil && len(changesOf(state, earlier.entries)) > 0
	})
}

// checkResult holds one state's result against its command's last run.
func (a *audit) checkResult(t *try, state *State, e event, failed bool, stdout string) {
	for _, inner := range state.States {
		inner := *inner
		inner.Conditions = state.Conditions
		if !failed {
			a.checkResult(t, &inner, e, false, "")
		}
	}
	// A step that runs anew and loses its record is played back, so its last run may be in the try before.
	entries := t.entries
	if state.Kind == File || t.reason.isOfWholeStep() {
		entries = nil
		for _, each := range a.triesOf(e.step, t.Host) {
			entries = append(entries, each.entries...)
		}
	}
	runs := slices.DeleteFunc(changesOf(state, entries), func(run Entry) bool { return run.Start.After(e.Time) })
	mayBeCrash := (state.Kind == Reboot || state.Kind == RebootCommand) && a.suffered(t, e.Time) // any new boot is a success
	switch {
	case len(state.States) > 0 || mayBeCrash:
	case len(runs) == 0:
		if !failed && !state.isConditional() && !state.IfRequired && state.Kind != Wait && state.Kind != Service {
			a.violate(SuccessHappened, "%v: %s is reported as done, and never ran", t.Work, state.ID)
		}
	case len(changesOf(state, t.entries)) == 0 || state.Kind == File || state.Kind == RebootCommand:
	case state.Kind == Reboot:
		if !failed && !state.NoWait && runs[len(runs)-1].last().After(e.Time) {
			a.violate(SuccessHappened, "%v: the reboot is reported as done before the host was back", t.Work)
		}
	default:
		a.checkCommand(t, state, runs[len(runs)-1], failed, stdout)
	}
}

func (a *audit) checkCommand(t *try, state *State, last Entry, failed bool, stdout string) {
	switch {
	case !failed && !last.succeeded():
		a.violate(SuccessHappened, "%v: a success is reported of %v", t.Work, last)
	case failed && last.succeeded() && !state.Checked:
		a.violate(FailureHappened, "%v: a failure is reported of %v", t.Work, last)
	case last.Owner == "" && stdout != last.Output(last.Host, last.Number):
		a.violate(NothingLost, "%v: run %d of %s was the last, and the result has %q", t.Work, last.Number, last.Name, stdout)
	}
}
