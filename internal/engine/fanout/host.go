package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// runHost runs the rollout's function on one host, and reports its return.
func (r *run) runHost(ctx context.Context, m member) rollout.Outcome {
	n, earlier := r.job.Node(m.id), r.beginTry(m)
	m.try.NoteEarlier(earlier)
	terms := session.Terms{
		JID: r.JID, Step: r.Step, Tape: m.try.Tape, Secrets: earlier.HideIn(r.inherited.Child()), Asked: time.Now(),
		From: r.from(), Timeout: r.Timeout, OnAct: r.OnAct,
		Lease: r.leases(), Queue: r.queues(), Access: r.access(), Undo: r.policy.Undo,
	}
	if r.lockAll != nil {
		terms.BeforeChange = func() error { _, err := r.lockAll(); return err }
	}
	endTurn := sync.OnceFunc(r.takeTurn(n, terms.Lease))
	defer endTurn()
	s := session.Open(r.job, n, terms)
	s.Emit(result.Event{Kind: result.HostStarted})
	// The earlier try's return must never be taken for this one's, and a resume must know which hosts count toward limits.
	if m.try.StartedOver || r.isLimited {
		r.job.SyncEvents()
	}
	if r.keeps() {
		s.BeginWatch(ctx)
	}
	own, inner := r.callFunction(ctx, s, earlier)
	// A host that is rebooting keeps its slot in a batch, even with wait_for_reboot: false.
	if (r.result.Batched || r.isLimited) && s.Fate().Lost == nil {
		if err := s.AwaitReboot(ctx); err != nil {
			_ = s.Lose(err)
		}
	}
	s.Reseal(ctx)
	own, undone, lockout := r.confirmOrUndo(ctx, s, own)
	earlier = earlier.Without(undone)
	if changed := own.Changed() || (r.states == nil && s.Fate().Acted); changed && !r.isTest() {
		s.LogJob(ctx)
	}
	s.ConfirmLock(ctx)
	verdict := s.Fate().Verdict(own.Status == result.Succeeded)
	if m.next != takeUp && s.Fate().Reached && verdict.Ending != record.EndedUnreached && r.OnAct != nil {
		r.OnAct() // its states have been tried, even if none acted
	}
	s.Close()
	if lockout != nil && lockout.Earlier && verdict.Ending == record.EndedFailed {
		endTurn()
		return r.runHost(ctx, r.afterRevert(m, s, lockout, earlier.With(carry.Try{States: own.States, Inner: inner, Hidden: s.Secrets.Own()}.Without(undone))))
	}
	ret := verdict.Apply(own)
	if r.states == nil && verdict.Status == result.Failed {
		ret = r.returnOf(m.id, modules.Return{}, errors.New(verdict.Cause)) // nothing was compiled
	}
	ret = earlier.Into(ret)
	ret.Acted = r.states == nil && s.Fate().Acted && s.Fate().Altered
	r.conclude(m.try, s, verdict.Ending, ret, earlier, carry.Try{States: own.States, Inner: inner}.Without(undone))
	m.try.Tape.Release()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Down[m.id] = verdict.KeepsSlot
	outcome := rollout.Outcome{Down: verdict.KeepsSlot}
	if lockout != nil {
		outcome.Stop = lockoutStop(m.id)
	}
	if ret.Status == result.NotStarted {
		r.result.Stopped = cmp.Or(r.result.Stopped, ret.Cause)
	} else if ret.Status != result.Succeeded {
		outcome.Failed, outcome.Unfit = r.counts(m.id), "has failed"
	}
	return outcome
}

// conclude records and announces the end of a try, in an order that is safe wherever it is cut.
func (r *run) conclude(try *record.Try, s *session.Session, ending record.Ending, ret result.Return, earlier *carry.Set, own carry.Try) {
	succeeded := ending == record.EndedSucceeded
	mayRunAgain := ending == record.EndedFailed || ending == record.EndedUnknown || (succeeded && (r.MayRepeat || earlier != nil))
	if mayRunAgain && !r.isTest() {
		own.Hidden = s.Secrets.Own()
		try.SaveChanges(earlier.With(own), succeeded)
	}
	// In a job's first process the event is record enough of a host that did nothing, so such a run writes no tape.
	didNothing := !try.Tape.Written() && (ending == record.EndedUnreached || (succeeded && !r.job.Resumed))
	switch {
	case didNothing:
		r.finish(s.Secrets, ret)
	case succeeded:
		if try.SaveEnding(ending); r.job.Resumed || mayRunAgain {
			r.job.Record.Sync() // the event alone would not say when it succeeded, or what it changed
		}
		r.finish(s.Secrets, ret)
	default:
		try.Tape.Save()
		r.finish(s.Secrets, ret)
		if ending != record.NotEnded {
			// A resume starts the host over, or leaves it alone, only once its return is safe.
			r.job.SyncEvents()
			try.SaveEnding(ending)
		}
	}
}

