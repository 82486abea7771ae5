package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/check"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/notify"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// run does a job's work, and closes its journal. It returns early if ctx ends.
func (e *Engine) run(ctx context.Context, j *job.Job, files *journal.Job) *result.Report {
	j.SendWarningsTo(func(message string) {
		// The rest may quote a pillar file.
		j.WhenMaskable(func() { j.Emit(j.Secrets, result.Event{Kind: result.Warned, Text: result.FirstLine(message)}) })
	})
	j.OnRead(j.Record.SaveSource)
	if len(j.Options.Notify) > 0 {
		n := &notices{Hooks: notify.New(j.Options.Notify, e.warn), job: j}
		j.Notice = n.observe
		defer func() { n.end(e.Store.Status(j.JID)) }()
	}
	noCommit := describe(ctx, j)
	release := j.HoldWarnings()
	learnFirstSecrets(ctx, j)
	j.Emit(j.Secrets, result.Event{Kind: result.JobStarted, Job: new(j.Described)})
	release()
	if noCommit != nil {
		j.Emit(j.Secrets, result.Event{Kind: result.Noted, Text: noCommit.Error()})
	}

	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	done := make(chan result.Event, 1)
	go func() { done <- workUnderLocks(working, j) }()
	for stop := e.Stop; ; {
		select {
		case <-stop:
			stop = nil
			j.Stop(job.ErrInterrupted)
		case <-ctx.Done():
			j.Leave()
			abandon()
			j.Close()
			<-done
			_ = files.Close(false) // the report already says that the job did not finish
			return j.Report
		case finished := <-done:
			if cause := j.Stopped(); cause != nil {
				finished.Text, finished.Code = cause.Error(), cmp.Or(job.PauseCode(cause), finished.Code)
			}
			j.Emit(j.Secrets, finished)
			if err := errors.Join(retireIfStale(files, j.Stopped()), files.Close(j.Report.ExitStatus() == 0)); err != nil {
				e.warn("the journal is incomplete: " + err.Error())
			}
			return j.Report
		}
	}
}

// workUnderLocks is work, with the care of the locks that its rollouts take.
func workUnderLocks(ctx context.Context, j *job.Job) result.Event {
	stopRenewing := keepLocks(ctx, j)
	finished := work(ctx, j)
	stopRenewing()
	finished.Count = endLocks(ctx, j)
	return finished
}

// work does the job, and returns the event that ends it.
func work(ctx context.Context, j *job.Job) result.Event {
	finished := result.Event{Kind: result.JobFinished}
	if applyDecisions(j); job.PauseCode(j.Stopped()) != "" {
		return finished
	}
	if j.Request.Command == CommandRun {
		finished.Errors, finished.Code = runPlan(ctx, j)
		if _, refused := errors.AsType[*HandledError](j.Stopped()); refused || j.NeedsDecision.Load() {
			finished.Code = diag.Handled
		}
		return finished
	}
	if j.Request.Undo != nil {
		runUndo(ctx, j)
		return finished
	}
	if finished.Errors = check.PreflightCall(ctx, j); len(finished.Errors) > 0 {
		return finished
	}
	if j.Registry.Traits(j.Command.Function).RunsCommands {
		j.WarnOfSaltCall(j.Command.Args.Positional, value.Origin{})
	}
	_, err := fanout.Run(ctx, j, fanout.Request{
		Record: j.Record.Rollout(), JID: j.JID, Target: j.Request.Target, Timeout: j.Options.Timeout,
		Function: j.Command.Function, Args: j.Command.Args, Pillar: j.Command.Pillar, Test: j.Command.Test,
	})
	if err != nil {
		j.Stop(err)
	}
	return finished
}

// runPlan runs the job's plan. It returns why that did not compile.
func runPlan(ctx context.Context, j *job.Job) ([]string, diag.Code) {
	args, err := steps.PlanOf(j.Project)
	if err != nil {
		return []string{err.Error()}, diag.Other
	}
	if j.Limit != nil && len(fanout.Select(ctx, j, j.Limit).Hosts) == 0 {
		return []string{fmt.Sprintf("--limit '%s' matches no host; 'plan hosts' lists them", j.Options.Limit)}, diag.Other
	}
	s := session.Open(j, j.Controller, session.Terms{Tape: j.Record.Plan(), Secrets: j.Secrets})
	defer s.Close()
	ret, code := steps.RunPlan(ctx, s, args, check.Preflight)
	if len(ret.Errors) > 0 && s.Tape.Steps().HasCalls() {
		// As the plan's result, these would hide the steps that have run.
		j.Stop(errors.New(strings.Join(ret.Errors, "\n")))
		return nil, diag.Other
	}
	return ret.Errors, code
}

// describe fills in what the job says of itself. Its error is why that has no commit.
func describe(ctx context.Context, j *job.Job) (err error) {
	r := j.Request
	subject := []string{r.Target, r.Subject}
	switch {
	case r.Command == CommandRun:
		subject = []string{filepath.Base(r.Subject)}
	case r.Copy != nil:
		subject = r.Copy.Words(r.Target)
	case r.SLSWord() >= 0:
		subject = []string{r.Target, r.Words[r.SLSWord()]}
	}
	j.Described = result.Job{
		JID: j.JID, Command: r.Command, Subject: strings.TrimSpace(strings.Join(subject, " ")),
		User: j.User, Test: j.Command.Test, Batched: j.Command.Policy.Batch != nil, Resumed: j.Resumed, Reason: r.Options.Reason, Deadline: j.Deadline,
	}
	j.Described.GitRoots = j.GitRoots()
	if (r.Command != CommandExec && r.Copy == nil) || r.Options.Reason != "" { // a mere question must not wait for git
		j.Described.Commit, j.Described.Dirty, err = j.Commit(ctx)
	}
	return err
}
