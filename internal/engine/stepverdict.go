package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

func (done fanned) noHosts(f fanout, phrase string, expected bool) modules.Outcome {
	if done.limitedAway {
		return modules.Outcome{Comment: "Skipped: --limit leaves none of its hosts."}
	}
	comment := fmt.Sprintf("%s: the target '%s' matches no host; 'plan hosts' lists them.", phrase, value.Str(f.target))
	return modules.Outcome{Failed: expected, Comment: comment}
}

// judgeStep derives a step's result from its hosts' returns, the same way with and without a batch.
func (t *turn) judgeStep(f fanout, done fanned, success, failureFormat string) modules.Outcome {
	var failed, excused, notStarted []string
	skipped, atWork := 0, false
	for _, ret := range done.returns {
		switch {
		case ret.Status == result.Succeeded:
		case ret.Status == result.Unknown && done.down[ret.Host]:
			// No allowance covers it: only a job that has not succeeded can be resumed to collect it.
			failed, atWork = append(failed, ret.Host), true
		case ret.Status == result.NotStarted:
			notStarted = append(notStarted, ret.Host)
		case slices.Contains(f.pace.excused, ret.Host):
			excused = append(excused, ret.Host)
		default:
			failed = append(failed, ret.Host)
			if done.skipped[ret.Host] != nil {
				skipped++
			}
		}
	}
	outcome := modules.Outcome{Failed: len(failed) > f.pace.allowFail || skipped > 0 || len(notStarted) > 0 || atWork}
	t.stepResult.excused = outcome.Failed && len(failed)-skipped <= f.pace.allowFail && len(notStarted) == 0 && !atWork
	t.noteDoubts(done, outcome.Failed)
	lines := []string{listing(failureFormat, failed)}
	if !outcome.Failed {
		lines = []string{success, listing("Failures that were allowed: %s", append(failed, excused...))}
	}
	if len(notStarted) > 0 {
		lines = append(lines, listing("Not started: %s", notStarted), "The rollout stopped: "+done.stopped+".")
	}
	outcome.Comment = strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	return outcome
}

// noteDoubts keeps retry from starting a step afresh over a host whose work is in doubt.
// A nested step that fails so also passes its fate to its own host, which resume would else start over.
func (t *turn) noteDoubts(done fanned, stepFailed bool) {
	for _, ret := range done.returns {
		unknown, down := ret.Status == result.Unknown, done.down[ret.Host]
		if unknown || down {
			t.doubts.Add(1)
		}
		if t.node.isController || !stepFailed {
			continue
		}
		cause := unknownError{"On " + ret.Host + ": " + ret.Cause}
		if unknown {
			t.unknown = cause
		}
		if down && !ret.Answered() {
			_ = t.lose(&sshexec.UnknownOutcomeError{StillAway: true, Err: cause})
		}
	}
}

// listing puts hosts into format, or returns "" if there are none.
func listing(format string, hosts []string) string {
	if len(hosts) == 0 {
		return ""
	}
	return fmt.Sprintf(format, strings.Join(hosts, ", "))
}

func hostsOf(returns []result.Return) []string {
	hosts := make([]string, len(returns))
	for i := range returns {
		hosts[i] = returns[i].Host
	}
	return hosts
}
