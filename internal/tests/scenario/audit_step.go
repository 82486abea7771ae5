package scenario

import (
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/result"
)

// checkStep checks what concerns a step's hosts together.
func (a *audit) checkStep(step *Step) {
	if step.Kind == AwaitBoots {
		a.checkWait(step)
		return
	}
	tries := slices.DeleteFunc(a.triesOf(step, ""), func(t *try) bool { return len(t.entries) == 0 })
	a.checkBatch(step, tries)
	a.checkAttempts(step, tries)
	a.checkStarts(step)
}

// busyUntil is when a try's host was last at work or down, by its own history.
// A command whose outcome is unknown may go on after its slot is freed.
func (t *try) busyUntil() time.Time {
	end := t.entries[len(t.entries)-1].last()
	if unknown := t.announced(isUnknownForGood); unknown != nil && unknown.Time.Before(end) {
		return unknown.Time
	}
	return end
}

func (a *audit) checkBatch(step *Step, tries []*try) {
	if len(step.Batch) == 0 {
		return
	}
	for _, t := range tries {
		now := t.entries[0].Start
		size := step.Batch[0] // until a canary has succeeded
		if slices.ContainsFunc(a.events, func(e event) bool {
			return e.step == step && e.Return != nil && e.Return.Status == result.Succeeded && e.Time.Before(now)
		}) {
			size = slices.Max(step.Batch)
		}
		busy := []string{t.Host}
		for _, other := range tries {
			if !slices.Contains(busy, other.Host) && !other.entries[0].Start.After(now) && other.busyUntil().After(now) {
				busy = append(busy, other.Host)
			}
		}
		if len(busy) > size {
			a.violate(WithinBatch, "%s: %v were at work or down at once, in a batch of %d", step.ID, busy, size)
		}
	}
}

// checkAttempts checks that a step's retries count across resumes, until the step has ended.
func (a *audit) checkAttempts(step *Step, tries []*try) {
	if step.Attempts == 0 {
		return
	}
	var ends []time.Time
	stopping := -1 // the last process that was told to stop
	for _, e := range a.events {
		if e.Kind == result.Interrupted {
			stopping = e.run
		} else if e.Kind == result.StepFinished && e.step == step && (e.run != stopping || !e.State.Failed()) {
			ends = append(ends, e.Time)
		}
	}
	type round struct {
		host   string
		number int
	}
	counts := map[round]int{}
	for _, t := range tries {
		number, _ := slices.BinarySearchFunc(ends, t.entries[0].Start, time.Time.Compare)
		r := round{t.Host, number}
		if t.reason == afterUnknown {
			continue
		}
		if counts[r]++; counts[r] == step.Attempts+1 {
			a.violate(AtMostOnce, "%v was tried more than its %d attempts before the step ended", t.Work, step.Attempts)
		}
	}
}

// checkStarts checks that no new host starts after an interrupt, or once too many have failed.
func (a *audit) checkStarts(step *Step) {
	type pass struct {
		run int
		jid string
	}
	stopped, failures := map[int]time.Time{}, map[pass][]time.Time{}
	for _, e := range a.events {
		p := pass{e.run, e.JID}
		switch {
		case e.Kind == result.Interrupted:
			stopped[e.run] = e.Time
		case e.step != step:
		case e.Kind == result.HostFinished && hasFailed(e.Return):
			failures[p] = append(failures[p], e.Time)
		case e.Kind != result.HostStarted || !a.triesOf(step, e.Host)[0].began.Equal(e.Time):
		case !stopped[e.run].IsZero() && e.Time.Sub(stopped[e.run]) > a.Slack:
			a.violate(NothingNew, "%s started on %s after an interrupt", step.ID, e.Host)
		case step.MaxFail != nil && step.Attempts == 0 && len(failures[p]) > *step.MaxFail && e.Time.Sub(failures[p][*step.MaxFail]) > a.Slack:
			a.violate(NothingNew, "%s started on %s after more than %d hosts had failed", step.ID, e.Host, *step.MaxFail)
		}
	}
}

// checkWait checks that hosts had booted anew when a wait for them succeeded.
func (a *audit) checkWait(step *Step) {
	for _, e := range a.events {
		if e.step != step || e.Kind != result.StepFinished || e.State.Failed() {
			continue
		}
		for _, host := range step.Hosts {
			isBack := slices.ContainsFunc(a.Entries, func(boot Entry) bool { return boot.Name == "" && boot.Host == host && !boot.last().After(e.Time) })
			if !isBack && !slices.ContainsFunc(a.Losses, func(l Loss) bool { return l.Host == host && l.From.Before(e.Time) }) {
				a.violate(SuccessHappened, "%s saw a new boot of %s, which had none", step.ID, host)
			}
		}
	}
}