// takeTurn orders this job's own sessions on a host, which its lease does not keep apart.
func (r *run) takeTurn(n *job.Node, leases bool) (release func()) {
	switch {
	case r.from() != nil:
		n.NestedStep.Lock()
		// Waiting for the host's own run could deadlock, as that run may be waiting for this one.
		if leases && n.StateRun.TryLock() {
			return func() { n.StateRun.Unlock(); n.NestedStep.Unlock() }
		}
		return n.NestedStep.Unlock
	case leases:
		n.StateRun.Lock()
		return n.StateRun.Unlock
	}
	return func() {}
}

// callFunction returns what the function makes of this try, whatever became of the link.
func (r *run) callFunction(ctx context.Context, s *session.Session, earlier *carry.Set) (own result.Return, inner []carry.Inner) {
	id := s.Node.ID()
	if r.job.Command.Copy != nil {
		return r.copyFiles(ctx, s), nil
	}
	if r.invalid != nil {
		return result.FromValue(id, r.Function, r.invalid.Error(), result.RetcodeError), nil
	}
	if r.states == nil {
		r.learnSecrets(ctx, s)
	}
	host := s.Live(s.Tape.Function(), nil)
	host.Allow(session.Rights{Act: !r.Test})
	frame := &call.Frame{Session: s, Host: host, View: &call.View{Overrides: r.Pillar, Test: r.Test}}
	var ret modules.Return
	err := call.Protect(func() (err error) {
		if r.states != nil {
			own, inner = r.states.Run(ctx, frame, staterun.Options{Outermost: true, Earlier: earlier})
			return nil
		}
		if err := host.Scope().CheckVersion(r.Function, r.job.Registry.Traits(r.Function).Version); err != nil {
			return s.Lose(err)
		}
		host.Keeping(ctx, func() undo.Label { return undo.Label{Function: r.Function} }, func(ctx context.Context) {
			ret, err = frame.Module().Run(ctx, r.Function, r.Args)
		})
		if err = cmp.Or(host.Finish(), err); err == nil && ret.Retcode == 0 && r.Judge != "" {
			ret.Retcode = r.judge(ctx, frame, ret.Value)
		}
		return err
	})
	if r.states != nil && err == nil {
		return own, inner
	}
	if fate := s.Fate(); fate.Lost == nil && !fate.Acted {
		_ = s.Touch(ctx) // so that test.ping means something; the session keeps the error
	}
	return r.returnOf(id, ret, err), nil
}

// judge returns the retcode that a step's fail_function gives a value.
func (r *run) judge(ctx context.Context, f *call.Frame, returned value.Value) int {
	verdict, err := f.CallOnController(ctx, r.Judge, modules.Args{Positional: value.NewList(value.Clone(returned))})
	if err != nil {
		f.Host.Log(modules.Warning, fmt.Sprintf("it counts as failed, as the fail_function %s has failed: %v", r.Judge, err))
	}
	if err != nil || !value.Truth(verdict) {
		return result.RetcodeError
	}
	return 0
}

// returnOf puts a function's value or error into its envelope.
func (r *run) returnOf(id string, ret modules.Return, err error) result.Return {
	_, brokenPillar := errors.AsType[*call.PillarError](err)
	switch {
	case errors.Is(err, session.ErrOnlyTesting):
		ret = modules.Return{Value: fmt.Sprintf("Function %s would be executed", r.Function)}
	case brokenPillar:
		return call.Failure(id, r.Function, err)
	case err != nil:
		ret = modules.Return{Value: "ERROR: " + err.Error(), Retcode: result.RetcodeError}
	case r.FalseFails && ret.Value == false && ret.Retcode == 0:
		ret.Retcode = result.RetcodeError
	}
	return result.FromValue(id, r.Function, ret.Value, ret.Retcode)
}
