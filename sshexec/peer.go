package sshexec

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// A peer is what the pool knows of one host, across connections.
type peer struct {
	pool     *Pool
	endpoint Endpoint
	// shellLock is held while connecting, and from a request to its reply.
	shellLock chan struct{}

	// loginTook is how long the last login took, in nanoseconds.
	loginTook atomic.Int64
	// warnedOfLogind keeps that warning to one for each host.
	warnedOfLogind atomic.Bool
	// firstSurvey is the host as a resumed run found it, before it changed anything.
	firstSurvey atomic.Pointer[survey]

	// Guarded by the pool's lock.
	pins   int
	idleAt *list.Element

	mu      sync.Mutex
	link    *link
	reached bool
	boot    Boot
	login   hostLogin
	// unfenced: an earlier shell may still hold a request that it has not run, and must be killed.
	unfenced     bool
	unfencedBoot Boot // that shell's, if known
	// startWindow is the span of time in which a shell that never greeted us may still start a job.
	startWindow *clockSpan
	cleanup     []cleanup
	// staleStaged: files that an earlier process staged may still be on the host.
	staleStaged bool
	leases      map[string]int // open Hosts by lease ID
	reboots     []*sentReboot
}

func (p *peer) lockShell(ctx context.Context) error {
	select {
	case p.shellLock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *peer) unlockShell() { <-p.shellLock }

// live returns the link, unless it is known to be dead.
func (p *peer) live() *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.link; l != nil && l.Err() != nil {
		p.link, p.unfenced, p.unfencedBoot = nil, true, ""
		if l.hasGreeted() {
			p.unfencedBoot = l.boot
		}
	}
	return p.link
}

// detach takes the live link away, if there is one, for the caller to close.
func (p *peer) detach() *link {
	l := p.live()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.link = nil
	return l
}

func (p *peer) wasReached() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reached
}

// markReached makes the host worth waiting for.
func (p *peer) markReached() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reached = true
}

// family starts the tag of every shell of this run on this host.
func (p *peer) family() string { return "plan-" + digest(p.pool.options.Run, p.endpoint.Name) + "-" }

// becomes reports whether commands go through sudo, doas or su.
func (p *peer) becomes() bool {
	return p.endpoint.Sudo || p.endpoint.SudoUser != "" || p.endpoint.Become != ""
}

// launch is what all of this host's shells have in common.
func (p *peer) launch() wire.Launch {
	e := p.endpoint
	if !p.becomes() {
		return wire.Launch{TTY: e.TTY}
	}
	return wire.Launch{
		TTY: e.TTY, Become: cmp.Or(e.Become, wire.Sudo), Exe: e.BecomeExe, Flags: e.BecomeFlags, User: e.SudoUser, Password: e.SudoPassword,
	}
}

func (p *peer) timeout() time.Duration { return p.pool.dialer.Timeout(p.endpoint) }

// connect returns the live link, or makes one attempt at a new one. The link to
// a host that was never reached is returned before its shell has greeted us.
func (p *peer) connect(ctx context.Context) (*link, error) {
	if l := p.live(); l != nil {
		return l, nil
	}
	if err := p.lockShell(ctx); err != nil {
		return nil, err
	}
	defer p.unlockShell()
	if l := p.live(); l != nil {
		return l, nil
	}
	l, err := p.dial(ctx)
	if err != nil {
		return nil, cmp.Or(context.Cause(p.pool.life), err)
	}
	if err := p.fence(ctx, l); err != nil {
		l.Close(err)
		return nil, err
	}
	p.mu.Lock()
	p.link = l
	p.mu.Unlock()
	if err := context.Cause(p.pool.life); err != nil {
		l.Close(err)
		return nil, err
	}
	return l, nil
}

// fence kills this run's earlier shells, so that a request which is stuck on a
// frozen link can never run after those that follow it.
func (p *peer) fence(ctx context.Context, l *link) error {
	p.mu.Lock()
	needed, boot, startWindow := p.unfenced, p.unfencedBoot, p.startWindow
	p.mu.Unlock()
	if !needed {
		return nil
	}
	if err := l.awaitHello(ctx); err != nil {
		return err
	}
	if boot == "" || boot == l.boot {
		script := "plan_fence " + p.family()
		if startWindow != nil {
			script = fmt.Sprintf("while %s; do sleep 1; done; %s", startWindow.test(), script)
		}
		surveying := p.pool.options.Resumed && p.firstSurvey.Load() == nil
		if surveying {
			script += "\n" + surveyScript
		}
		ctx, stop := awake.WithTimeout(ctx, p.timeout()+2*clockSlack)
		defer stop()
		reply, err := l.exchange(ctx, request{script: script})
		if err != nil {
			return fmt.Errorf("ending the earlier shells: %w", err)
		}
		if surveying {
			p.firstSurvey.Store(parseSurvey(reply))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unfenced, p.startWindow = false, nil
	return nil
}

// A clockSpan is a range of the host's clock, in seconds. A job that is sent
// before its shell has greeted us starts only within one: such a shell may not
// exist yet when we come to fence it.
type clockSpan struct{ from, to int64 }

const clockSlack = 2 * time.Second

func spanAround(t time.Time) *clockSpan {
	return &clockSpan{t.Add(-clockSlack).Unix(), t.Add(clockSlack).Unix()}
}

func (s *clockSpan) test() string { return fmt.Sprintf("plan_clock_within %d %d", s.from, s.to) }

// pause is the wait before the next attempt: short while a quick boot may end,
// longer for a slow one, and long enough not to trip a ban on failed logins.
func pause(away time.Duration, err error) time.Duration {
	var start *startError
	switch {
	case errors.As(err, &start):
		return 2 * time.Second
	case rejected(err) || away > 30*time.Second:
		return 800 * time.Millisecond
	}
	return 150 * time.Millisecond
}

// openStartWindow notes that a job is being sent to a shell that has not greeted us.
func (p *peer) openStartWindow() *clockSpan {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.startWindow = spanAround(time.Now())
	return p.startWindow
}

// closeStartWindow notes that the shell which was sent a job within span has shown itself.
func (p *peer) closeStartWindow(span *clockSpan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.startWindow == span {
		p.startWindow = nil
	}
}
