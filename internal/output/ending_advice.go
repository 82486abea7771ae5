package output

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/shell"
)

func (e *ending) advise() {
	c := e.course
	switch {
	case e.Running:
		e.next("To watch it:", "events", "--follow")
	case e.Exported:
		e.say(0, "", "It was exported, and goes on where it is imported.")
	case c.ErrorCode == diag.AwaitsApproval:
		e.next("To approve, and go on:", "resume", "--approve")
	case len(c.Errors) > 0 && c.IsPlan() && c.ErrorCode == diag.NoSuchSLS:
		e.say(0, "", "Check the name and --root. 'plan check' lists every fault.")
	case len(c.Errors) > 0 && c.IsPlan():
		e.say(0, "", "Mend that. 'plan check' lists every fault in the files.")
	case e.report.ExitStatus() == 0 || len(c.Errors) > 0 || c.Test:
	case c.Finished && c.Stopped == "" && !e.worthResuming():
	case c.ErrorCode == diag.Handled:
		e.wrap(0, "", "An onfail step has acted on hosts that had succeeded in the failed step.")
		e.next("To go on, and run that step again on all its hosts:", "resume", "--rerun-step")
		e.next("To go on, and count those hosts as done:", "resume", "--keep-succeeded")
	default:
		if slices.ContainsFunc(e.overall, func(ret result.Return) bool { return ret.Status == result.Unknown }) {
			e.wrap(0, "", "Look at each host whose outcome is unknown: its last action may or may not have happened. Only resume --rerun-unknown repeats it.")
		}
		purpose := "To go on:"
		if slices.ContainsFunc(e.outcomes, func(o result.Outcome) bool {
			return slices.ContainsFunc(o.Returns, func(ret result.Return) bool { return ret.Status == result.Succeeded })
		}) {
			purpose = "To go on, leaving alone the hosts that succeeded:"
		}
		e.next(purpose, "resume")
		e.offerSkip()
	}
}

// offerSkip is for a few sick hosts that keep others from starting.
func (e *ending) offerSkip() {
	const few = 3
	var sick []string
	othersWait := len(e.report.StepsNotRun()) > 0
	for _, ret := range e.overall {
		othersWait = othersWait || ret.Status == result.NotStarted
		if ret.Status == result.Failed {
			sick = append(sick, ret.Host)
		}
	}
	if othersWait && e.course.Stopped == "" && len(sick) > 0 && len(sick) <= few && len(sick) < len(e.overall) {
		e.next("Or, to go on without what failed:", "resume", "--skip", "L@"+strings.Join(sick, ","))
	}
}

// worthResuming is false for one function that every host answered, and where no host got as far as a state.
func (e *ending) worthResuming() bool {
	return e.course.IsPlan() || slices.ContainsFunc(e.overall, func(ret result.Return) bool { return !ret.Answered() || ret.Shape == result.OfStates })
}

func (e *ending) next(purpose, command string, flags ...string) {
	line := append([]string{"plan", command, e.course.JID}, flags...)
	if e.StateDir != "" {
		line = append(line, "--state-dir", e.StateDir)
	}
	e.say(0, "", purpose)
	e.text.WriteString("  " + words.Clean(shell.Join(line...)) + "\n")
}
