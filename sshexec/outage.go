package sshexec

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

const (
	// A command that kills its shell would do so for ever.
	maxShellDeaths = 3
	shortPatience  = 3 * time.Second
)

// An outage is how long one call may still wait for its host.
type outage struct {
	patience time.Duration
	left     *awake.Budget
	losses   int
	deaths   int
}

func newOutage(patience time.Duration) *outage {
	return &outage{patience: patience, left: awake.NewBudget(patience)}
}

// reset gives a call that has made progress its whole patience again.
func (o *outage) reset() {
	o.left.Reset(o.patience)
	o.losses, o.deaths = 0, 0
}

// persist calls try, and again on a new link whenever it returns a linkError.
func (h *Host) persist(ctx context.Context, try func(*link, *outage) error) error {
	err := h.persistFor(ctx, h.use.Patience, try)
	var unreachable *UnreachableError
	h.gaveUp.Store(ctx.Err() != nil || errors.As(err, &unreachable))
	return err
}

func (h *Host) persistFor(ctx context.Context, patience time.Duration, try func(*link, *outage) error) error {
	p := h.peer
	p.pool.pin(p)
	defer p.pool.unpin(p)
	o := newOutage(patience)
	for {
		l, err := h.reach(ctx, o)
		if err != nil {
			return err
		}
		var lost linkError
		if err := try(l, o); !errors.As(err, &lost) {
			return err
		}
		if isPermanent(lost) || !p.wasReached() {
			return &UnreachableError{lost.error}
		}
		h.linkIs(false, lost.error)
		if exit := new(wire.ExitError); errors.As(lost, &exit) {
			o.deaths++
		}
		if o.losses++; o.deaths == maxShellDeaths || (o.losses > 1 && !o.wait(ctx, pause(0, lost))) {
			return o.failure(ctx, lost.error)
		}
	}
}

func (o *outage) wait(ctx context.Context, d time.Duration) bool {
	ctx, stop := o.left.Spend(ctx)
	defer stop()
	return awake.Sleep(ctx, d)
}

func (o *outage) failure(ctx context.Context, last error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if o.patience > 0 && o.left.Left() == 0 {
		last = fmt.Errorf("the host was out of reach for %v: %w", o.patience, last)
	}
	return &UnreachableError{last}
}

// reach returns a link. A host that was reached before is tried until patience
// runs out, and at least once.
func (h *Host) reach(ctx context.Context, o *outage) (*link, error) {
	p := h.peer
	if l := p.live(); l != nil {
		return l, nil
	}
	// Patience may be shorter than a login, so the first attempt is not bound by it.
	last := errNoAnswer
	if !p.wasReached() || o.patience < shortPatience {
		l, err := p.connect(ctx)
		if err == nil {
			return l, nil
		}
		if isPermanent(err) || !p.wasReached() {
			return nil, o.failure(ctx, err)
		}
		last = err
	}
	waiting, stop := o.left.Spend(ctx)
	l, err := h.redial(waiting, last)
	stop()
	if err != nil {
		return nil, o.failure(ctx, err)
	}
	return l, nil
}

var errNoAnswer = errors.New("the host does not answer")

// redial tries until the context ends, and then returns the last failure.
func (h *Host) redial(ctx context.Context, last error) (*link, error) {
	began := time.Now()
	for attempt := 1; ctx.Err() == nil; attempt++ {
		l, err := h.peer.connectWithShortTimeout(ctx, attempt)
		if err == nil {
			h.linkIs(true, nil)
			return l, nil
		}
		if ctx.Err() != nil {
			break
		}
		if isPermanent(err) {
			return nil, err
		}
		last = err
		h.linkIs(false, err)
		if !errors.Is(err, errNoAnswer) {
			awake.Sleep(ctx, pause(time.Since(began), err))
		}
	}
	return nil, last
}

// connectWithShortTimeout gives up on a TCP connect that gets no answer. The kernel's own
// retries back off, and would see a host's return many seconds late. Every
// fourth attempt waits longer, for slow links and dead first addresses.
// A handshake is never cut short.
func (p *peer) connectWithShortTimeout(ctx context.Context, attempt int) (*link, error) {
	limit := 900 * time.Millisecond
	if attempt%4 == 0 {
		limit = 3*time.Second + time.Duration(p.loginTook.Load())
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var connected atomic.Bool
	timer := time.AfterFunc(time.Hour, func() {
		if !connected.Load() {
			cancel(errNoAnswer)
		}
	})
	defer timer.Stop()
	// net.Dialer reports to this trace, whatever the protocol.
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		ConnectStart: func(_, _ string) { timer.Reset(limit) },
		ConnectDone:  func(_, _ string, err error) { connected.CompareAndSwap(false, err == nil) },
	})
	l, err := p.connect(traced)
	if err == nil {
		err = l.awaitHello(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
		return nil, errNoAnswer
	}
	return l, err
}

func (h *Host) linkIs(up bool, cause error) {
	if h.use.OnLink != nil && !errors.Is(cause, errClosedByUs) && h.down.CompareAndSwap(up, !up) {
		h.use.OnLink(up, cause)
	}
}
