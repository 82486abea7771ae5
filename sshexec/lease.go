package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec/internal/awake"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// A Lease keeps other jobs off a host, and its own Job too if that comes under another
// host name. Close frees it. Without a Close it outlasts its link, its commands and
// a reboot by [Use.Patience]. The same Job may always take it over under the same name.
type Lease struct{ Owner, Job string }

const (
	// Two that ask at the same moment both step back, and ask again.
	leaseAttempts  = 3
	maxHolderField = 200
	// The least time for which a shell that hears nothing keeps its lease.
	minLeaseSilence = 15 * time.Second
	// The longest that a lease waits for the boot that its holder asked for.
	maxLeaseDowntime = 24 * time.Hour
)

// send is sendOnce, and settles a tie for the lease.
func (h *Host) send(ctx context.Context, l *link, r request) (*wire.Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := h.sendOnce(ctx, l, r)
		if err == nil {
			h.linkIs(true, nil)
		}
		var held *LeaseError
		if !errors.As(err, &held) || attempt == leaseAttempts || !awake.Sleep(ctx, rand.N(100*time.Millisecond)) {
			return reply, err
		}
	}
}

// leaseID includes the name, since two names can be one machine, each with a shell of its own.
func (h *Host) leaseID() string { return digest(h.use.Lease.Job, h.peer.endpoint.Name) + "-" }

// leaseCleanup removes the files of every shell that has taken this Host's lease.
func (h *Host) leaseCleanup() []cleanup {
	if h.peer.pool.options.Resumed {
		// A job of an earlier process may still run, of which this one knows nothing.
		return []cleanup{{script: "plan_free_lease " + h.leaseID()}}
	}
	return []cleanup{{pattern: ".plan-lease-" + h.leaseID() + "*"}, {pattern: ".plan-hold-" + h.leaseID() + "*"}}
}

// withLease returns a request's script behind the taking, or renewing, of the lease.
func (h *Host) withLease(r request) string {
	if h.use.Lease == nil || !h.hold() {
		return r.script
	}
	field := func(text string) string { return url.QueryEscape(text[:min(len(text), maxHolderField)]) }
	holder := fmt.Sprintf("%s %s/%s", digest(h.use.Lease.Job), field(h.use.Lease.Owner), field(h.use.Lease.Job))
	const tick = 10 * time.Millisecond
	patience := h.use.Patience
	limits := fmt.Sprintf("%d %d", patience/tick, max(patience, minLeaseSilence)/tick)
	now := time.Now()
	expires := now.Add(patience).Add(h.heartbeatInterval())
	if r.reboots || h.peer.isRebooting() {
		expires = expires.Add(maxLeaseDowntime)
	}
	// The host overwrites the last one in place, so its width is fixed.
	take := shell.Join("plan_lease", h.leaseID(), holder, limits, strconv.FormatInt(now.Unix(), 10), fmt.Sprintf("%12d", expires.Unix()))
	if r.leaseOptional {
		return take + "\n" + r.script + "\nplan_renew own"
	}
	return "if " + take + "; then\n" + r.script + "\nplan_renew own\nfi"
}

// hold counts this Host among the users of its lease, unless it is closed.
func (h *Host) hold() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return false
	}
	if h.heartbeat == nil {
		h.peer.pool.pin(h.peer)
		h.peer.countLease(h.leaseID(), 1)
		h.heartbeat = time.AfterFunc(h.heartbeatInterval(), h.renewLease)
	}
	h.heartbeat.Reset(h.heartbeatInterval())
	return true
}

func (h *Host) heartbeatInterval() time.Duration {
	return max(cmp.Or(h.use.Patience, minLeaseSilence)/3, time.Second)
}

// renewLease tells the host that a holder with nothing to ask is still there, on a
// new link if need be. A failure is left for the holder's next call to meet.
func (h *Host) renewLease() {
	p := h.peer
	if p.pool.life.Err() != nil || !h.hold() || h.gaveUp.Load() {
		return
	}
	if l, err := p.connectWithShortTimeout(p.pool.life, 1); err == nil {
		_, _ = h.sendOnce(p.pool.life, l, request{leaseOptional: true})
	}
}

func (p *peer) countLease(key string, change int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leases == nil {
		p.leases = map[string]int{}
	}
	users := p.leases[key] + change
	if p.leases[key] = users; users == 0 {
		delete(p.leases, key)
	}
	return users
}

// parseRefusal reads the note "held": the time left, the job's digest, and OWNER/JOB.
func parseRefusal(note string) error {
	left, holder, _ := strings.Cut(note, " ")
	_, names, _ := strings.Cut(holder, " ")
	owner, job, _ := strings.Cut(names, "/")
	owner, _ = url.QueryUnescape(owner)
	job, _ = url.QueryUnescape(job)
	held := &LeaseError{Owner: owner, Job: job}
	if left == "running" {
		return &absentHolderError{held, "a command of it still runs, and its lease ends within its timeout of that command's end"}
	}
	if ticks, err := strconv.ParseInt(left, 10, 64); err == nil {
		return &absentHolderError{held, fmt.Sprintf("its lease ends in %v unless it comes back", time.Duration((ticks+99)/100)*time.Second)}
	}
	return held
}

// An absentHolderError is a LeaseError whose holder is not connected, and may never return.
type absentHolderError struct {
	held    *LeaseError
	outlook string
}

func (e *absentHolderError) Unwrap() error { return e.held }
func (e *absentHolderError) Error() string {
	return fmt.Sprintf("the host is in use by %s, in job %s, which was stopped or has lost its link: %s", e.held.Owner, e.held.Job, e.outlook)
}
