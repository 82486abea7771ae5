package staterun

import (
	"context"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/result"
)

// stateCall is a call that has no result which stands.
type stateCall struct {
	requisite.Call
	declared *Declaration
	saved    *record.Call
	redo     record.Redo
	onAct    func()
}

// Call gives a state's result: from the tape if one stands there, or else by calling it.
func (r *Run) Call(ctx context.Context, asked requisite.Call) requisite.Result {
	s := r.Session
	c := &stateCall{Call: asked, declared: &r.Declarations[asked.State]}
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
	r.announce(asked, result.StateStarted, result.StepStarted, r.blank(asked))

	before := s.Doubts()
	done := r.callWithRetries(ctx, c)
	// A step that fails while the job is stopping may have hosts or attempts left.
	if s.Fate().Lost != nil || ctx.Err() != nil || (done.Failed() && r.Halted()) {
		return done
	}
	doubts := s.Doubts().Since(before)
	saved := record.Result{State: done.State, Calls: done.Calls, Excused: done.Excused, Uncertain: doubts.Uncertain > 0, Unfinished: doubts.Unfinished > 0}
	if doubts.Actions > 0 {
		saved.Unknown = s.Fate().Unknown.Error()
	}
	r.settle(c, func() { c.saved.NoteResult(saved) })
	return done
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
func (r *Run) Skipped(c requisite.Call, instead result.State) requisite.Result {
	if r.plan == nil || r.plan.record(c).Result == nil {
		return requisite.Result{State: instead, Calls: 1}
	}
	earlier := r.resultOf(*r.plan.record(c).Result)
	if earlier.Failed() {
		// Its failure would keep the job from ever succeeding, though nothing calls for it any more.
		earlier.Verdict = instead.Verdict
		earlier.Comment = "It ran before the job was resumed, and failed: " + earlier.Comment + "\nIts requisites keep it from being tried again."
	}
	return earlier
}
