package progress

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/english"
)

const (
	// A rollout of up to fewHosts is told state by state; a larger one by its failures and its counts.
	fewHosts = 20
	// slow is the time after which a state is worth a line even if it changes nothing.
	slow = 2 * time.Second
	// heartbeat is the time between two counts of a rollout in progress.
	heartbeat = 15 * time.Second
	// linesPerBeat bounds the lines about single hosts of a large rollout between two heartbeats.
	linesPerBeat = 20
	// maxQueued bounds, in bytes, the lines that wait for an output which has stalled.
	maxQueued   = 16 << 20
	maxPartial  = 64 << 10
	reasonWidth = 200

	leaveAdvice = "Letting the running hosts finish. Press Ctrl-C again to leave now."
)

// narrator chooses the lines that stay. With a live view, those are only what the view cannot keep showing.
type narrator struct {
	// resumed is when this process took the job up, or zero.
	resumed time.Time
	Options
	board   *board
	palette words.Palette
	live    bool

	queue        []string
	queued, lost int
	lastBeat     time.Time
	spent        int
}

func (n *narrator) say(color words.Color, format string, args ...any) {
	n.enqueue(n.palette.Paint(color, words.Line(fmt.Sprintf(format, args...))))
}

func (n *narrator) enqueue(line string) {
	if n.queued += len(line) + 1; n.queued > maxQueued {
		n.lost++
		return
	}
	n.queue = append(n.queue, line)
}

func (n *narrator) take() []string {
	lines := n.queue
	if n.lost > 0 {
		lines = append(lines, fmt.Sprintf("(%s left out: the output could not keep up)", english.Count(n.lost, "line")))
	}
	n.queue, n.queued, n.lost = nil, 0, 0
	return lines
}

// inDetail reports whether a rollout's ordinary course is told.
func (n *narrator) inDetail(l *lane) bool {
	return n.Verbose || (!n.live && len(l.Hosts) <= fewHosts && l.From == "")
}

// mayTell reports whether there is room for one more line about a single host, and takes it.
func (n *narrator) mayTell(l *lane) bool {
	if n.Verbose || (l != nil && len(l.Hosts) <= fewHosts) {
		return true
	}
	if n.spent++; n.spent == linesPerBeat+1 {
		n.say(words.Faint, "(for now, further hosts are only counted; -v shows all)")
	}
	return n.spent <= linesPerBeat
}

// before tells what needs the board as it was before the event.
func (n *narrator) before(e result.Event) {
	l, r := n.board.lane(e.JID), n.board.row(e)
	switch {
	case e.Kind == result.Printed && n.Stream:
		n.stream(e, r)
	case e.Kind == result.StateFinished && e.State != nil && l != nil:
		n.flushPartial(r)
		n.stateFinished(l, e.Host, e.State)
	case e.Kind == result.HostFinished && e.Return != nil && l != nil:
		n.flushPartial(r)
		n.hostFinished(l, r, e)
	case e.Kind == result.RolloutStopped && l != nil && !n.board.interrupted:
		n.say(words.LightYellow, "%s: no new host starts: %s", l.title(), e.Text)
	}
}

func (n *narrator) after(e result.Event) {
	l := n.board.lane(e.JID)
	switch e.Kind {
	case result.JobStarted:
		if job := n.board.job; job.Resumed {
			n.resumed = e.Time
			n.say("", "Resuming job %s: %s %s", job.JID, job.Command, job.Subject)
		}
		if end := n.board.job.Deadline; !end.IsZero() {
			n.say("", "The window ends at %s.", end.Local().Format("2006-01-02 15:04:05 MST"))
		}
	case result.RolloutStarted:
		if l != nil {
			n.rolloutStarted(l)
		}
	case result.StepFinished:
		if s := e.State; s != nil && s.Failed() && n.board.paused {
			n.say(words.LightYellow, "%s: not finished, %s", s.Label(), n.when(s))
		} else if s != nil {
			n.say(words.StateColor(s, s.Changed()), "%s: %s, %s%s", s.Label(), s.Outcome(), n.when(s), why(s))
		}
	case result.Interrupted:
		n.say(words.LightYellow, "No new host starts: %s.", cmp.Or(e.Text, "the job was interrupted"))
		if !n.live && e.Code == diag.Other && n.board.anyRunning() {
			n.say("", leaveAdvice)
		}
	case result.Approved, result.Skipped:
		n.say("", "%s.", e.Text)
	case result.Warned, result.Noted:
		n.remark(l, e)
	case result.Rebooting, result.Booted, result.LinkLost, result.LinkRestored, result.Waiting:
		if isRollouts := l != nil && e.Host == ""; isRollouts {
			n.say(words.LightYellow, "%s: %s", l.title(), happening(e))
		} else if n.Verbose || (!n.live && (l == nil || len(l.Hosts) <= fewHosts)) {
			n.say("", "%s%s", about(e.Host), happening(e))
		}
	}
}

// when returns how long a state took, or says that its result is only played back.
func (n *narrator) when(s *result.State) string {
	if s.Started.Before(n.resumed) {
		return "before this resume"
	}
	return words.Duration(s.Duration)
}

func why(s *result.State) string {
	if s.Why == "" {
		return ""
	}
	return "; " + words.Cut(words.Line(s.Why), reasonWidth)
}

func about(host string) string {
	if host == "" {
		return ""
	}
	return host + ": "
}

