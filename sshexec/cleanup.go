package sshexec

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// The longest that Close waits for a host, and for one that is probably away.
const maxCloseWait, briefCloseWait = 30 * time.Second, 2 * time.Second

// A cleanup is something on a host that is to be removed. It stays on the peer's
// list until a request that carried it has been answered.
type cleanup struct {
	// pattern is a plain name or glob, looked for in every place that holds our files.
	pattern string
	// script is a command that removes files elsewhere.
	script string
}

// Forget says that a job's result is safe. Its files go with the next request,
// or with Close. The job may be one that an earlier process ran.
func (h *Host) Forget(jobID string) {
	p := h.peer
	p.addCleanup(cleanup{pattern: p.jobName(jobID)}, cleanup{pattern: p.markName(jobID)})
}

// Close removes forgotten jobs and staged files, frees the lease, and lets the
// connection idle. It takes one round trip, or none if there is nothing to remove.
// A job that may still be running keeps the lease and the staged files.
// Close does not wait for a host that a call has given up on, nor for one that
// is rebooting, unless it went down with the lease.
func (h *Host) Close() error {
	h.mu.Lock()
	wasClosed, heartbeat, jobMayRun, staged := h.closed, h.heartbeat, len(h.uncollected) > 0, h.staged
	h.closed, h.staged = true, nil
	h.mu.Unlock()
	if wasClosed {
		return nil
	}
	p := h.peer
	freesLease := false
	switch {
	case heartbeat != nil:
		heartbeat.Stop()
		defer p.pool.unpin(p)
		freesLease = p.countLease(h.leaseID(), -1) == 0 && !jobMayRun
	case h.use.Lease != nil && p.pool.options.Resumed && !h.gaveUp.Load():
		// An earlier process may have left it.
		freesLease = p.countLease(h.leaseID(), 0) == 0
	}
	if freesLease {
		p.addCleanup(h.leaseCleanup()...)
	}
	if !jobMayRun {
		p.addCleanup(staged...)
	}
	p.addStaleStaged()
	if len(p.pendingCleanup()) == 0 {
		return nil
	}
	gaveUp := h.gaveUp.Load()
	switch err := h.sweep(freesLease); {
	case err == nil, p.isRebooting() && (gaveUp || !freesLease):
		return nil
	case freesLease:
		return fmt.Errorf("the lease is left on the host, and keeps other jobs off it for up to %v: %w", h.use.Patience, err)
	default:
		return fmt.Errorf("temporary files are left on the host: %w", err)
	}
}

func (h *Host) sweep(freesLease bool) error {
	p, gaveUp := h.peer, h.gaveUp.Load()
	try := func(ctx context.Context, l *link) error {
		_, err := h.sendOnce(ctx, l, request{})
		return err
	}
	if gaveUp || p.isRebooting() {
		ctx, stop := awake.WithTimeout(context.Background(), briefCloseWait)
		defer stop()
		err := errNoAnswer
		if l := p.live(); l != nil {
			err = try(ctx, l)
		}
		if err == nil || gaveUp || !freesLease {
			return err
		}
	}
	ctx, stop := awake.WithTimeout(context.Background(), maxCloseWait)
	defer stop()
	return h.persistFor(ctx, h.use.Patience, func(l *link, _ *outage) error { return try(ctx, l) })
}

// addStaleStaged asks for the removal of what earlier processes staged, until the host says that all is gone.
func (p *peer) addStaleStaged() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.staleStaged {
		p.cleanup = append(p.cleanup, cleanup{script: p.ownStaged() +
			`plan_kept=no; plan_each_place plan_drop_staged; plan_say note kept "$plan_kept"`})
	}
}

func (p *peer) addCleanup(more ...cleanup) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanup = append(p.cleanup, more...)
}

func (p *peer) pendingCleanup() []cleanup {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.cleanup)
}

func (p *peer) isPendingCleanup(pattern string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.cleanup, cleanup{pattern: pattern})
}

// swept drops what a request removed. The caller holds the shellLock, so that is the head of the list.
func (p *peer) swept(reply *wire.Reply, count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanup = slices.Clone(p.cleanup[count:])
	if kept, asked := reply.Note("kept"); asked {
		p.staleStaged = kept == "yes"
	}
}

func sweepScript(all []cleanup) string {
	// Few enough names for one argument list.
	const namesPerSweep = 500
	var text strings.Builder
	var patterns []string
	for _, item := range all {
		if item.pattern != "" {
			patterns = append(patterns, item.pattern)
		} else {
			text.WriteString(item.script + "\n")
		}
	}
	for some := range slices.Chunk(patterns, namesPerSweep) {
		text.WriteString("plan_sweep '" + strings.Join(some, " ") + "'\n")
	}
	return text.String()
}
