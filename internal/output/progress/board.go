package progress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/english"
)

// board is what is going on now. Unlike a result.Report it keeps no results, and can be read often.
type board struct {
	job         result.Job
	lanes       []*lane // the rollouts that have hosts left
	steps       []*step // the steps in progress
	interrupted bool
	paused      bool
}

type step struct {
	path, label, waitingFor string
	started                 time.Time
}

// lane is a rollout in progress.
type lane struct {
	*result.Rollout
	jid, step string
	started   time.Time
	stopped   bool
	// waitingFor is what keeps the next host from starting, if that is no other host.
	waitingFor string
	running    map[string]*row
	// done, failed and skipped count the hosts that succeeded, did not, and were not started.
	done, failed, skipped int
	// worked is the time that timed hosts took together.
	worked time.Duration
	timed  int
}

// row is a host at work.
type row struct {
	result.Activity
	// finished counts its states. Their results are not kept, as there may be thousands.
	finished        int
	started, lostAt time.Time
	lastLine        string
	// partial is output after the last line break, and announced the Since of what was last said of the host.
	partial   string
	announced time.Time
}

func (b *board) lane(jid string) *lane {
	if i := slices.IndexFunc(b.lanes, func(l *lane) bool { return l.jid == jid }); i >= 0 {
		return b.lanes[i]
	}
	return nil
}

func (b *board) anyRunning() bool {
	return len(b.steps) > 0 || slices.ContainsFunc(b.lanes, func(l *lane) bool { return len(l.running) > 0 })
}

func (b *board) row(e result.Event) *row {
	if l := b.lane(e.JID); l != nil {
		return l.running[e.Host]
	}
	return nil
}

func (b *board) add(e result.Event) {
	switch l := b.lane(e.JID); {
	case e.Kind == result.JobStarted && e.Job != nil:
		b.job = *e.Job
	case e.Kind == result.Interrupted:
		b.interrupted, b.paused = true, e.Code != diag.Other
	case e.Kind == result.StepStarted && e.State != nil:
		b.steps = append(b.steps, &step{path: e.Step, label: e.State.Label(), started: e.Time})
	case e.Kind == result.StepFinished:
		b.steps = slices.DeleteFunc(b.steps, func(s *step) bool { return s.path == e.Step })
		b.lanes = slices.DeleteFunc(b.lanes, func(l *lane) bool { return l.step == e.Step })
	case e.Kind == result.RolloutStarted && e.Rollout != nil:
		b.lanes = slices.DeleteFunc(b.lanes, func(old *lane) bool { return old == l })
		b.lanes = append(b.lanes, &lane{Rollout: e.Rollout, jid: e.JID, step: e.Step, started: e.Time, running: map[string]*row{}})
	case e.Kind == result.Waiting && l != nil && e.Host == "":
		l.waitingFor = e.Text
	case e.Kind == result.Waiting && b.row(e) == nil:
		for _, s := range b.steps {
			if s.path == e.Step {
				s.waitingFor = e.Text
			}
		}
	case l != nil:
		l.add(e)
	}
	b.lanes = slices.DeleteFunc(b.lanes, func(l *lane) bool { return l.finished() >= len(l.Hosts) })
}

func (l *lane) add(e result.Event) {
	switch r := l.running[e.Host]; {
	case e.Kind == result.RolloutStopped:
		l.stopped = true
	case e.Kind == result.HostStarted:
		l.waitingFor = ""
		l.running[e.Host] = &row{started: e.Time, Activity: result.Activity{Host: e.Host, Function: l.Function, Since: e.Time, Total: e.Count}}
	case e.Kind == result.HostFinished && e.Return != nil:
		l.finish(e, r)
	case r != nil:
		r.Add(e)
		r.finished, r.Done = r.finished+len(r.Done), r.Done[:0]
		switch e.Kind {
		case result.StateStarted:
			r.lastLine = ""
		case result.LinkLost:
			r.lostAt = e.Time
		case result.Printed:
			r.lastLine = cmp.Or(words.LastLine(e.Text), r.lastLine)
		}
	}
}

