package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/watchdog"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

func (h *Live) Act(ctx context.Context, action modules.Action) (modules.Output, error) {
	if err := h.permit(action.Harmless); err != nil {
		return modules.Output{}, err
	}
	if err := h.keepFor(ctx, action); err != nil {
		return modules.Output{}, err
	}
	out, err := h.perform(ctx, action)
	if unknown, is := errors.AsType[*UnknownError](err); is {
		h.session.NoteUnknown(unknown)
	}
	return out, err
}

func (h *Live) permit(harmless bool) error {
	h.requests++
	switch {
	case !h.rights.Act && !harmless:
		return ErrOnlyTesting
	case h.session.Node.IsController && !h.rights.Local:
		return errNotLocal
	}
	return h.session.fate.Lost
}

// perform gives an action's result: from a group that has run it, from the tape, or else from the host.
func (h *Live) perform(ctx context.Context, action modules.Action) (modules.Output, error) {
	saved, err := h.scope.Action(action.Name, action.Harmless && action.Repeatable)
	if err != nil {
		return modules.Output{}, h.session.Lose(err)
	}
	h.session.fate.Altered = h.session.fate.Altered || !action.Harmless
	out, done, err := h.performGrouped(ctx, saved, action)
	if h.hasActed = true; done {
		return out, err
	}
	h.session.outdate(action.Effect)
	return h.goOnWith(ctx, saved, action)
}

// goOnWith takes an action from where its record stands to its result.
func (h *Live) goOnWith(ctx context.Context, saved *record.Action, action modules.Action) (_ modules.Output, err error) {
	s := h.session
	switch {
	case saved.Output != nil:
		s.fate.Acted = true
		return *saved.Output, nil
	case s.Node.IsController && s.Job.Resume.RerunUnknown:
		saved.Sent = nil // it died with the earlier process, so there is nothing to attach
	case saved.Unknown != "":
		s.fate.Acted = true
		return modules.Output{}, UnknownFrom(saved.Unknown)
	}
	then := action.Then
	// A quick turn is one of many, and the next would outdate the answers.
	if h.prefetch != nil && !action.Harmless && !python.IsQuick(action) && (!h.rights.Guard || s.Grouping()) {
		then = slices.Concat(h.prefetch.After(ctx, 1), then)
	}
	next := probes.Merge(then)
	var done sshexec.JobResult
	if action.Repeatable && action.Timeout == 0 {
		done, err = s.runRepeatable(ctx, action, next)
	} else {
		done, err = s.runDurable(ctx, saved, action, next)
	}
	at := s.Node.MayHaveChanged()
	if err != nil {
		return modules.Output{}, err
	}
	out := moduleOutput(done.Output)
	saved.NoteOutput(out)
	s.restartCache(at, next, done.Then)
	return out, nil
}

// beforeNewAction heeds locks, and tells the step that it is trying something. A host that has yet to answer may turn out to be away.
func (s *Session) beforeNewAction(ctx context.Context, harmless bool) error {
	if !harmless {
		if err := s.mayChange(ctx); err != nil {
			return err
		}
		if err := s.armWatchdog(ctx); err != nil {
			return err
		}
	}
	if s.OnAct == nil {
		return nil
	}
	if s.Job.Resumed {
		if err := s.Touch(ctx); err != nil {
			return err
		}
	}
	s.OnAct()
	return nil
}

func (s *Session) runRepeatable(ctx context.Context, action modules.Action, next probes.Request) (done sshexec.JobResult, err error) {
	// What the state saw must be on record first: a resumed run would find the change made, and report none.
	if !action.Harmless {
		if err := s.beforeNewAction(ctx, false); err != nil {
			return done, err
		}
		if err := s.commitAnswers(); err != nil {
			return done, err
		}
	}
	err = s.send(ctx, func() error {
		outputs, err := s.link.Run(ctx, append([]sshexec.Command{{Script: action.Script, Stdin: action.Stdin}}, commands(next)...)...)
		if err == nil {
			done = sshexec.JobResult{Output: outputs[0], Then: outputs[1:]}
		}
		return err
	})
	s.fate.Acted = s.fate.Acted || !action.Harmless // it may have run even if no answer came
	return done, err
}

