package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
)

const (
	// A host that goes down may never close its connections, so a poll must not wait for a keepalive.
	pollLimit = 3 * time.Second
	// A unit that never finishes starting must not hold up the run.
	startingLimit = 2 * time.Minute
	// systemd drops its note of a scheduled reboot a moment before it shows as stopping.
	cancelledAfterPolls = 6
	defaultBootTimeout  = 10 * time.Minute
)

// A BootWait says which boot must end.
type BootWait struct {
	From Boot
	// Timeout is counted while the controller is awake. Zero means 10 minutes.
	Timeout time.Duration
	// Scheduled says that the reboot was asked for with "shutdown +N", so a cancel can be noticed.
	Scheduled bool
}

// AwaitBoot waits until a boot other than From answers and has finished starting.
// At the timeout it returns an [*UnreachableError] if the host is away, and a
// plain error if the old boot still answers.
func (h *Host) AwaitBoot(ctx context.Context, wait BootWait) (Boot, error) {
	if wait.From == "" {
		return "", errNoBoot
	}
	p := h.peer
	p.pool.pin(p)
	defer p.pool.unpin(p)
	wait.Timeout = cmp.Or(wait.Timeout, defaultBootTimeout)
	limited, stop := awake.WithTimeout(ctx, wait.Timeout)
	defer stop()
	// The drop is expected, so OnLink hears nothing of it.
	w := bootWatch{BootWait: wait, host: h, quiet: newHost(p, Use{})}
	err := w.watch(limited)
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case limited.Err() != nil && err != nil:
		err = w.timedOut()
	}
	h.gaveUp.Store(err != nil && p.live() == nil)
	if err == nil || errors.Is(err, ErrRebootCancelled) {
		h.forgetReboots()
	}
	if err != nil {
		return "", err
	}
	h.linkIs(true, nil)
	return h.LastBoot(), nil
}

func (h *Host) forgetReboots() {
	h.peer.mu.Lock()
	sent := h.peer.reboots
	h.peer.reboots = nil
	h.peer.mu.Unlock()
	for _, r := range sent {
		h.Forget(r.ID)
	}
}

type bootWatch struct {
	BootWait
	host, quiet *Host
	// away is why the host did not answer the last time, or nil if it did.
	away error
	// starting is when the new boot first said that it was starting.
	starting    time.Time
	unscheduled int
}

func (w *bootWatch) watch(ctx context.Context) error {
	for {
		l := w.host.peer.live()
		if l == nil {
			var err error
			if l, err = w.quiet.redial(ctx, cmp.Or(w.away, errNoAnswer)); err != nil {
				w.away = err
				return &UnreachableError{err}
			}
		}
		done, err := w.poll(ctx, l)
		var lost linkError
		switch {
		case errors.As(err, &lost):
			w.away = lost.error
		case err != nil || done:
			return err
		default:
			w.away = nil
		}
		select {
		case <-time.After(w.interval()):
		case <-l.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *bootWatch) interval() time.Duration {
	if !w.starting.IsZero() && time.Since(w.starting) < 5*time.Second {
		return 100 * time.Millisecond
	}
	return 500 * time.Millisecond
}

func (w *bootWatch) poll(ctx context.Context, l *link) (done bool, err error) {
	if err := l.awaitHello(ctx); err != nil {
		return false, err
	}
	if l.boot == w.From || l.boot == "" {
		return false, w.pollOldBoot(ctx, l)
	}
	state, err := w.ask(ctx, l, bootStateScript, w.host.peer.timeout())
	switch state {
	case "", "initializing", "starting", "offline", "unknown":
		if err == nil && w.starting.IsZero() {
			w.starting = time.Now()
		}
		return err == nil && time.Since(w.starting) > startingLimit, err
	case "stopping":
		w.starting = time.Time{}
		return false, nil
	}
	return true, nil
}

func (w *bootWatch) pollOldBoot(ctx context.Context, l *link) error {
	if err := w.confirmReboot(ctx, l); err != nil {
		return err
	}
	if !w.Scheduled {
		_, err := w.ask(ctx, l, "", pollLimit)
		return err
	}
	state, err := w.ask(ctx, l, "plan_scheduled=yes\n"+bootStateScript, pollLimit)
	if w.unscheduled++; state != "running" && state != "degraded" {
		w.unscheduled = 0
	}
	if w.unscheduled == cancelledAfterPolls {
		return ErrRebootCancelled
	}
	return err
}

// confirmReboot sends a reboot again whose link dropped before it was answered.
func (w *bootWatch) confirmReboot(ctx context.Context, l *link) error {
	p := w.host.peer
	p.mu.Lock()
	var sent *sentReboot
	if n := len(p.reboots); n > 0 && !p.reboots[n-1].answered {
		sent = p.reboots[n-1]
	}
	p.mu.Unlock()
	if sent == nil {
		return nil
	}
	run, err := w.host.newRebootRun(sent.Reboot)
	if err != nil {
		return err
	}
	answered, err := run.reboot(ctx, l)
	if output := run.result.Output; output.Status != 0 {
		w.host.forgetReboots()
		return fmt.Errorf("the reboot command failed with status %d: %s", output.Status, strings.TrimSpace(output.Stderr))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	sent.answered = answered
	return err
}

// ask runs a poll, which also takes the lease again as soon as the host is back.
func (w *bootWatch) ask(ctx context.Context, l *link, script string, limit time.Duration) (string, error) {
	stop := func() {}
	defer func() { stop() }()
	output, err := w.host.one(ctx, l, request{leaseOptional: true, reboots: l.boot == w.From, compose: func() string {
		var limited context.Context
		limited, stop = awake.WithTimeout(context.Background(), limit)
		context.AfterFunc(limited, func() {
			if errors.Is(context.Cause(limited), context.DeadlineExceeded) {
				l.Close(errNoAnswer)
			}
		})
		return w.host.peer.runScript(Command{Script: script})
	}})
	return strings.TrimSpace(output.Stdout), err
}

// timedOut is nil for a host that is back, though still starting.
func (w *bootWatch) timedOut() error {
	switch {
	case w.away != nil:
		return &UnreachableError{fmt.Errorf("the host did not come back within %v: %w", w.Timeout, w.away)}
	case !w.starting.IsZero():
		return nil
	}
	return fmt.Errorf("the host did not finish a reboot within %v: it still answers, but not from a new, running boot", w.Timeout)
}
