package steps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// noHosts is the result of a step whose target picked none.
func (a *Targeting) noHosts(done fanout.Result, phrase string, expected bool) staterun.StepResult {
	outcome := modules.Outcome{Comment: "Skipped: --limit leaves none of its hosts."}
	if !done.LimitedAway {
		outcome.Comment = fmt.Sprintf("%s: the target '%s' matches no host; 'plan hosts' lists them.", phrase, value.Str(a.Target.expression))
	}
	return staterun.StepResult{Outcome: outcome, Failed: expected && !done.LimitedAway}
}

// judge derives a step's result from its hosts' returns, the same way with and without a batch.
func judge(pace fanout.Pace, done fanout.Result, success, failure string) staterun.StepResult {
	var failed, excused, notStarted, skipped []string
	atWork := false
	for _, ret := range done.Returns {
		switch {
		case ret.Status == result.Succeeded:
		case done.Skipped[ret.Host] && !slices.Contains(pace.Excused, ret.Host):
			skipped = append(skipped, ret.Host)
		case (ret.Status == result.Unknown || ret.Status == result.Paused) && done.Down[ret.Host]:
			// No allowance covers it: only a job that has not succeeded can be resumed to finish it.
			failed, atWork = append(failed, ret.Host), true
		case ret.Status == result.NotStarted && !done.Skipped[ret.Host]:
			notStarted = append(notStarted, ret.Host)
		case slices.Contains(pace.Excused, ret.Host):
			excused = append(excused, ret.Host)
		default:
			failed = append(failed, ret.Host)
		}
	}
	var step staterun.StepResult
	failsAnyway := len(failed) > pace.AllowFail || len(notStarted) > 0 || atWork
	step.Failed, step.Excused = failsAnyway || len(skipped) > 0, !failsAnyway && len(skipped) > 0
	lines := []string{listing(failure, slices.Sorted(slices.Values(slices.Concat(failed, skipped))), "")}
	if !step.Failed {
		lines = []string{success, listing("Failures that were allowed: ", append(failed, excused...), "")}
	}
	if len(notStarted) > 0 {
		lines = append(lines, listing("Not started: ", notStarted, ""), "The rollout stopped: "+done.Stopped+".")
	}
	step.Comment = strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	if !done.Batched {
		step.JID = done.JID
	}
	return step
}

// conclude judges a rollout, and tells the step's session of hosts whose work is in doubt: no retry may start over on those.
func (a *Targeting) conclude(c *staterun.StepCall, done fanout.Result, success, failure string) staterun.StepResult {
	s, step := c.Session, judge(a.Pace(), done, success, failure)
	for _, ret := range done.Returns {
		unknown, down := ret.Status == result.Unknown && !done.Skipped[ret.Host], done.Down[ret.Host]
		switch {
		case down && !ret.Answered():
			s.AddDoubts(session.Doubts{Uncertain: 1, Unfinished: 1})
		case down || unknown:
			s.AddDoubts(session.Doubts{Uncertain: 1})
		}
		if s.Node.IsController || !step.Failed || ret.Answered() || ret.Status == result.NotStarted {
			continue
		}
		// A nested step passes its target's fate to its own host, which a resume would else start over.
		if unknown {
			s.NoteUnknown(&session.UnknownError{Why: "On " + ret.Host + ": " + ret.Cause})
		}
		if down || (!unknown && !slices.Contains(a.FailMinions, ret.Host)) {
			step.Paused = &session.PausedError{Cause: fmt.Errorf("the step '%s' could not be finished on %s: %s", c.State.ID, ret.Host, ret.Cause)}
		}
	}
	return step
}