func (s *Session) runDurable(ctx context.Context, saved *record.Action, action modules.Action, next probes.Request) (done sshexec.JobResult, err error) {
	isNew := saved.Sent == nil
	if isNew {
		if err := s.beforeNewAction(ctx, action.Harmless); err != nil {
			return done, err
		}
	}
	request := sshexec.Job{Command: sshexec.Command{Script: action.Script, Stdin: action.Stdin}, Timeout: action.Timeout, Then: commands(next)}
	stdout, stderr := outputStream{session: s, shown: action.Shown}, outputStream{session: s}
	if s.Job.WatchOutput && !action.Quiet {
		request.OnOutput, request.OnStderr = stdout.write, stderr.write
	}
	switch done, err = s.sendJob(ctx, saved, request); {
	case err == nil:
		stdout.flush()
		stderr.flush()
		s.collected = append(s.collected, saved.ID)
	case isA[*sshexec.UnknownOutcomeError](err) || (!isNew && IsAway(err)):
		err = s.outcomeUnknown(saved, err, action.Recovery)
	default:
		return done, err
	}
	s.fate.Acted = true
	return done, err
}

// sendJob starts a job, or attaches the one that an earlier process sent.
func (s *Session) sendJob(ctx context.Context, saved *record.Action, request sshexec.Job) (done sshexec.JobResult, err error) {
	var sending record.Sending
	isNew := saved.Sent == nil
	if request.ID = saved.ID; !isNew {
		sending = *saved.Sent
		request.FirstSent, request.Boot, request.Witness = sending.At, sending.Boot, sending.Witness
	}
	request.OnWitness = func(witness string) {
		sending.Witness = witness
		saved.NoteSending(sending)
		s.Tape.Save()
	}
	err = s.send(ctx, func() error {
		if isNew {
			sending = record.Sending{At: time.Now(), Boot: s.link.LastBoot(), Witness: s.link.Witness()}
			saved.NoteSending(sending)
		}
		if err := s.Commit(); err != nil {
			return err
		}
		done, err = s.runJob(ctx, request)
		if isNew && (isA[*sshexec.UnreachableError](err) || isA[*sshexec.LeaseError](err)) {
			saved.NoteNotSent()
			s.Tape.Save()
		} else if errors.Is(err, watchdog.ErrRefused) {
			saved.NoteNotSent()
			s.collected = append(s.collected, saved.ID)
		}
		return err
	})
	return done, err
}

func (s *Session) stillAway(why error) *UnknownError {
	return &UnknownError{fmt.Sprintf("%v. 'plan resume %s' collects the result.", why, s.Job.JID)}
}

// causeOf returns why a job has no result.
func causeOf(err error) error {
	if unknown, is := errors.AsType[*sshexec.UnknownOutcomeError](err); is {
		return unknown.Err
	}
	return err
}

func unknownForGood(why error, recovery string) *UnknownError {
	err := &UnknownError{fmt.Sprintf("%v. Check the host; the action is not repeated unless you pass --rerun-unknown to 'plan resume'.", why)}
	if recovery != "" {
		err.Why += "\n" + recovery
	}
	return err
}

// outcomeUnknown words a job's missing result, and records it if it will never come.
func (s *Session) outcomeUnknown(saved *record.Action, cause error, recovery string) error {
	if IsAway(cause) {
		return s.stillAway(causeOf(cause))
	}
	err := unknownForGood(causeOf(cause), recovery)
	saved.NoteUnknown(err.Error())
	s.collected = append(s.collected, saved.ID)
	if unknown, is := errors.AsType[*sshexec.UnknownOutcomeError](cause); is && unknown.NewBoot {
		s.Node.ForgetGrains()
	}
	return err
}
