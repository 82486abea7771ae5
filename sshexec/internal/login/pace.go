package login

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// sshd's default MaxStartups begins to drop at 10, and frees a place a little after the login.
	maxLoginsAtOnce = 8
	// quickRetries is how often a silent drop is retried with no sign that the server lives.
	quickRetries = 2
)

// dial logs in, and tries again where the failure was not the host's last word.
func (d *Dialer) dial(ctx context.Context, t *destination) (*ssh.Client, *link, *Error) {
	g := d.gates.get(t.place(), newGate)
	ctx, clock := startClock(ctx, t.timeout, &d.prompter.active)
	defer clock.stop()
	began := time.Now()
	if !g.enter(ctx, clock) {
		return nil, nil, t.interrupted(ctx, "no login got through")
	}
	defer g.leave()

	var hostKeyTypes []string
	for try := 0; ; try++ {
		a := &attempt{Dialer: d, destination: t, hostKeyTypes: hostKeyTypes, began: time.Now()}
		client, failure := a.run(ctx)
		if failure == nil || failure.Kind != Network {
			g.answered.touch()
		}
		switch {
		case failure == nil:
			d.loggedIn.Store(t.path(), true)
			return client, a.link, nil
		case ctx.Err() != nil:
			return nil, nil, failure
		case hostKeyTypes == nil && a.betterHostKeyTypes != nil:
			hostKeyTypes = a.betterHostKeyTypes
		case !a.worthRepeating(try, g.answered.get().After(began)) || !backOff(ctx, try):
			return nil, nil, failure
		}
	}
}

func (a *attempt) worthRepeating(try int, othersGotThrough bool) bool {
	if a.link == nil || !a.link.broken.Load() {
		return false
	}
	if a.link.greeted() {
		// The server's LoginGraceTime may have run out while the user typed.
		return a.prompted && time.Since(a.began) > time.Minute/2 && try == 0
	}
	return a.link.turnedAway() || othersGotThrough || try < quickRetries
}

func backOff(ctx context.Context, try int) bool {
	step := 40 * time.Millisecond << min(try, 4)
	select {
	case <-time.After(step + rand.N(step)):
		return true
	case <-ctx.Done():
		return false
	}
}

// A gate bounds the logins in progress to one server.
type gate struct {
	places chan struct{}
	// answered is when a login last got the server's verdict.
	answered moment
}

func newGate() *gate { return &gate{places: make(chan struct{}, maxLoginsAtOnce)} }

// enter waits as long as the queue moves, so that a dead server costs all who wait one timeout.
func (g *gate) enter(ctx context.Context, c *clock) bool {
	c.follow(&g.answered)
	defer c.follow(nil)
	select {
	case g.places <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (g *gate) leave() { <-g.places }

// A moment is the last time that something happened, which is now while it is held.
type moment struct {
	mu   sync.Mutex
	at   time.Time
	held bool
}

func (m *moment) touch() { m.hold(false) }

func (m *moment) touchUnlessHeld() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.at = time.Now()
}

func (m *moment) hold(held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.at, m.held = time.Now(), held
}

func (m *moment) get() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held {
		return time.Now()
	}
	return m.at
}

// A clock ends a login's context a timeout after its start, or after the last
// prompt or the last move of its queue.
type clock struct {
	mu            sync.Mutex
	timeout       time.Duration
	since         time.Time
	prompt, queue *moment
	timer         *time.Timer
	cancel        context.CancelCauseFunc
}

func startClock(ctx context.Context, timeout time.Duration, prompt *moment) (context.Context, *clock) {
	c := &clock{timeout: timeout, since: time.Now(), prompt: prompt}
	ctx, c.cancel = context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(timeout, c.ring)
	return ctx, c
}

func (c *clock) catchUp() {
	for _, m := range []*moment{c.prompt, c.queue} {
		if m != nil && m.get().After(c.since) {
			c.since = m.get()
		}
	}
}

func (c *clock) follow(queue *moment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp()
	c.queue = queue
}

func (c *clock) ring() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp()
	if left := c.timeout - time.Since(c.since); left > 0 && c.timer != nil {
		c.timer.Reset(left)
		return
	}
	c.cancel(context.DeadlineExceeded)
}

func (c *clock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	c.timer = nil
	c.cancel(nil)
}
