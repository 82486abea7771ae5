package sshexec

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Job is a command that runs at most once, and outlives the connection.
type Job struct {
	// ID names the job on its host. Running an ID again attaches to it, until it is forgotten.
	ID string
	Command
	// Timeout, rounded up to seconds, kills the job's process group. Zero is no limit.
	Timeout time.Duration
	// Then are run after the job has ended, in the same round trip. They must be safe to repeat.
	Then []Command
	// FirstSent is set if an earlier process may have sent the job, no earlier than
	// this. Boot is then the host's boot before that, if it was known.
	FirstSent time.Time
	Boot      Boot
	// Witness is then what [Host.Witness] returned at that time, or the last text that
	// OnWitness got. Without it, a job that the host has no trace of is seldom proved unstarted.
	Witness string
	// OnWitness, if set, gets a better Witness as soon as the host has accepted the job, on
	// the goroutine of RunJob. Once that is stored, no deletion can make the job run again.
	OnWitness func(witness string)
	// OnOutput, if set, gets the job's stdout and stderr as they come, about once a second.
	OnOutput func(text string)
	// OnStderr, if set beside OnOutput, gets the job's stderr in its place.
	OnStderr func(text string)
	// Group, if set, takes the place of Command.
	Group *Group
}

// A JobResult is the output of a job and of its Then commands.
type JobResult struct {
	Output
	Then []Output
	// Parts is set for a Group, also beside an [*UnknownOutcomeError].
	Parts Progress
}

// RunJob starts a job, or attaches to it, and waits until it ends. If the context
// ends first, the job goes on. Its files stay on the host until [Host.Forget].
// An [*UnknownOutcomeError] says that the job may have run but has no status.
func (h *Host) RunJob(ctx context.Context, job Job) (JobResult, error) {
	run, err := h.newJobRun(job)
	if err != nil {
		return JobResult{}, err
	}
	err = h.persist(ctx, func(l *link, o *outage) error { return run.follow(ctx, l, o) })
	if run.group != nil {
		run.result.Parts = run.group.progress
	}
	var unreachable *UnreachableError
	away := errors.As(err, &unreachable)
	cancelled := err != nil && ctx.Err() != nil
	h.mu.Lock()
	defer h.mu.Unlock()
	if !run.sent || (!away && !cancelled) {
		delete(h.uncollected, run.name)
		return run.result, err
	}
	h.uncollected[run.name] = true
	if away {
		err = &UnknownOutcomeError{StillAway: true, Err: fmt.Errorf("the command may still be running; %w", unreachable.Err)}
	}
	return run.result, err
}

func (p *peer) jobName(id string) string { return ".plan-job-" + digest(p.endpoint.Name, id) }

// markName does not start as our other files do, so that a pattern which deletes those spares it.
func (p *peer) markName(id string) string { return ".sshplan-started-" + digest(p.endpoint.Name, id) }
