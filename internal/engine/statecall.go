package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Call gives a state's result: from the tape if an earlier run got that far, or else by calling it.
func (r *stateRun) Call(ctx context.Context, call requisite.Call) requisite.Result {
	blank := r.blank(call)
	key, saved, stands := r.recorded(call, r.scope+digest(blank.Key(), string(call.Mode)))
	if stands {
		return r.replayed(saved[len(saved)-1], r.declarations[call.State].reloadGrains)
	}
	r.catchingUp = false
	r.announce(call, result.StateStarted, result.StepStarted, blank)
	r.markBaselines(ctx, call)

	unknownBefore := r.unknown
	r.unknown = nil
	done := r.callWithRetries(ctx, call, key, len(saved))
	record := savedCall{State: done.State, Calls: done.Calls, Excused: done.Excused}
	if r.unknown != nil {
		record.Unknown = r.unknown.Error()
	} else {
		r.unknown = unknownBefore
	}
	if r.lost == nil && ctx.Err() == nil && (record.Unknown == "" || !r.node.isController) {
		r.tape.Discard(key + "/")
		r.tape.Note(key, record)
	}
	if r.dialled.Swap(false) || r.node.isController {
		_ = r.job.flush(r.tape) // a failure stops the job
	}
	return done
}

func (r *stateRun) blank(call requisite.Call) result.State {
	state := r.Blank(call.State)
	if call.Mode == requisite.Listen {
		state.ID, state.Function = "listener_"+state.ID, "mod_watch"
	}
	return state
}

func (r *stateRun) callWithRetries(ctx context.Context, call requisite.Call, key string, generation int) requisite.Result {
	d := &r.declarations[call.State]
	started := time.Now()
	var earlier []string
	// A step's attempts are not played back: its hosts are where the last one left them.
	isStep, spentKey := r.States[call.State].Module == "salt", key+"#spent"
	spent, _ := replay.Last[int](r.tape, spentKey)
	for attempt := 1; ; attempt++ {
		if isStep && attempt > 1 {
			r.tape.Note(spentKey, spent+attempt-1)
			_ = r.job.flush(r.tape) // a failure stops every action
		}
		t := r.newTurn(r.view, key+"/"+strconv.Itoa(spent+attempt))
		t.scope += strconv.Itoa(generation) + "/"
		t.run, t.state, t.watched, t.stepPath = r, call.State, call.Watched, r.stepPath(call)
		doubts := r.doubts.Load()
		done := t.callState(ctx, call, d)
		if r.doubts.Load() > doubts || !t.retries(d, attempt, done.Verdict) || t.waitToRetry(ctx, d.retry, attempt) != nil {
			done.Comment = strings.Join(append(earlier, done.Comment), "\n")
			done.Started, done.Duration, done.Calls = started, time.Since(started), attempt
			return done
		}
		earlier = append(earlier, fmt.Sprintf("Attempt %d: Returned a result of \"%s\", with the following comment: \"%s\"",
			attempt, value.Str(done.Verdict.Value()), done.Comment))
	}
}

func (t *turn) retries(d *declaration, attempt int, verdict result.Verdict) bool {
	if d.retry == nil || d.invalid != nil || t.view.test || t.unknown != nil || t.down || t.run.Halted() {
		return false
	}
	return attempt < d.retry.Attempts && (verdict == result.True) != d.retry.Until
}

func (t *turn) waitToRetry(ctx context.Context, retry *retry, attempt int) error {
	t.emit(result.Event{Kind: result.Waiting, Text: fmt.Sprintf("attempt %d of %d", attempt+1, retry.Attempts)})
	ctx, cancel := t.interruptible(ctx)
	defer cancel()
	return t.pause(ctx, retry.Interval+rand.N(retry.Splay+1))
}

// interruptible lets the first interrupt end a wait of the plan's own. A host's run goes on to its end.
func (v *visit) interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if !v.node.isController {
		return ctx, func() { cancel(nil) }
	}
	detach := context.AfterFunc(v.job.admitting, func() { cancel(context.Cause(v.job.admitting)) })
	return ctx, func() { detach(); cancel(nil) }
}

