package staterun

import (
	"context"
	"errors"
	"fmt"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
)

// attempt is one try at a state: its guards, its decision, its action and its check.
type attempt struct {
	*stateCall
	record  *record.Attempt
	host    *session.Live
	frame   *call.Frame
	path    string
	handler bool
	state   result.State
	// step is what a step has returned.
	step StepResult
}

func (r *Run) newAttempt(c *stateCall) *attempt {
	a := &attempt{stateCall: c, record: c.saved.Attempt(), path: r.stepPath(c.Call), state: r.blank(c.Call)}
	a.handler = c.declared.Step != nil && (r.Session.InHandler || r.FollowsFailure(c.State))
	a.host = r.Session.Live(a.record.Scope, prefetcher{r.lookAhead, c.Call})
	a.host.Allow(session.Rights{Dial: true, Local: true}) // a plan has no state that the operator did not allow
	a.frame = r.Frame(c.State, a.host)
	a.frame.State.Watched, a.frame.State.Inner, a.frame.State.AfterPending = c.Watched, c.inner, c.AfterPending
	if c.Mode == requisite.Predict {
		a.frame.View = new(*r.View)
		a.frame.View.Test = true
	}
	return a
}

func (a *attempt) run(ctx context.Context) requisite.Result {
	s, state := a.frame.Session, &a.state
	if err := a.invalid(); err != nil {
		state.Verdict, state.Comment, state.Invalid = result.False, err.Error(), true
		return requisite.Result{State: *state}
	}
	before := s.Doubts()
	ctx = undo.With(ctx, nil) // that of a state which has started this run is not for this one
	if err := call.Protect(func() error { return a.guardAndApply(ctx) }); err != nil {
		a.fail(err)
	}
	// A step's guards are not played back once it has begun.
	if a.declared.Step == nil {
		if err := a.host.Finish(); err != nil {
			a.fail(err)
		}
	}
	// A module may have passed over the error.
	if lost := s.Fate().Lost; lost != nil && !state.Failed() {
		a.fail(lost)
	} else if s.Doubts().Actions > before.Actions && !state.Failed() {
		a.fail(s.Fate().Unknown)
	}
	a.reload(ctx)
	return requisite.Result{State: *state, Excused: a.step.Excused}
}

// fail keeps the comment so far only if it was a failure's too.
func (a *attempt) fail(err error) {
	comment := err.Error()
	if a.state.Failed() && a.state.Comment != "" {
		comment = a.state.Comment + "\n" + comment
	}
	a.state.Verdict, a.state.Comment = result.False, comment
}

func (a *attempt) isWatchAction() bool {
	return a.Mode == requisite.Watch || a.Mode == requisite.Listen
}

func (a *attempt) invalid() error {
	switch d := a.declared; {
	case d.Invalid != nil:
		return d.Invalid
	case a.isWatchAction() && d.Bound.OnWatch == nil:
		return fmt.Errorf("%s has no watch action, so it cannot listen", d.Name)
	}
	return nil
}

func (a *attempt) guardAndApply(ctx context.Context) error {
	d, state := a.declared, &a.state
	if err := a.record.CheckVersion(d.Name, d.Traits.Version); err != nil {
		return a.frame.Session.Lose(err)
	}
	skip, err := a.guardedOnce(ctx)
	switch {
	case err != nil:
	case skip != nil:
		state.Verdict, state.Comment, state.SkipWatch = result.True, skip.comment, true
		// Salt never prints a guard, so people put passwords from pillar in one without declaring them.
		pillar, secrets := a.frame.Session.Secrets.Maskers()
		state.Skipped, state.Why = true, "skipped by "+pillar.Apply(secrets.Apply(skip.by))
	case d.Step != nil:
		err = a.applyStep(ctx)
	default:
		err = a.applyState(ctx)
	}
	// Salt checks in a test run too, and so reports on a change that it has not made.
	if err != nil || len(d.checkCmd) == 0 || state.Verdict == result.WouldChange || a.step.Paused != nil {
		return err
	}
	if d.Step != nil && d.Guarded() {
		a.host.Within(a.record.AfterStep(), func() { err = a.check(ctx) })
		return err
	}
	return a.check(ctx)
}