func happening(e result.Event) string {
	switch e.Kind {
	case result.Rebooting:
		return "rebooting"
	case result.Booted:
		return "up again after the reboot"
	case result.LinkLost:
		return strings.TrimSuffix("link lost, reconnecting: "+e.Text, ": ")
	case result.LinkRestored:
		return "link restored"
	}
	return result.WaitingText(e.Text)
}

func (n *narrator) remark(l *lane, e result.Event) {
	switch {
	case e.Kind == result.Noted && n.Verbose:
		n.say(words.Faint, "%s%s", about(e.Host), e.Text)
	case e.Kind == result.Warned && (e.Host == "" || n.mayTell(l)):
		n.say(words.LightYellow, "warning: %s%s", about(e.Host), e.Text)
	}
}

func (n *narrator) rolloutStarted(l *lane) {
	if !n.Verbose && (l.From != "" || (l.Name == "" && len(l.Batch) == 0)) {
		return
	}
	text := about(l.Name) + l.Function + " on " + english.Count(len(l.Hosts), "host")
	if len(l.Batch) > 0 {
		text += ", " + words.Batch(l.Batch)
	}
	n.say("", "%s", text)
}

func (n *narrator) stateFinished(l *lane, host string, s *result.State) {
	worthALine := n.Verbose || s.Failed() || (s.Verdict == result.True && s.Changed()) || s.Duration >= slow
	if n.inDetail(l) && worthALine {
		n.say(words.StateColor(s, s.Changed()), "%s: %s %s, %s%s", host, words.Cut(words.Line(s.Label()), reasonWidth), s.Outcome(), n.when(s), why(s))
	}
	// The ending says the same; a line here is for those who could still stop the rollout.
	for _, warning := range s.Warnings {
		if len(l.Batch) > 0 && n.mayTell(l) {
			n.say(words.LightYellow, "warning: %s: %s", host, words.Cut(words.Line(warning), reasonWidth))
		}
	}
}

func (n *narrator) hostFinished(l *lane, r *row, e result.Event) {
	switch ret := e.Return; {
	case ret.Status == result.NotStarted:
	case ret.Status != result.Succeeded:
		// The ending says the same; a line here is for those who would wait long for that.
		othersGoOn := l.finished()+1 < len(l.Hosts) && (len(l.Batch) > 0 || e.Time.Sub(l.started) >= slow)
		if (n.Verbose || othersGoOn || l.Name != "") && n.mayTell(l) {
			n.say(words.Red, "%s: %s: %s", e.Host, ret.Status, words.Cut(words.Line(ret.Reason()), reasonWidth))
		}
	case r != nil && n.inDetail(l) && (n.Verbose || len(l.Batch) > 0 || e.Time.Sub(r.started) >= slow):
		n.say(words.Green, "%s: done, %s (%d of %d)", e.Host, words.Duration(e.Time.Sub(r.started)), l.finished()-l.skipped+1, len(l.Hosts))
	}
}

// stream tells each whole line of a command's output. Of a line that redraws itself, it tells the last form.
func (n *narrator) stream(e result.Event, r *row) {
	if r == nil {
		r = &row{Activity: result.Activity{Host: e.Host}}
		defer n.flushPartial(r)
	}
	text := r.partial + e.Text
	end := strings.LastIndexByte(text, '\n') + 1
	for line := range strings.Lines(text[:end]) {
		n.printed(r.Host, line)
	}
	if r.partial = text[end:]; len(r.partial) > maxPartial {
		n.flushPartial(r)
	}
}

func (n *narrator) flushPartial(r *row) {
	if r != nil && r.partial != "" {
		n.printed(r.Host, r.partial)
		r.partial = ""
	}
}

func (n *narrator) printed(host, line string) {
	line = strings.TrimRight(line, "\r\n")
	line = line[strings.LastIndexByte(line, '\r')+1:]
	n.enqueue(n.palette.Paint(words.Faint, words.Line(host)+" |") + " " + words.Plain(line))
}

// tick tells of work that goes on without an event.
func (n *narrator) tick(now time.Time) {
	beat := now.Sub(n.lastBeat) >= heartbeat
	if beat {
		n.lastBeat, n.spent = now, 0
	}
	if n.live {
		return
	}
	for _, l := range n.board.lanes {
		if beat && l.From == "" {
			n.beat(l, now)
		} else if n.inDetail(l) {
			n.announceSlow(l, now)
		}
	}
	if beat {
		for _, s := range n.board.ownSteps() {
			n.say("", "%s", s.doing(now))
		}
	}
}

func (n *narrator) announceSlow(l *lane, now time.Time) {
	for _, r := range l.rows() {
		alreadyTold := r.Rebooting || r.LinkLost || r.WaitingFor != "" || r.announced.Equal(r.Since)
		if now.Sub(r.Since) >= slow && !alreadyTold {
			r.announced = r.Since
			n.say("", "%s: running %s", r.Host, words.Cut(words.Line(r.Doing()), reasonWidth))
		}
	}
}

func (n *narrator) beat(l *lane, now time.Time) {
	const longest = 3
	n.say("", "%s: %s", l.title(), l.counts(now))
	rows := l.rows()
	for _, r := range rows[:min(len(rows), longest)] {
		n.enqueue("  " + strings.TrimSuffix(words.Line(r.Host)+": "+r.doing(now, reasonWidth)+": "+words.Cut(r.lastLine, reasonWidth), ": "))
	}
	if len(rows) > longest {
		n.enqueue("  " + describeRest(rows[longest:]))
	}
}
