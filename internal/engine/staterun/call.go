package staterun

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// stateCall is a call that has no result which stands.
type stateCall struct {
	requisite.Call
	declared *Declaration
	saved    *record.Call
	redo     record.Redo
	onAct    func()
	// inner is what the state runs that the call starts have changed, in this try and those before.
	inner *carry.Set
}

// Call gives a state's result: from the tape if one stands there, or else by calling it.
func (r *Run) Call(ctx context.Context, asked requisite.Call) requisite.Result {
	s := r.Session
	c := &stateCall{Call: asked, declared: &r.Declarations[asked.State]}
	leader := r.lead(c)
	if r.plan != nil {
		if !r.plan.enter(c) {
			return r.replayed(c)
		}
		r.measureBefore(ctx, asked)
	} else if c.saved = r.scope.Call(r.callKey(asked)); c.saved.Result != nil {
		return r.replayed(c) // a host's results stand until the whole host starts over
	} else {
		c.redo, c.onAct = record.Redo{KeepFailures: true}, s.OnAct
	}
	if c.inner = r.options.Earlier.Inside(new(r.blank(asked))); len(c.saved.Retries) > 0 {
		c.inner = c.saved.Retries[len(c.saved.Retries)-1].Inner
	}
	r.announce(asked, result.StateStarted, result.StepStarted, r.blank(asked))

	before := s.Doubts()
	done := r.callWithRetries(ctx, c)
	done.Early = leader.early()
	// A step that fails while the job is stopping may have hosts or attempts left.
	if s.Fate().Lost != nil || ctx.Err() != nil || (done.Failed() && r.Halted()) {
		return done
	}
	leader.warnOfFailure(s, &done.State)
	doubts := s.Doubts().Since(before)
	saved := record.Result{State: done.State, Calls: done.Calls, Excused: done.Excused, Uncertain: doubts.Uncertain > 0, Unfinished: doubts.Unfinished > 0}
	if saved.Inner = c.inner; r.plan != nil {
		saved.Changes = changesDigest(&done.State)
	}
	r.noteInner(c, c.inner)
	if doubts.Actions > 0 {
		saved.Unknown = s.Fate().Unknown.Error()
	}
	r.settle(c, func() { c.saved.NoteResult(saved) })
	return done
}

func (r *Run) noteInner(c *stateCall, inner *carry.Set) {
	if inner != nil {
		r.inner = append(r.inner, carry.Inner{Of: r.blank(c.Call), Set: inner})
	}
}

// changesDigest differs between two results of a step if the later one has changes that the earlier lacks.
func changesDigest(state *result.State) string {
	changed := value.NewList(cmp.Or(state.Changes, value.NewMap()))
	for i := range state.Highstate {
		for _, inner := range state.Highstate[i].States {
			if inner.Changed() {
				changed.Append(value.NewList(state.Highstate[i].Host, inner.Key(), inner.ChangesValue()))
			}
		}
	}
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(value.Repr(changed))))
}

// settle notes the end of an attempt, as safely as its kind needs. That of an
// ordinary state is written with the next action, and until then can be worked out again.
func (r *Run) settle(c *stateCall, note func()) {
	s := r.Session
	if c.declared.Step != nil {
		s.Job.SyncEvents() // the hosts' returns are only there
	}
	note()
	if s.TakeDialled() {
		_ = s.Commit() // a failure ends the run
	} else if r.plan != nil {
		s.Tape.Save()
	}
}

func (r *Run) replayed(c *stateCall) requisite.Result {
	s, saved := r.Session, *c.saved.Result
	r.noteInner(c, saved.Inner)
	if saved.Unknown != "" {
		s.NoteUnknown(session.UnknownFrom(saved.Unknown))
	}
	if saved.Uncertain {
		doubts := session.Doubts{Uncertain: 1}
		if saved.Unfinished {
			doubts.Unfinished = 1
		}
		s.AddDoubts(doubts)
	}
	if saved.State.Changed() || c.declared.reloadGrains {
		s.Node.ForgetGrains() // they may be from the tape, and so from before this state's reboot
	}
	if c.declared.reloadPillar {
		r.View.ReloadPillar()
	}
	return r.resultOf(saved)
}

func (r *Run) resultOf(saved record.Result) requisite.Result {
	if jid := saved.State.HighstateOf; jid != "" {
		saved.State.Highstate = result.Highstate(r.Session.Job.Report.Returns(jid))
	}
	return requisite.Result{State: saved.State, Calls: saved.Calls, Excused: saved.Excused}
}

// Skipped keeps the results from saying that a step did not run, if an earlier process ran it.
func (r *Run) Skipped(c requisite.Call, instead result.State) result.State {
	if r.plan == nil {
		return instead
	}
	if r.plan.record(c).Result == nil {
		// A nested plan that runs once more, as a handler or for a retry, has a new tape. Only the events know of its last run.
		const ranEarlier = "It ran earlier in this job. Its requisites keep it from running again."
		shown, _ := r.Session.Job.Report.Step(r.stepPath(c))
		if instead.NotRun && (shown.Changed() || shown.JID != "" || shown.Comment == ranEarlier) {
			instead.NotRun, instead.Skipped, instead.Comment, instead.Why = false, false, ranEarlier, shown.Why
		}
		return instead
	}
	earlier := r.resultOf(*r.plan.record(c).Result).State
	if earlier.Failed() {
		// Its failure would keep the job from ever succeeding, though nothing calls for it any more.
		earlier.Verdict = instead.Verdict
		earlier.Comment = "It ran before the job was resumed, and failed: " + earlier.Comment + "\nIts requisites keep it from being tried again."
	} else {
		earlier.Comment = strings.TrimSpace(earlier.Comment + "\nThat was before the job was resumed. It did not run again.")
	}
	return earlier
}
