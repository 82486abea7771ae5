package session

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/engine/watchdog"
	"github.com/sshplan/sshplan/sshexec"
)

// Smaller uploads travel inside a request, and take no time to speak of.
const slowUpload = 256 << 10

// watchedLink is the link to a host whose watchdog is armed. It tells the watchdog when work is under way.
type watchedLink struct {
	transport.Link
	watchdog watchdog.Watchdog
	folder   string
	// reverted is set once the host is known to have begun to put its changes back.
	reverted bool
	// calls counts what keeps renewals from being sent.
	calls atomic.Int32
	// stopRenewing returns when no renewal is on its way.
	stopRenewing func()
}

func newWatchedLink(ctx context.Context, link transport.Link, w watchdog.Watchdog, status watchdog.Status) *watchedLink {
	l := &watchedLink{Link: link, watchdog: w, folder: status.Folder, reverted: status.State == watchdog.Reverted}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	l.stopRenewing = func() { cancel(); <-stopped }
	go func() {
		defer close(stopped)
		l.renew(ctx)
	}()
	return l
}

// renew keeps the host from taking a wait of the controller, as for a retry or a nested step, for its absence.
func (l *watchedLink) renew(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(l.watchdog.Limit / 3):
		}
		if l.calls.Load() == 0 {
			_, _ = l.Link.Run(ctx, l.watchdog.Command(watchdog.Renew)) // the session's next request meets what went wrong
		}
	}
}

func (l *watchedLink) pauseRenewals() (resume func()) {
	l.calls.Add(1)
	return func() { l.calls.Add(-1) }
}

func (l *watchedLink) guard(commands []sshexec.Command) []sshexec.Command {
	guarded := slices.Clone(commands)
	for i := range guarded {
		guarded[i].Script = watchdog.Guard(l.folder, guarded[i].Script)
	}
	return guarded
}

func (l *watchedLink) Run(ctx context.Context, commands ...sshexec.Command) ([]sshexec.Output, error) {
	if l.reverted {
		return l.Link.Run(ctx, commands...) // the session begins no action then
	}
	defer l.pauseRenewals()()
	outputs, err := l.Link.Run(ctx, l.guard(commands)...)
	if slices.ContainsFunc(outputs, watchdog.IsRefused) {
		l.reverted = true
		return nil, watchdog.ErrRefused
	}
	return outputs, err
}

// RunJob still collects a job that ran before a revert.
func (l *watchedLink) RunJob(ctx context.Context, job sshexec.Job) (sshexec.JobResult, error) {
	defer l.pauseRenewals()()
	job.Script, job.Then = watchdog.Guard(l.folder, job.Script), l.guard(job.Then)
	done, err := l.Link.RunJob(ctx, job)
	if err == nil && watchdog.IsRefused(done.Output) {
		l.reverted = true
		return sshexec.JobResult{}, watchdog.ErrRefused
	}
	if slices.ContainsFunc(done.Then, watchdog.IsRefused) {
		l.reverted, done.Then = true, nil
	}
	return done, err
}

func (l *watchedLink) Upload(ctx context.Context, upload sshexec.Upload) (string, error) {
	if upload.Size > slowUpload {
		if _, err := l.Run(ctx, l.watchdog.ExpectUpload(upload.Dir)); err != nil {
			return "", err
		}
	}
	return l.Link.Upload(ctx, upload)
}

func (l *watchedLink) Reboot(ctx context.Context, reboot sshexec.Reboot) (sshexec.Output, error) {
	defer l.pauseRenewals()()
	return l.Link.Reboot(ctx, reboot)
}

func (l *watchedLink) AwaitBoot(ctx context.Context, wait sshexec.BootWait) (sshexec.Boot, error) {
	defer l.pauseRenewals()()
	boot, err := l.Link.AwaitBoot(ctx, wait)
	if !IsAway(err) && ctx.Err() == nil {
		_, _ = l.Link.Run(ctx, l.watchdog.Reprieve(0)) // at worst a revert comes late
	}
	return boot, err
}
