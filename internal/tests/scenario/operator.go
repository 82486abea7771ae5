package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/result"
)

// Fleet is what the operator works with.
type Fleet interface {
	// Run starts or resumes the job, and waits until that process has ended.
	Run(Order) *Run
	// Mend lets the commands of a work succeed that fail until it is mended.
	Mend(Work)
	// Entries returns what the hosts have noted so far.
	Entries() []Entry
}

// maxCalmRuns is far more than any scenario needs once the faults are over.
const maxCalmRuns = 40

// Operate sees a job through: it resumes it, mends what failed and answers refusals,
// until the job has succeeded or a resume changes nothing. Only then may it pass
// --rerun-unknown. The caller adds Losses and Edited.
func (s *Scenario) Operate(fleet Fleet) *History {
	h := &History{Mended: map[Work]time.Time{}}
	var order Order
	// How the job stood after the last process, and before the last --rerun-unknown, if no fault has struck since.
	standing, beforeRerun := "", ""
	for calm := 0; calm < maxCalmRuns; {
		run := fleet.Run(order)
		h.Runs = append(h.Runs, run)
		if calm++; run.Disturbed {
			calm, standing, beforeRerun = 0, "", ""
		}
		switch {
		case run.Succeeded:
			return h.closed(fleet)
		case run.Refusal == NothingToResume:
			order = Order{}
			continue
		case run.Refusal == Handled:
			order.RerunStep, order.KeepSucceeded = s.RerunStep, !s.RerunStep
			continue
		}
		order = Order{Resume: true}
		if run.Report == nil {
			continue
		}
		hasUnknown := s.lookInto(run.Report, fleet, h)
		if run.Disturbed {
			continue
		}
		before := standing
		if standing = standingOf(run.Report); standing != before || failedForNow(fleet.Entries(), run.Started) {
			continue
		}
		if !hasUnknown || !s.RerunUnknown || standing == beforeRerun {
			break
		}
		order.RerunUnknown, beforeRerun, standing = true, standing, ""
	}
	return h.closed(fleet)
}

func (h *History) closed(fleet Fleet) *History {
	h.Entries = slices.SortedStableFunc(slices.Values(fleet.Entries()), func(a, b Entry) int { return a.Start.Compare(b.Start) })
	return h
}

// lookInto mends what has failed, and reports whether an outcome is unknown for good.
func (s *Scenario) lookInto(report *result.Report, fleet Fleet, h *History) (hasUnknown bool) {
	for work, ret := range s.returns(report) {
		hasUnknown = hasUnknown || isUnknownForGood(ret)
		needsMending := slices.ContainsFunc(allStates(s.step(work.Step).States), func(s *State) bool { return s.Outcome == FailsUntilMended })
		if ret.Status == result.Failed && needsMending && h.Mended[work].IsZero() {
			h.Mended[work] = time.Now()
			fleet.Mend(work)
		}
	}
	return hasUnknown
}

// returns gives each work's return in the latest of its step's rollouts that started it.
func (s *Scenario) returns(report *result.Report) map[Work]*result.Return {
	returns := map[Work]*result.Return{}
	for _, outcome := range report.Outcomes() {
		for i, ret := range outcome.Returns {
			if outcome.From != "" {
				continue
			}
			if work := (Work{s.step(outcome.Name).ID, ret.Host}); returns[work] == nil || ret.Status != result.NotStarted {
				returns[work] = &outcome.Returns[i]
			}
		}
	}
	return returns
}

// isUnknownForGood reads a return as the operator does: it either offers to run the host again, or to collect its result.
func isUnknownForGood(ret *result.Return) bool {
	return ret.Status == result.Unknown && strings.Contains(ret.Cause, "--rerun-unknown")
}

func standingOf(report *result.Report) string {
	standing := map[Work]result.Status{}
	for _, outcome := range report.Outcomes() {
		for _, ret := range outcome.Returns {
			standing[Work{outcome.Name + outcome.From, ret.Host}] = ret.Status
		}
	}
	return fmt.Sprint(standing)
}

// failedForNow reports whether a command has failed, since a time, that need not fail again.
func failedForNow(entries []Entry, since time.Time) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Failed && e.Outcome != FailsAlways && !e.Start.Before(since) })
}
