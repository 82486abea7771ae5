package sshexec

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
)

// The longest that Close waits for a host.
const maxCloseWait = 30 * time.Second

// Litter is something on a host that is to be removed. It stays on the peer's
// list until a request that carried it has been answered.
type cleanup struct {
	// pattern is a plain name or glob, looked for in every scratch place.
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
// It does not wait for a host that is rebooting, or that a call has given up on.
func (h *Host) Close() error {
	h.mu.Lock()
	wasClosed, holds, jobMayRun, staged := h.closed, h.holds, h.jobMayRun, h.staged
	h.closed, h.staged = true, nil
	h.mu.Unlock()
	if wasClosed {
		return nil
	}
	p := h.peer
	p.addCleanup(staged...)
	if holds {
		defer p.pool.unpin(p)
		// A job that may still be running keeps the lease until it ends.
		if p.countLease(h.leaseKey(), -1) == 0 && !jobMayRun {
			p.addCleanup(cleanup{pattern: h.leaseKey() + "*"})
		}
	}
	if len(p.pendingCleanup()) == 0 {
		return nil
	}
	if err := h.sweep(); err != nil && !p.isRebooting() {
		return fmt.Errorf("temporary files are left on the host: %w", err)
	}
	return nil
}

func (h *Host) sweep() error {
	p := h.peer
	limit, hurried := maxCloseWait, h.gaveUp.Load() || p.isRebooting()
	if hurried {
		limit = 2 * time.Second
	}
	ctx, stop := awake.WithTimeout(context.Background(), limit)
	defer stop()
	try := func(l *link, _ *outage) error {
		_, err := h.sendOnce(ctx, l, request{})
		return err
	}
	if !hurried {
		return h.persistFor(ctx, h.use.Patience, try)
	}
	if l := p.live(); l != nil {
		return try(l, nil)
	}
	return errNoAnswer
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

// swept drops what a request removed. The caller holds the turn, so that is the head of the list.
func (p *peer) swept(l *link, removed []cleanup) {
	if slices.Contains(removed, cleanup{pattern: l.leased + "*"}) {
		l.leased = ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanup = append([]cleanup(nil), p.cleanup[len(removed):]...)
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
