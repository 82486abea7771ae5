// Package rollout runs work on hosts through a sliding window, and decides when
// no more may start. It knows nothing of what the work is.
package rollout

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"
)

// NoLimit as MaxFail lets a rollout go on whatever fails.
const NoLimit = math.MaxInt

// Window says how a rollout proceeds.
type Window struct {
	// Sizes bounds the hosts that are busy or down. Each size but the last is a
	// wave of canaries, which must all succeed. Empty means no bound.
	Sizes []int
	// Parallel bounds the hosts that are worked on at once, whatever Sizes says.
	Parallel int
	// MaxFail is how many hosts may fail before no new one starts.
	MaxFail int
	// Wait keeps a freed slot empty for a time.
	Wait time.Duration
	// Failed and Succeeded count hosts that had their outcome before the rollout began.
	Failed, Succeeded int
	// FailedEarlier counts hosts that an earlier run started, and whose failure stands.
	FailedEarlier int
	// InFlight is how many of the first hosts were left in mid-work by an earlier
	// run. They are down already, so failures and sizes do not hold them back.
	InFlight int
}

// Outcome is what the window needs to know of a host's work.
type Outcome struct {
	Failed bool
	// Down is set for a host that never came back. It keeps its slot.
	Down bool
}

// Stop says why a rollout started only the first Started hosts.
type Stop struct {
	Started int
	Reason  string
}

// Run calls work for hosts 0 to count-1, in order, and waits for all that it
// started. When ctx ends no new host starts; work is never cancelled.
// It calls stopped at once if it leaves hosts out.
func (w Window) Run(ctx context.Context, count int, work func(host int) Outcome, stopped func(Stop)) {
	state := progress{Window: w, failed: w.Failed + w.FailedEarlier, begun: w.Succeeded + w.FailedEarlier, reports: make(chan report, 2*count)}
	// No host comes after the canaries before all of those have succeeded.
	state.canaryFailed = w.FailedEarlier > 0 && w.Succeeded < state.canaries()
	allStarted, cutWaits := context.WithCancel(ctx)
	var group errgroup.Group
	for host := range count {
		if reason := state.takeSlot(ctx, host < w.InFlight); reason != "" {
			stopped(Stop{Started: host, Reason: reason})
			break
		}
		canary := state.begun <= state.canaries()
		group.Go(func() error {
			outcome := work(host)
			state.reports <- report{Outcome: outcome, canary: canary}
			pause(allStarted, w.Wait)
			state.reports <- report{slotFreed: true}
			return nil
		})
	}
	cutWaits()
	_ = group.Wait() // outcomes travel as reports, never as errors
}

type report struct {
	Outcome
	canary    bool
	slotFreed bool
}

// progress belongs to the goroutine that starts hosts.
type progress struct {
	Window
	reports                   chan report
	begun, busy, down, failed int
	canaryFailed              bool
}

// takeSlot waits until the next host may start, or returns why none will.
func (p *progress) takeSlot(ctx context.Context, inFlight bool) string {
	for {
		for len(p.reports) > 0 {
			p.note(<-p.reports)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx).Error()
		}
		if reason := p.reasonToStop(); reason != "" && !inFlight {
			return reason
		}
		if p.busy < max(p.Parallel, 1) && (inFlight || p.hasRoom()) {
			p.begun++
			p.busy++
			return ""
		}
		if p.busy == 0 {
			return fmt.Sprintf("%s did not come back, which fills the batch", hosts(p.down))
		}
		select {
		case r := <-p.reports:
			p.note(r)
		case <-ctx.Done():
		}
	}
}

func (p *progress) note(r report) {
	if r.slotFreed {
		p.busy--
	}
	if r.Down {
		p.down++
	}
	if r.Failed {
		p.failed++
		p.canaryFailed = p.canaryFailed || r.canary
	}
}

func (p *progress) reasonToStop() string {
	switch {
	case p.canaryFailed:
		return "a canary failed"
	case p.failed > p.MaxFail:
		return fmt.Sprintf("%s failed, and the limit is %d", hosts(p.failed), p.MaxFail)
	}
	return ""
}

func (p *progress) hasRoom() bool {
	if len(p.Sizes) == 0 {
		return true
	}
	waveStart := 0
	for i, size := range p.Sizes {
		if p.begun < waveStart+size || i == len(p.Sizes)-1 {
			opensWave := i > 0 && p.begun == waveStart
			return p.busy+p.down < size && (!opensWave || p.busy == 0)
		}
		waveStart += size
	}
	return false
}

func (p *progress) canaries() int {
	total := 0
	for _, size := range p.Sizes[:max(len(p.Sizes)-1, 0)] {
		total += size
	}
	return total
}

func pause(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}

func hosts(n int) string {
	if n == 1 {
		return "1 host"
	}
	return fmt.Sprintf("%d hosts", n)
}
