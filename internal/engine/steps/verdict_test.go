package steps

import (
	"testing"

	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/result"
)

func TestAStepsVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		second          result.Status
		pace            fanout.Pace
		down, skipped   bool
		failed, excused bool
		comment         string
	}{
		"all succeed":             {second: result.Succeeded, comment: "ok"},
		"one fails":               {second: result.Failed, failed: true, comment: "failed: b"},
		"a failure is allowed":    {second: result.Failed, pace: fanout.Pace{AllowFail: 1}, comment: "ok\nFailures that were allowed: b"},
		"that host may fail":      {second: result.Unreachable, pace: fanout.Pace{Excused: []string{"b"}}, comment: "ok\nFailures that were allowed: b"},
		"it may still be at work": {second: result.Unknown, down: true, pace: fanout.Pace{AllowFail: 1}, failed: true, comment: "failed: b"},
		"it is left drained":      {second: result.Paused, down: true, pace: fanout.Pace{Excused: []string{"b"}}, failed: true, comment: "failed: b"},
		"it was skipped":          {second: result.Unreachable, skipped: true, failed: true, excused: true, comment: "failed: b"},
		"it was not started":      {second: result.NotStarted, pace: fanout.Pace{AllowFail: 1}, failed: true, comment: "Not started: b\nThe rollout stopped: why."},
	} {
		step := judge(c.pace, fanout.Result{
			Returns: []result.Return{{Host: "a", Status: result.Succeeded}, {Host: "b", Status: c.second}}, Stopped: "why",
			Down: map[string]bool{"b": c.down}, Skipped: map[string]bool{"b": c.skipped},
		}, "ok", "failed: ")
		if step.Failed != c.failed || step.Excused != c.excused || step.Comment != c.comment {
			t.Errorf("%s: %+v", name, step)
		}
	}
}
