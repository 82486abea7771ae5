package sshexec

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec/internal/awake"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// A Lease keeps other jobs off a host. It is free once its shell and the jobs
// that it started are gone. The same Job may always take it over.
type Lease struct{ Owner, Job string }

const (
	// Two that ask at the same moment both step back, and ask again.
	leaseAttempts  = 3
	maxHolderField = 200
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

// leaseKey includes the name, since two names can be one machine, each with a shell of its own.
func (h *Host) leaseKey() string {
	return ".plan-lease-" + digest(h.use.Lease.Job, h.peer.endpoint.Name) + "-"
}

// leaseScript returns the command that takes the lease, if l's shell does not hold it.
func (h *Host) leaseScript(l *link) string {
	if h.use.Lease == nil || !h.hold() || l.leased == h.leaseKey() && !h.peer.isPendingCleanup(h.leaseKey()+"*") {
		return ""
	}
	field := func(text string) string { return url.QueryEscape(text[:min(len(text), maxHolderField)]) }
	holder := fmt.Sprintf("%s %s/%s", digest(h.use.Lease.Job), field(h.use.Lease.Owner), field(h.use.Lease.Job))
	return shell.Join("plan_lease", h.leaseKey(), holder)
}

// hold counts this Host among the users of its lease, unless it is closed.
func (h *Host) hold() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.closed && !h.holds {
		h.holds = true
		h.peer.pool.pin(h.peer)
		h.peer.countLease(h.leaseKey(), 1)
	}
	return !h.closed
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

func parseHolder(line string) *LeaseError {
	_, names, _ := strings.Cut(line, " ")
	owner, job, _ := strings.Cut(names, "/")
	owner, _ = url.QueryUnescape(owner)
	job, _ = url.QueryUnescape(job)
	return &LeaseError{Owner: owner, Job: job}
}
