package sim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/sshexec"
)

var (
	errNoAnswer   = errors.New("the host does not answer")
	errLinkLost   = errors.New("the link was lost")
	errPoolClosed = errors.New("the connection pool is closed")
	errCrashed    = errors.New("the host restarted before the command left a status")
	errKilled     = errors.New("the command was killed before it left a status")
	errGone       = errors.New("the command's record is gone from the host")
)

const maxOpenTime = 100 * time.Microsecond

// pool is a process's way to the hosts.
type pool struct {
	*process
	life context.Context
	end  context.CancelCauseFunc
}

func (p *process) connect(sshexec.Options) transport.Pool {
	life, end := context.WithCancelCause(p.life)
	return pool{p, life, end}
}

// Open takes a moment, so that hosts which start at once go on in an order that the seed fixes.
func (p pool) Open(endpoint sshexec.Endpoint, use sshexec.Use) transport.Link {
	defer p.world.lock()()
	h := p.world.hosts[endpoint.Name]
	moment := p.latency(h) % maxOpenTime
	p.world.unlocked(func() { time.Sleep(moment) })
	p.openLinks++
	return &link{pool: p, peer: p.peer(h), use: use}
}

func (p pool) Route(context.Context, sshexec.Endpoint) (sshexec.Route, error) {
	return sshexec.Route{}, errors.ErrUnsupported
}

func (p pool) Close() error {
	p.end(errPoolClosed)
	return nil
}

// peer is the connection that a process's links to one host share.
type peer struct {
	host    *host
	reached bool
	// cuts is the host's count when the connection was made.
	cuts       int
	lastBoot   sshexec.Boot
	leaseUsers int
	// These travel with the next request.
	forgotten  []string
	freesLease bool
	// unconfirmed is a reboot command that got no answer, and is sent again if its boot still answers.
	unconfirmed *sshexec.Reboot
	rebootsFrom sshexec.Boot
}

// link keeps the contract of sshexec.Host. Its methods hold the world's lock, except while they sleep.
type link struct {
	pool pool
	*peer
	use sshexec.Use

	holdsLease, gaveUp, leftJobRunning, toldDown, closed bool
}

func (l *link) lock() (unlock func()) { return l.pool.world.lock() }

func (l *link) stopped(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if l.pool.life.Err() != nil {
		return &sshexec.UnreachableError{Err: errPoolClosed}
	}
	return nil
}

func (l *link) sleep(ctx context.Context, d time.Duration) error {
	l.pool.world.unlocked(func() {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		case <-l.pool.life.Done():
		}
	})
	l.host.catchUp()
	return l.stopped(ctx)
}

func (l *link) tell(up bool) {
	if l.use.OnLink != nil && l.toldDown == up {
		l.toldDown = !up
		l.pool.world.unlocked(func() { l.use.OnLink(up, errLinkLost) })
	}
}

// reach waits for the host until a deadline. A host that this process never reached fails at once.
func (l *link) reach(ctx context.Context, deadline time.Time) error {
	for {
		if err := l.stopped(ctx); err != nil {
			return err
		}
		back := latest(l.host.answersAt(), l.refusedUntil())
		if !back.After(time.Now()) {
			l.cuts = l.host.cuts
			return nil
		}
		if !l.reached || !time.Now().Before(deadline) {
			l.gaveUp = true
			return &sshexec.UnreachableError{Err: errNoAnswer}
		}
		if err := l.sleep(ctx, min(time.Until(back), time.Until(deadline))+l.pool.latency(l.host)); err != nil {
			return err
		}
	}
}

// request is one round trip. sent is called when it leaves, and serve when it arrives.
type request struct {
	needsLease  bool
	sent, serve func()
}

// exchange makes a request once. The error is errLinkLost if it may or may not have run.
func (l *link) exchange(ctx context.Context, r request) error {
	w, p, h, connection := l.pool.world, l.pool.process, l.host, l.cuts
	if r.sent != nil {
		r.sent()
	}
	w.reach(p, h.name, beforeRequest)
	if err := l.travel(ctx, connection); err != nil {
		return err
	}
	l.sweep()
	var refusal *sshexec.LeaseError
	if l.use.Lease != nil && !l.closed {
		refusal = l.takeLease()
	}
	isRefused := refusal != nil && r.needsLease
	if r.serve != nil && !isRefused {
		r.serve()
	}
	boot := h.boot()
	w.reach(p, h.name, afterRequest)
	if err := l.travel(ctx, connection); err != nil {
		return err
	}
	l.reached, l.gaveUp, l.lastBoot = true, false, boot
	if isRefused {
		return refusal
	}
	return nil
}

