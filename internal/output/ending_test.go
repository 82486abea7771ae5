package output

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
)

func TestEnding(t *testing.T) {
	unfinished := resulttest.Patch(200, 10)
	unfinished.Events = unfinished.Events[:len(unfinished.Events)/2]
	var unlike []result.Return
	for i, host := range resulttest.Hosts(20) {
		unlike = append(unlike, result.FromValue(host, "cmd.run", "no "+strings.Repeat("x", 1+i), 1))
		if i < 4 {
			unlike[i] = result.Absent(host, "cmd.run", result.Unknown, fmt.Sprintf("%s (192.0.2.%d) rebooted", host, i))
		}
	}
	lonely := resulttest.State("salt", "wait_for_event", "wait", result.False, "Timeout value reached.")
	var all strings.Builder
	for _, test := range []struct {
		name   string
		script *resulttest.Script
		EndingOptions
	}{
		{"success", resulttest.Quiet(3, 2), EndingOptions{}},
		{"no match", resulttest.Exec(result.Job{}), EndingOptions{}},
		{"a command that failed", resulttest.Exec(result.Job{}, result.FromValue("a", "cmd.run", "denied", 1)), EndingOptions{}},
		{"failures", resulttest.Patch(200, 10), EndingOptions{StateDir: "/my jobs"}},
		{"killed", unfinished, EndingOptions{}},
		{"running", unfinished, EndingOptions{Running: true}},
		{"many reasons", resulttest.Exec(result.Job{}, unlike...), EndingOptions{}},
		{"a step without hosts", resulttest.Begin(result.Job{Command: "run"}).EndStep("0", lonely).End(""), EndingOptions{}},
		{"errors with excerpts", resulttest.Exec(result.Job{}, result.FromValue("a", "f", "ERROR: grains:3: bad\n> 3 | x", 1),
			result.FromErrors("b", "f", []string{"s.sls:1: bad\n> 1 | x"}, 1)), EndingOptions{}},
		{"no compile", resulttest.Begin(result.Job{Command: "run"}).Add(result.Event{Kind: result.JobFinished, Errors: []string{"x"}}), EndingOptions{}},
	} {
		all.WriteString("=== " + test.name + "\n")
		Ending(&all, test.script.Report(), test.EndingOptions)
	}
	golden(t, "endings", all.String())
}
