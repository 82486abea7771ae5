package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sshplan/sshplan/sshexec"
)

// jobRun follows one job across connections.
type jobRun struct {
	*link
	sshexec.Job
	result sshexec.JobResult
}

func (l *link) RunJob(ctx context.Context, job sshexec.Job) (sshexec.JobResult, error) {
	defer l.lock()()
	if job.FirstSent.IsZero() {
		l.pool.checkMayStart(job.Script)
		if job.Group != nil {
			l.pool.checkMayStart(job.Group.Parts[0].Script)
		}
	}
	r := &jobRun{link: l, Job: job}
	r.result.Parts.Running = -1
	err := l.persist(ctx, func() error { return r.pursue(ctx) })
	if away, isAway := errors.AsType[*sshexec.UnreachableError](err); isAway && !r.FirstSent.IsZero() {
		l.leftJobRunning = true
		return r.result, &sshexec.UnknownOutcomeError{StillAway: true, Err: fmt.Errorf("the command may still be running; %w", away.Err)}
	}
	l.leftJobRunning = false
	return r.result, err
}

func (r *jobRun) pursue(ctx context.Context) error {
	h := r.host
	if !r.FirstSent.IsZero() {
		isMissing := false
		if err := r.exchange(ctx, request{serve: func() { isMissing = h.jobs[r.ID] == nil }}); err != nil {
			return err
		}
		if !isMissing {
			return r.await(ctx)
		}
		if isNewBoot := r.isNewBoot(); isNewBoot || h.marks[r.ID] || r.Job.Witness != r.witness() {
			return &sshexec.UnknownOutcomeError{NewBoot: isNewBoot, Err: errGone}
		}
	}
	if err := r.exchange(ctx, request{needsLease: true, sent: r.noteSent, serve: r.start}); err != nil {
		return err
	}
	if r.Job.Witness = "accepted"; r.OnWitness != nil {
		r.pool.world.unlocked(func() { r.OnWitness(r.Job.Witness) })
	}
	return r.await(ctx)
}

func (r *jobRun) isNewBoot() bool {
	if r.Job.Boot == "" {
		return r.host.upAt.After(r.FirstSent)
	}
	return r.Job.Boot != r.host.boot()
}

func (r *jobRun) noteSent() {
	if r.reached = true; r.FirstSent.IsZero() {
		r.FirstSent, r.Job.Boot, r.Job.Witness = time.Now(), r.host.boot(), r.witness()
	}
}

func (r *jobRun) start() {
	if r.host.jobs[r.ID] == nil {
		j := &job{lease: r.use.Lease}
		r.host.jobs[r.ID], r.host.marks[r.ID] = j, true
		if r.Group != nil {
			r.startGroup(j)
		} else {
			j.output, j.endsAt = r.host.execute(r.Script)
		}
	}
}

func (r *jobRun) await(ctx context.Context) error {
	if r.Group != nil {
		return r.awaitGroup(ctx)
	}
	h, connection := r.host, r.cuts
	if j := h.jobs[r.ID]; j != nil && j.endsAt.After(time.Now()) {
		r.pool.world.reach(r.pool.process, h.name, midJob)
		if err := r.sleep(ctx, time.Until(j.endsAt)); err != nil {
			return err
		}
		if err := r.travel(ctx, connection); err != nil {
			return err
		}
	}
	switch j := h.jobs[r.ID]; {
	case j == nil:
		return &sshexec.UnknownOutcomeError{Err: errGone}
	case j.lost != nil:
		return j.lost
	default:
		r.result = sshexec.JobResult{Output: j.output, Then: h.run(r.Then)}
		return nil
	}
}

// Reboot takes a lost link for success, after one brief look for the old boot.
func (l *link) Reboot(ctx context.Context, r sshexec.Reboot) (sshexec.Output, error) {
	defer l.lock()()
	err := l.persist(ctx, func() error {
		l.unconfirmed = &r
		err := l.confirmReboot(ctx)
		if errors.Is(err, errLinkLost) && l.reach(ctx, time.Now().Add(2*time.Second)) == nil {
			err = l.confirmReboot(ctx)
		}
		if errors.Is(err, errLinkLost) {
			return l.stopped(ctx)
		}
		l.unconfirmed = nil
		return err
	})
	if err == nil {
		l.rebootsFrom = r.From
	}
	return sshexec.Output{Unconfirmed: l.unconfirmed != nil}, err
}

func (l *link) confirmReboot(ctx context.Context) error {
	h, r := l.host, l.unconfirmed
	err := l.exchange(ctx, request{needsLease: r != nil && h.boot() == r.From, serve: func() {
		if r != nil && h.boot() == r.From && !h.rebooted[r.ID] {
			h.rebooted[r.ID] = true
			h.reboot(time.Now())
		}
	}})
	if err == nil {
		l.unconfirmed = nil
	}
	return err
}

func (l *link) AwaitBoot(ctx context.Context, wait sshexec.BootWait) (sshexec.Boot, error) {
	defer l.lock()()
	deadline := time.Now().Add(wait.Timeout)
	answered := false
	for time.Now().Before(deadline) {
		back := l.host.answersAt()
		answered = !back.After(time.Now()) && l.reach(ctx, deadline) == nil && l.confirmReboot(ctx) == nil
		if answered && l.lastBoot != wait.From {
			return l.lastBoot, nil
		}
		pause := max(time.Until(back), 500*time.Millisecond) + l.pool.latency(l.host)
		if err := l.sleep(ctx, min(pause, time.Until(deadline))); err != nil {
			return "", err
		}
	}
	if l.gaveUp = !answered; l.gaveUp {
		return "", &sshexec.UnreachableError{Err: fmt.Errorf("the host did not come back within %v", wait.Timeout)}
	}
	return "", fmt.Errorf("the host did not finish a reboot within %v: it still answers", wait.Timeout)
}