func (l *link) travel(ctx context.Context, connection int) error {
	err := l.sleep(ctx, max(time.Until(l.host.stalledUntil), 0)+l.pool.latency(l.host))
	if err == nil && l.host.cuts != connection {
		return errLinkLost
	}
	return err
}

func (l *link) sweep() {
	for _, id := range l.forgotten {
		delete(l.host.jobs, id)
		delete(l.host.marks, id)
	}
	l.host.hasLease = l.host.hasLease && !l.freesLease
	l.forgotten, l.freesLease = nil, false
}

func (l *link) takeLease() *sshexec.LeaseError {
	if l.host.lentUntil.After(time.Now()) {
		return &sshexec.LeaseError{Owner: "someone@else", Job: "another"}
	}
	for _, j := range l.host.runningJobs() {
		if j.lease != nil && j.lease.Job != l.use.Lease.Job {
			return &sshexec.LeaseError{Owner: j.lease.Owner, Job: j.lease.Job}
		}
	}
	if !l.holdsLease {
		l.holdsLease = true
		l.leaseUsers++
	}
	l.host.hasLease = true
	return nil
}

// persist calls try, and again on a new connection whenever the link is lost.
func (l *link) persist(ctx context.Context, try func() error) error {
	for {
		if l.reached && l.host.answersAt().After(time.Now()) {
			l.tell(false)
		}
		if err := l.reach(ctx, time.Now().Add(l.use.Patience)); err != nil {
			return err
		}
		l.tell(true)
		if err := try(); !errors.Is(err, errLinkLost) {
			return err
		}
		if !l.reached {
			return &sshexec.UnreachableError{Err: errLinkLost}
		}
		l.tell(false)
	}
}

func (l *link) Run(ctx context.Context, commands ...sshexec.Command) (outputs []sshexec.Output, err error) {
	defer l.lock()()
	for _, command := range commands {
		l.pool.checkMayStart(command.Script)
	}
	err = l.persist(ctx, func() error {
		return l.exchange(ctx, request{needsLease: true, serve: func() { outputs = l.host.run(commands) }})
	})
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

func (l *link) Boot(ctx context.Context) (sshexec.Boot, error) {
	defer l.lock()()
	if err := l.persist(ctx, func() error { return l.exchange(ctx, request{needsLease: true}) }); err != nil {
		return "", err
	}
	return l.lastBoot, nil
}

func (l *link) LastBoot() sshexec.Boot {
	defer l.lock()()
	return l.lastBoot
}

func (l *link) Witness() string {
	defer l.lock()()
	return l.witness()
}

func (l *link) witness() string { return fmt.Sprint("login", l.host.logins) }

func (l *link) Forget(jobID string) {
	defer l.lock()()
	l.forgotten = append(l.forgotten, jobID)
}

func (l *link) Upload(context.Context, sshexec.Upload) (string, error) {
	return "", errors.ErrUnsupported
}

func (l *link) Dial(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported }

func (l *link) Close() error {
	defer l.lock()()
	if l.closed {
		return nil
	}
	l.closed = true
	l.pool.openLinks--
	if l.holdsLease {
		l.leaseUsers--
		l.freesLease = l.leaseUsers == 0 && !l.leftJobRunning
	} else if l.use.Lease != nil && l.pool.run.Resume && !l.gaveUp {
		l.freesLease = l.leaseUsers == 0 // an earlier process may have left it
	}
	if len(l.forgotten) == 0 && !l.freesLease {
		return nil
	}
	isRebooting := l.rebootsFrom != "" && l.rebootsFrom == l.lastBoot
	if l.use.OnLink = nil; l.gaveUp || isRebooting {
		l.use.Patience = 0
	}
	ctx := context.Background()
	err := l.persist(ctx, func() error { return l.exchange(ctx, request{}) })
	if err == nil {
		return nil
	}
	l.host.untidy = l.host.untidy || l.pool.life.Err() == nil
	if isRebooting {
		return nil
	}
	return fmt.Errorf("temporary files are left on the host: %w", err)
}

// checkMayStart is told each script that the engine sends for the first time.
func (p *process) checkMayStart(script string) {
	if p.world.isWatched && strings.Contains(script, "undo_jid=") {
		return // it only names the command, for the list of what cannot be taken back
	}
	if _, acts := scenario.FindMark(script); acts && !p.dead && !p.refusedAt.IsZero() && time.Now().After(p.refusedAt) {
		p.world.violate(scenario.NothingNew, "%.200q was sent after a write to the journal had failed", script)
	}
}
