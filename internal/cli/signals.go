package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// burstTime is how long after a request to stop further signals belong to it. A closing
// terminal, timeout(1) and service managers each send more than one.
const burstTime = 300 * time.Millisecond

// NotifyInterrupts returns the signals that ask the process to stop. One that
// was ignored when it started, as SIGHUP is under nohup, stays ignored.
func NotifyInterrupts() <-chan os.Signal {
	interrupts := make(chan os.Signal, 8)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(interrupts, s)
		}
	}
	return interrupts
}

// watchInterrupts closes stop at the first request to stop, and ends the context at the second.
// A hang-up is never the second: nobody is there who would rather not wait.
func watchInterrupts(parent context.Context, interrupts <-chan os.Signal) (ctx context.Context, stop <-chan struct{}, release func()) {
	ctx, cancel := context.WithCancel(parent)
	first := make(chan struct{})
	go func() {
		var firstAt time.Time
		for {
			select {
			case <-ctx.Done():
				return
			case s := <-interrupts:
				if firstAt.IsZero() {
					firstAt = time.Now()
					close(first)
				} else if s != syscall.SIGHUP && time.Since(firstAt) > burstTime {
					cancel()
				}
			}
		}
	}()
	return ctx, first, cancel
}