func (a *attempt) check(ctx context.Context) error {
	passed, err := checked(ctx, a.frame, a.declared.checkCmd)
	switch {
	case err != nil:
		return fmt.Errorf("check_cmd: %w", err)
	case passed:
		a.state.Verdict, a.state.Comment = result.True, "check_cmd determined the state succeeded"
	default:
		a.state.Verdict, a.state.Comment = result.False, "check_cmd determined the state failed"
	}
	return nil
}

func (a *attempt) applyState(ctx context.Context) error {
	if !a.declared.Traits.RunsCommands {
		var cancel context.CancelFunc
		ctx, cancel = a.frame.Session.Interruptible(ctx)
		defer cancel()
	}
	decide := a.declared.Bound.Decide
	if a.isWatchAction() {
		decide = a.declared.Bound.OnWatch
	}
	decision, err := decide(ctx, a.frame.Module())
	if err == nil && !a.isWatchAction() {
		a.declared.WarnOfUnreadVariables(a.frame)
	}
	outcome, predicted := decision.Outcome, decision.Act != nil && a.frame.View.Test
	if err == nil && decision.Act != nil && !predicted {
		a.host.Allow(session.Rights{Act: true, Own: true, Local: true})
		a.host.Keeping(ctx, a.undoLabel, func(ctx context.Context) { outcome, err = decision.Do(ctx) })
		a.state.Acted = true
	} else if err == nil && predicted && a.Mode != requisite.Predict {
		outcome, err = a.withUndoWarnings(ctx, decision)
	}
	if _, notReady := errors.AsType[*modules.NotReadyError](err); notReady && a.frame.View.Test && a.AfterPending {
		outcome, predicted, err = untold(err), true, nil
	}
	if errors.Is(err, python.ErrPending) {
		predicted, err = true, nil
	}
	if a.take(outcome, predicted); predicted {
		a.state.NewFiles = a.frame.State.NewFiles
	}
	if err == nil {
		return nil
	}
	a.state.Comment = "" // it may have been written for success
	if _, ranAndFailed := errors.AsType[*modules.FailedError](err); !ranAndFailed {
		return err
	}
	a.fail(err)
	return nil
}

// untold is the prediction of a state that lacks what a pending state may bring.
func untold(lacks error) modules.Outcome {
	return modules.Outcome{Comment: "The changes cannot be told until the states that it requires have run: " + lacks.Error()}
}

func (a *attempt) applyStep(ctx context.Context) (err error) {
	s := a.frame.Session
	// A resumed run must come back to this step, and find what led to it.
	s.Tape.Save()
	s.Node.MayHaveChanged()
	a.step, err = a.declared.Step.Run(ctx, &StepCall{
		Frame: a.frame, Index: a.State, Path: a.path, Record: a.record, Redo: a.redo, MayRepeat: a.declared.retry != nil, OnAct: a.onAct,
		Handler: a.handler,
	})
	if a.take(a.step.Outcome, a.step.Predicted); a.step.Failed {
		a.state.Verdict = result.False
	}
	a.state.Acted = a.declared.Step.Kind() != AppliesStates && !a.frame.View.Test
	a.state.JID, a.state.Highstate, a.state.HighstateOf = a.step.JID, a.step.Highstate, a.step.HighstateOf
	return err
}

func (a *attempt) take(outcome modules.Outcome, predicted bool) {
	state := &a.state
	state.Comment, state.Changes, state.Warnings, state.Extra = outcome.Comment, outcome.Changes, outcome.Warnings, outcome.Extra
	state.SkipWatch = get(outcome.Extra, "skip_watch") == true
	switch {
	case outcome.Failed: //nolint:staticcheck // users' own modules may set it
		state.Verdict = result.False
	case predicted:
		state.Verdict = result.WouldChange
	default:
		state.Verdict = result.True
	}
}

func (a *attempt) reload(ctx context.Context) {
	if a.declared.reloadGrains {
		a.frame.Facts().RefreshGrains()
	}
	if a.declared.reloadPillar {
		a.frame.View.ReloadPillar()
		if _, err := a.frame.Facts().Pillar(ctx); err != nil {
			a.fail(err)
		}
	}
}