func (l *lane) finish(e result.Event, r *row) {
	switch e.Return.Status {
	case result.Succeeded:
		l.done++
	case result.NotStarted:
		l.skipped++
	default:
		l.failed++
	}
	if r != nil && e.Return.Answered() {
		l.worked, l.timed = l.worked+e.Time.Sub(r.started), l.timed+1
	}
	delete(l.running, e.Host)
}

func (l *lane) title() string { return words.Line(cmp.Or(l.Name, l.Function)) }

func (l *lane) finished() int { return l.done + l.failed + l.skipped }

func (l *lane) waiting() int { return max(0, len(l.Hosts)-l.finished()-len(l.running)) }

// counts returns a text such as "12 done, 4 running, 1 failed, 183 waiting, about 9 min 10 s left".
func (l *lane) counts(now time.Time) string {
	if l.waiting() == len(l.Hosts) && !l.stopped && l.waitingFor == "" {
		return "checking that " + english.Count(len(l.Hosts), "host") + " can be reached" // nothing else comes before the first start
	}
	parts := []string{fmt.Sprintf("%d done", l.done), fmt.Sprintf("%d running", len(l.running))}
	add := func(n int, label string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, label))
		}
	}
	add(l.failed, "failed")
	if l.stopped {
		add(l.skipped+l.waiting(), "not started")
	} else {
		add(l.skipped, "not started")
		add(l.waiting(), "waiting")
	}
	if l.waitingFor != "" && !l.stopped {
		parts = append(parts, words.Line(result.WaitingText(l.waitingFor)))
	} else if left := l.timeLeft(now); left >= time.Second {
		parts = append(parts, "about "+words.Seconds(left)+" left")
	}
	return strings.Join(parts, ", ")
}

// timeLeft supposes that each host takes as long as those before it did on average. It is 0 until one has finished.
func (l *lane) timeLeft(now time.Time) time.Duration {
	if l.timed == 0 {
		return 0
	}
	mean := l.worked / time.Duration(l.timed)
	var work, longest time.Duration
	if !l.stopped && l.waiting() > 0 {
		work, longest = mean*time.Duration(l.waiting()), mean
	}
	for _, r := range l.running {
		rest := max(0, mean-now.Sub(r.started))
		work, longest = work+rest, max(longest, rest)
	}
	window := max(1, len(l.running))
	if len(l.Batch) > 0 {
		window = max(window, l.Batch[len(l.Batch)-1])
	}
	return max(longest, work/time.Duration(window))
}

// rows returns the hosts at work, those first that are likeliest to be stuck.
func (l *lane) rows() []*row {
	lost := func(r *row) int {
		if r.LinkLost && !r.Rebooting {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Values(l.running), func(a, b *row) int {
		return cmp.Or(lost(a)-lost(b), a.Since.Truncate(time.Second).Compare(b.Since.Truncate(time.Second)), strings.Compare(a.Host, b.Host))
	})
}

// doing returns a text such as "rebooting, 42 s", in which the activity takes at most that many columns.
func (r *row) doing(now time.Time, columns int) string {
	since := r.Since
	if r.LinkLost && !r.Rebooting {
		since = r.lostAt
	}
	return words.Cut(words.Line(r.Doing()), columns) + ", " + words.Seconds(now.Sub(since))
}

// ownSteps returns the steps in progress that no lane or inner step stands for.
func (b *board) ownSteps() []*step {
	return slices.DeleteFunc(slices.Clone(b.steps), func(s *step) bool {
		return slices.ContainsFunc(b.lanes, func(l *lane) bool { return l.step == s.path }) ||
			slices.ContainsFunc(b.steps, func(inner *step) bool { return strings.HasPrefix(inner.path, s.path+"/") })
	})
}

func (s *step) doing(now time.Time) string {
	text := s.label
	if s.waitingFor != "" {
		text += ": " + result.WaitingText(s.waitingFor)
	}
	return words.Line(text) + ", " + words.Seconds(now.Sub(s.started))
}
