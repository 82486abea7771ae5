package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/result"
)

// Work is one host's part in one step. It includes what the host's nested steps do on the Balancer.
type Work struct{ Step, Host string }

func (w Work) String() string { return w.Step + " on " + w.Host }

// History is all that happened to a job. Its times are of one clock.
type History struct {
	Runs    []*Run
	Entries []Entry
	Losses  []Loss
	// Mended holds when the operator mended the cause of each work's failure.
	Mended map[Work]time.Time
	// Edited is when a file was first edited or deleted, if one was.
	Edited time.Time
	// Slack is how far apart two things that happen at once may be noted, on a busy machine.
	Slack time.Duration
}

// Entry is what a host itself noted: a command's run, a file's change or, if it has no Name, a reboot command.
type Entry struct {
	Mark
	Host string
	// Number counts the runs of this command, from 1.
	Number int
	// End is zero for a command that was killed. For a reboot it is when the host was back, if that is known.
	Start, End time.Time
	Failed     bool
}

func (e Entry) succeeded() bool { return !e.Failed && !e.End.IsZero() }

func (e Entry) isGuard() bool { return strings.HasSuffix(e.Name, guardSuffix) }

// last is the last time at which the host is known to have been at this.
func (e Entry) last() time.Time { return cmp.Or(e.End, e.Start) }

func (e Entry) String() string {
	switch {
	case e.Name == "":
		return "reboot"
	case e.End.IsZero():
		return e.Name + " (killed)"
	case e.Failed:
		return e.Name + " (failed)"
	}
	return e.Name
}

// Loss is a fault that may leave an outcome unknown: a crash, a killed wrapper, a deleted job folder or a changed login.
type Loss struct {
	Host     string
	Cause    string
	From, To time.Time
}

// Crash is the Cause of a Loss in which the host crashed.
const Crash = "host crash"

// Order is what the operator asks of one process.
type Order struct {
	Resume, RerunUnknown, RerunStep, KeepSucceeded bool
}

// Refusal says why a process did not begin.
type Refusal int

// The refusals that the operator knows an answer to.
const (
	// NothingToResume: the job died before any of it was on record.
	NothingToResume Refusal = iota + 1
	// Handled: an onfail step has acted on hosts that had succeeded.
	Handled
)

// Run is one process's work on the job.
type Run struct {
	Order
	Started time.Time
	Events  []result.Event
	// Report is the job's report at the end of the process, or nil if there is none.
	Report  *result.Report
	Refusal Refusal
	// Disturbed is set if a fault struck the process, or still lasted when it began.
	Disturbed bool
	// Succeeded is set if the process exited with status 0.
	Succeeded bool
}

// String gives the history as a timeline, for a person who looks into a violation.
func (h *History) String() string {
	type line struct {
		at   time.Time
		text string
	}
	var lines []line
	for i, run := range h.Runs {
		lines = append(lines, line{run.Started, fmt.Sprintf("=== process %d: %+v, refusal %d", i, run.Order, run.Refusal)})
		for _, e := range run.Events {
			lines = append(lines, line{e.Time, "    " + describe(e)})
		}
	}
	for _, e := range h.Entries {
		lines = append(lines, line{e.Start, fmt.Sprintf("%s RUNS %v, run %d, edition %d %s", e.Host, e, e.Number, e.Edition, e.Owner)})
	}
	for _, loss := range h.Losses {
		lines = append(lines, line{loss.From, loss.Host + " SUFFERS " + loss.Cause})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.at.Compare(b.at) })
	var text strings.Builder
	for _, l := range lines {
		fmt.Fprintf(&text, "%9.3f %s\n", l.at.Sub(lines[0].at).Seconds(), l.text)
	}
	return text.String()
}

func describe(e result.Event) string {
	words := []string{string(e.Kind), e.Host, e.Text, strings.Join(e.Errors, " ")}
	if e.Rollout != nil {
		words = append(words, e.Rollout.Name, e.Rollout.From)
	}
	if s := e.State; s != nil && s.Verdict == "" {
		words = append(words, s.ID)
	} else if s != nil {
		words = append(words, fmt.Sprintf("%s %s changed=%t %.90q", s.ID, s.Verdict, s.Changed(), s.Comment))
	}
	if r := e.Return; r != nil {
		words = append(words, string(r.Status), r.Cause, strings.Join(r.Errors, " "))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