// callState makes one attempt: guards, decision, action, check.
func (t *turn) callState(ctx context.Context, call requisite.Call, d *declaration) requisite.Result {
	done := requisite.Result{State: t.run.blank(call)}
	decide, invalid := d.Decide, d.invalid
	if call.Mode == requisite.Watch || call.Mode == requisite.Listen {
		if decide = d.OnWatch; decide == nil && invalid == nil {
			invalid = fmt.Errorf("%s.%s has no watch action, so it cannot listen", done.Module, t.run.States[call.State].Function)
		}
	}
	if invalid != nil {
		done.Verdict, done.Comment, done.Invalid = result.False, invalid.Error(), true
		return done
	}
	if call.Mode == requisite.Predict {
		testing := *t.view
		testing.test = true
		t.view = &testing
	}
	t.mayActLocally = true // a plan has no state that the operator did not allow
	if err := protect(func() error { return t.guardAndApply(ctx, d, decide, &done.State) }); err != nil {
		done.Verdict, done.Comment = result.False, strings.TrimSpace(done.Comment+"\n"+err.Error())
	}
	if t.stepResult != nil {
		done.Highstate, done.HighstateOf = t.stepResult.highstate, t.stepResult.highstateOf
		done.JID, done.Excused = t.stepResult.jid, t.stepResult.excused
	}
	if t.lost != nil || t.unknown != nil {
		done.Verdict = result.False // whatever the module made of the error
	}
	t.reload(ctx, d, &done.State)
	return done
}

type decider = func(context.Context, *modules.Call) (modules.Decision, error)

func (t *turn) guardAndApply(ctx context.Context, d *declaration, decide decider, state *result.State) error {
	skip, err := t.guardedOnce(ctx, d)
	if err != nil {
		return err
	}
	if skip != "" {
		state.Verdict, state.Comment, state.SkipWatch = result.True, skip, true
	} else if err := t.apply(ctx, decide, state); err != nil {
		return err
	}
	// Salt checks in a test run too, and so reports on a change that it has not made.
	if len(d.checkCmd) == 0 || state.Verdict == result.WouldChange {
		return nil
	}
	passed, err := t.checked(ctx, d.checkCmd)
	switch {
	case err != nil:
		return fmt.Errorf("check_cmd: %w", err)
	case passed:
		state.Verdict, state.Comment = result.True, "check_cmd determined the state succeeded"
	default:
		state.Verdict, state.Comment = result.False, "check_cmd determined the state failed"
	}
	return nil
}

func (t *turn) apply(ctx context.Context, decide decider, state *result.State) error {
	if t.node.isController && state.Module != "salt" && state.Module != "cmd" {
		var cancel context.CancelFunc
		ctx, cancel = t.interruptible(ctx)
		defer cancel()
	}
	decision, err := decide(ctx, t.call())
	outcome, predicted := decision.Outcome, decision.Act != nil && t.view.test
	if err == nil && decision.Act != nil && !predicted {
		t.mayAct = true
		outcome, err = decision.Act(ctx)
	}
	state.Comment, state.Changes, state.Warnings, state.Extra = outcome.Comment, outcome.Changes, outcome.Warnings, outcome.Extra
	state.SkipWatch = get(outcome.Extra, "skip_watch") == true
	switch {
	case outcome.Failed:
		state.Verdict = result.False
	case predicted || t.stepResult != nil && t.stepResult.predicts:
		state.Verdict = result.WouldChange
	default:
		state.Verdict = result.True
	}
	return err
}

func (t *turn) reload(ctx context.Context, d *declaration, state *result.State) {
	if d.reloadGrains {
		facts{t}.RefreshGrains()
	}
	if d.reloadPillar {
		t.view.pillar = nil
		if _, err := (facts{t}).Pillar(ctx); err != nil {
			state.Verdict, state.Comment = result.False, state.Comment+"\n"+err.Error()
		}
	}
}
