// Package awake counts only the time in which this process was running, so that
// a closed laptop or a stopped process does not use up a deadline.
package awake

import (
	"context"
	"sync/atomic"
	"time"
)

// A pause of any length costs a Budget at most one step.
const step = 100 * time.Millisecond

// A Budget is an amount of time that can be spent in several goes.
type Budget struct{ left atomic.Int64 }

// NewBudget returns a Budget of d.
func NewBudget(d time.Duration) *Budget {
	b := new(Budget)
	b.Reset(d)
	return b
}

// Reset makes the budget d again.
func (b *Budget) Reset(d time.Duration) { b.left.Store(int64(d)) }

// Left returns what has not been spent.
func (b *Budget) Left() time.Duration { return max(0, time.Duration(b.left.Load())) }

// Spend runs the budget down until stop is called. If it runs out first, the
// context ends with the cause context.DeadlineExceeded.
func (b *Budget) Spend(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	if b.Left() == 0 {
		cancel(context.DeadlineExceeded)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for b.Left() > 0 && ctx.Err() == nil {
			start := time.Now()
			Sleep(ctx, min(step, b.Left()))
			b.left.Add(-int64(min(time.Since(start), 2*step)))
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil); <-done }
}

// WithTimeout is context.WithTimeout in time spent awake.
func WithTimeout(parent context.Context, d time.Duration) (ctx context.Context, stop func()) {
	return NewBudget(d).Spend(parent)
}

// Sleep waits for d, and reports whether the context still lives.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
