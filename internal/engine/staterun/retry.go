package staterun

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

type retry struct {
	Attempts int           `salt:"attempts" default:"2"`
	Until    bool          `salt:"until" default:"true"`
	Interval time.Duration `salt:"interval" default:"30"`
	Splay    time.Duration `salt:"splay"`
}

var retrySignature = signature.New(reflect.TypeFor[retry](), "retry", nil, "", nil)

func (r *retry) DecodeArg(v value.Value, _ value.Origin) error {
	if on, isBool := v.(bool); isBool {
		if err := retrySignature.Decode(r, nil, nil); err != nil || on {
			return err
		}
		r.Attempts = 1
		return nil
	}
	settings, err := signature.Map(v)
	if err != nil {
		return errors.New("expected true, or a map such as {attempts: 5, interval: 10}")
	}
	return retrySignature.Decode(r, nil, settings)
}

// callWithRetries makes attempts until one is good enough, or no other may follow.
// Each that another follows is closed on the record, so attempts count across resumes.
func (r *Run) callWithRetries(ctx context.Context, c *stateCall) requisite.Result {
	started, done := time.Now(), requisite.Result{State: r.blank(c.Call)}
	for {
		number := c.saved.Spent + 2 - c.saved.Start.FirstAttempt
		retries := c.saved.Retries[max(len(c.saved.Retries)-(number-1), 0):]
		if err := r.waitToRetry(ctx, c, number, retries); err != nil {
			done.Verdict, done.Comment = result.False, err.Error()
			return finished(done, started, number-1, retries)
		}
		before := r.Session.Doubts()
		a := r.newAttempt(c)
		done = a.run(ctx)
		c.inner = a.frame.State.Inner
		if !r.mayRetry(c.declared, number, done.Verdict) || r.Session.Doubts() != before {
			if a.step.Paused != nil {
				_ = r.Session.Lose(a.step.Paused)
			}
			return finished(done, started, number, retries)
		}
		settings := c.declared.retry
		splay := r.Session.Job.Random(fmt.Sprint(r.Session.Node.ID(), done.Key(), number)).Int64N(int64(settings.Splay) + 1)
		r.settle(c, func() {
			c.saved.NoteRetry(record.Retry{
				Comment: fmt.Sprintf("Attempt %d: Returned a result of \"%s\", with the following comment: \"%s\"", number, value.Str(done.Verdict.Value()), done.Comment),
				NextAt:  time.Now().Add(settings.Interval + time.Duration(splay)),
				Inner:   c.inner,
			})
		})
	}
}

func finished(done requisite.Result, started time.Time, attempts int, retries []record.Retry) requisite.Result {
	var comments []string
	for _, earlier := range retries {
		comments = append(comments, earlier.Comment)
	}
	done.Comment = strings.Join(append(comments, done.Comment), "\n")
	done.Started, done.Duration, done.Calls = started, time.Since(started), attempts
	return done
}

func (r *Run) mayRetry(d *Declaration, attempt int, verdict result.Verdict) bool {
	if d.retry == nil || d.Invalid != nil || r.View.Test || r.Session.Fate().Down || r.Halted() {
		return false
	}
	return attempt < d.retry.Attempts && (verdict == result.True) != d.retry.Until
}

// waitToRetry waits out what is left of the interval before an attempt, unless an earlier process has begun it.
func (r *Run) waitToRetry(ctx context.Context, c *stateCall, attempt int, retries []record.Retry) error {
	if len(retries) == 0 || c.declared.retry == nil {
		return nil
	}
	if next := c.saved.Attempt(); next.Resumed() || next.Begun() {
		return nil
	}
	settings := c.declared.retry
	r.Session.Emit(result.Event{Kind: result.Waiting, Text: fmt.Sprintf("attempt %d of %d", attempt, settings.Attempts)})
	ctx, cancel := r.Session.Interruptible(ctx)
	defer cancel()
	return r.Session.Pause(ctx, min(time.Until(retries[len(retries)-1].NextAt), settings.Interval+settings.Splay))
}
