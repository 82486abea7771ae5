package page

import (
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
)

// span is a stretch of one host's time.
type span struct {
	from, to     time.Time
	class, label string
}

// tracer collects each host's spans from events.
type tracer struct {
	spans map[string][]*span
	open  map[track]*span
	last  time.Time
}

// track names what can be open once at a time: on one host, in one rollout, one kind of span.
type track struct{ jid, host, class string }

// The kinds of span while they are open, in the order that they are painted.
const (
	atWork    = "work"
	inState   = "running"
	waiting   = "waiting"
	linkLost  = "link"
	rebooting = "reboot"
)

// stepsRow is the row of a plan's steps. No host has an empty name.
const stepsRow = ""

func (t *tracer) add(e result.Event) {
	switch e.Kind {
	case result.JobStarted: // what an earlier process left open ended, as far as we know, with its last event
		t.closeAll()
	case result.StepStarted:
		if e.State != nil {
			t.begin(track{e.Step, stepsRow, inState}, e.Time, e.State.Label())
		}
	case result.StepFinished:
		t.endState(track{e.Step, stepsRow, inState}, e)
	}
	if e.Host != "" {
		t.addForHost(e)
	}
	t.last = e.Time
}

func (t *tracer) addForHost(e result.Event) {
	on := func(class string) track { return track{e.JID, e.Host, class} }
	end := func(classes ...string) {
		for _, class := range classes {
			t.end(on(class), e.Time)
		}
	}
	switch e.Kind {
	case result.HostStarted:
		t.begin(on(atWork), e.Time, "at work")
	case result.StateStarted:
		if end(waiting); e.State != nil {
			t.begin(on(inState), e.Time, e.State.Label())
		}
	case result.StateFinished:
		end(waiting, rebooting)
		t.endState(on(inState), e)
	case result.Waiting:
		if t.open[on(atWork)] != nil {
			t.begin(on(waiting), e.Time, result.WaitingText(e.Text))
		}
	case result.Rebooting:
		t.begin(on(rebooting), e.Time, "rebooting")
	case result.Booted:
		end(waiting, rebooting, linkLost)
	case result.LinkLost:
		if t.open[on(rebooting)] == nil {
			t.begin(on(linkLost), e.Time, "link lost")
		}
	case result.LinkRestored:
		end(linkLost)
	case result.HostFinished:
		end(inState, waiting, rebooting, linkLost)
		if s, ret := t.end(on(atWork), e.Time), e.Return; s != nil && ret != nil && ret.Shape != result.OfStates {
			s.class, s.label = classOf(string(ret.Status)), ret.Function+": "+string(ret.Status)
		}
	}
}

func (t *tracer) begin(on track, at time.Time, label string) {
	if t.open == nil {
		t.open, t.spans = map[track]*span{}, map[string][]*span{}
	}
	t.end(on, at)
	t.open[on] = &span{from: at, class: on.class, label: label}
	t.spans[on.host] = append(t.spans[on.host], t.open[on])
}

func (t *tracer) end(on track, at time.Time) *span {
	s := t.open[on]
	if s != nil {
		s.to = at
		delete(t.open, on)
	}
	return s
}

func (t *tracer) endState(on track, e result.Event) {
	if e.State == nil {
		return
	}
	if t.open[on] == nil {
		t.begin(on, e.Time, "")
	}
	s := t.end(on, e.Time)
	s.class, s.label = classOf(e.State.Outcome()), e.State.Label()+": "+e.State.Outcome()
}

func (t *tracer) closeAll() {
	for on := range t.open {
		t.end(on, t.last)
	}
}

type timeline struct {
	Ticks []bar
	Steps []bar
	Rows  []hostRow
	// Dense is set where rows must be low for the whole rollout to be seen.
	Dense bool
}

type hostRow struct {
	Host, Outcome, Class string
	Bars                 []bar
}

// bar is a span as it is drawn, in percent of the job's length.
type bar struct {
	Left, Width        string
	Class, Label, Took string
}

func (t *tracer) timeline(hosts []result.Return, course result.Course) timeline {
	const denseFrom = 40
	t.closeAll()
	a := axis{start: course.Started, length: max(course.Last.Sub(course.Started), time.Millisecond)}
	line := timeline{Ticks: a.ticks(), Steps: a.bars(t.spans[stepsRow]), Dense: len(hosts) >= denseFrom}
	for i := range hosts {
		outcome := hosts[i].Outcome(course.Test)
		line.Rows = append(line.Rows, hostRow{hosts[i].Host, outcome, classOf(outcome), a.bars(t.spans[hosts[i].Host])})
	}
	return line
}

type axis struct {
	start  time.Time
	length time.Duration
}

func (a axis) percent(d time.Duration) string {
	return fmt.Sprintf("%.2f", min(max(100*float64(d)/float64(a.length), 0), 100))
}

// bars leaves out unchanged states too short to see, which would be most of a large page.
func (a axis) bars(spans []*span) []bar {
	var bars []bar
	for _, s := range spans {
		took := s.to.Sub(s.from)
		if s.class != "unchanged" || took > a.length/500 || len(spans) == 1 {
			bars = append(bars, bar{a.percent(s.from.Sub(a.start)), a.percent(took), s.class, words.Cut(words.Line(s.label), 200), words.Duration(took)})
		}
	}
	return bars
}

func (a axis) ticks() []bar {
	const most = 8
	step := time.Millisecond
	// 1, 2, 5, 10 ... 500 ms, 1, 2, 5, 10, 30 s, 1, 2, 5, 10, 30 min, 1 h, and doubling from there.
	factors := []float64{2, 2.5, 2, 2, 2.5, 2, 2, 2.5, 2, 2, 2.5, 2, 3, 2, 2, 2.5, 2, 3, 2}
	for i := 0; a.length/step >= most; i++ {
		step = time.Duration(float64(step) * factors[min(i, len(factors)-1)])
	}
	var ticks []bar
	for at := time.Duration(0); at < a.length-step/3; at += step {
		label := fmt.Sprintf("%d ms", at.Milliseconds())
		if step >= time.Second {
			label = strings.TrimSuffix(strings.TrimSuffix(words.Seconds(at), " 0 s"), " 0 min")
		}
		ticks = append(ticks, bar{Left: a.percent(at), Label: label})
	}
	return ticks
}
