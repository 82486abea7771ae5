package sshexec

import (
	"context"
	"errors"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
)

// A Boot identifies one boot of a host.
type Boot string

const (
	// How long a reboot command may take before it counts as hanging.
	rebootAnswerLimit = 10 * time.Second
	// How long to look for the old boot after a drop, in case the command never arrived.
	rebootRetryLimit = 2 * time.Second
)

// Boot asks the host for its current boot.
func (h *Host) Boot(ctx context.Context) (Boot, error) {
	var boot Boot
	err := h.persist(ctx, func(l *link, _ *outage) error {
		if _, err := h.send(ctx, l, request{}); err != nil {
			return err
		}
		err := l.awaitHello(ctx)
		if err == nil {
			boot = l.boot
		}
		return err
	})
	if err == nil && boot == "" {
		return "", errNoBoot
	}
	return boot, err
}

// LastBoot returns the boot that answered last, without I/O, or "" if none has.
func (h *Host) LastBoot() Boot {
	h.peer.mu.Lock()
	defer h.peer.mu.Unlock()
	return h.peer.boot
}

// A Reboot is a command that ends a boot, now or later.
type Reboot struct {
	// ID names the command, as a Job's does.
	ID     string
	Script string
	From   Boot
}

// A sentReboot is a reboot command whose new boot has not been seen yet.
type sentReboot struct {
	Reboot
	// answered: it is known to have run.
	answered bool
}

// Reboot runs a reboot command at most once, and only in the boot From. A drop
// or a hang after sending counts as status 0; [Host.AwaitBoot] finds out more.
// The command's files need no Forget.
func (h *Host) Reboot(ctx context.Context, r Reboot) (Output, error) {
	if r.From == "" {
		return Output{}, errNoBoot
	}
	run, err := h.newRebootRun(r)
	if err != nil {
		return Output{}, err
	}
	answered := false
	err = h.persist(ctx, func(l *link, _ *outage) (err error) {
		if answered, err = run.reboot(ctx, l); run.sent && errors.As(err, new(linkError)) {
			return nil
		}
		return err
	})
	if err == nil && !answered {
		answered, err = run.rebootAgain(ctx)
	}
	if err != nil {
		return Output{}, err
	}
	if run.result.Status != 0 || h.LastBoot() != r.From {
		h.Forget(r.ID)
		return run.result.Output, nil
	}
	h.peer.mu.Lock()
	defer h.peer.mu.Unlock()
	h.peer.reboots = append(h.peer.reboots, &sentReboot{r, answered})
	run.result.Unconfirmed = !answered && !run.claimed
	return run.result.Output, nil
}

func (h *Host) newRebootRun(r Reboot) (*jobRun, error) {
	run, err := h.newJobRun(Job{ID: r.ID, Command: Command{Script: r.Script}, Boot: r.From})
	if err == nil {
		run.reboots = true
	}
	return run, err
}

// reboot reports whether the command has run, or has no boot left to run in.
func (r *jobRun) reboot(ctx context.Context, l *link) (answered bool, err error) {
	if err := l.awaitHello(ctx); err != nil || l.boot != r.Boot {
		return err == nil, err
	}
	limited, stop := awake.WithTimeout(ctx, rebootAnswerLimit)
	defer stop()
	err = r.follow(limited, l, newOutage(0))
	const hangUp, kill, terminate = 128 + 1, 128 + 9, 128 + 15
	switch status := r.result.Status; {
	case errors.As(err, new(*UnknownOutcomeError)), status == hangUp, status == kill, status == terminate:
		// The shutdown killed it.
		r.result.Status = 0
		return true, nil
	case err != nil && limited.Err() != nil && ctx.Err() == nil:
		if l.Err() != nil || r.watcher == "" {
			return false, linkError{errNoAnswer}
		}
		return true, nil
	}
	return err == nil, err
}

// rebootAgain looks briefly for the old boot, in case the command never arrived.
// Not finding it is what a reboot looks like.
func (r *jobRun) rebootAgain(ctx context.Context) (answered bool, err error) {
	p := r.host.peer
	p.pool.pin(p)
	defer p.pool.unpin(p)
	brief, stop := awake.WithTimeout(ctx, rebootRetryLimit)
	defer stop()
	l, err := newHost(p, Use{}).redial(brief, errNoAnswer)
	if err != nil {
		return false, context.Cause(ctx)
	}
	if answered, err = r.reboot(ctx, l); errors.As(err, new(linkError)) {
		return false, nil
	}
	return answered, err
}

func (p *peer) isRebooting() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.reboots) > 0 && p.reboots[len(p.reboots)-1].From == p.boot
}
