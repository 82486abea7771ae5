package result_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
	"github.com/sshplan/sshplan/internal/value"
)

var (
	good    = resulttest.State("test", "nop", "good", result.True, "Success!")
	changed = resulttest.State("cmd", "run", "changed", result.True, "Ran", "retcode", 0)
	bad     = resulttest.State("cmd", "run", "bad", result.False, "Ran", "retcode", 3, "stderr", "first\nlast\n")
)

func TestExitStatus(t *testing.T) {
	exec := func(batched bool, retcodes ...int) *resulttest.Script {
		var returns []result.Return
		for i, host := range resulttest.Hosts(len(retcodes)) {
			returns = append(returns, result.FromValue(host, "test.retcode", false, retcodes[i]))
		}
		return resulttest.Exec(result.Job{Batched: batched}, returns...)
	}
	plan := func(step result.State) *resulttest.Script {
		return resulttest.Begin(result.Job{Command: "run", Batched: true}).BeginStep("0", step).EndStep("0", step)
	}
	killed := func(s *resulttest.Script) *resulttest.Script {
		s.Events = s.Events[:len(s.Events)-1]
		return s
	}
	for name, test := range map[string]struct {
		script *resulttest.Script
		want   int
	}{
		"a function that returns false": {exec(false, 0, 0), 0},
		"one failure":                   {exec(false, 0, 7), 1},
		"batched":                       {exec(true, 3, 42, 0), 42},
		"batched, 256 is not 0":         {exec(true, 256), 255},
		"batched, negative":             {exec(true, -9), 1},
		"unreachable":                   {resulttest.Exec(result.Job{}, result.Absent("a", "f", result.Unreachable, "")), 1},
		"no host":                       {exec(false), 2},
		"no rollout":                    {resulttest.Begin(result.Job{Command: "exec"}).End(""), 2},
		"stopped before the rollout":    {resulttest.Begin(result.Job{Command: "exec"}).End("disk full"), 1},
		"killed after the last host":    {killed(exec(false, 0)), 1},
		"stopped after the last host":   {killed(exec(false, 0)).End("interrupted"), 1},
		"no event":                      {&resulttest.Script{}, 1},
		"plan":                          {plan(good).End(""), 0},
		"plan with a failed step":       {plan(bad).End(""), 1},
		"plan killed between steps":     {plan(good), 1},
		"plan stopped between steps":    {plan(good).End("interrupted"), 1},
		"plan that does not compile":    {resulttest.Begin(result.Job{Command: "run"}).Add(result.Event{Kind: result.JobFinished, Errors: []string{"x"}}), 1},
		"plan excuses an inner failure": {plan(good).EndStep("0/0", bad).End(""), 0},
	} {
		if got := test.script.Report().ExitStatus(); got != test.want {
			t.Errorf("%s: exit status %d, want %d", name, got, test.want)
		}
	}
}

func statuses(returns []result.Return) string {
	var parts []string
	for _, ret := range returns {
		parts = append(parts, ret.Host+" "+string(ret.Status))
	}
	return strings.Join(parts, ", ")
}

func TestKilledAndResumedPlan(t *testing.T) {
	step := resulttest.State("salt", "state", "web", result.True, "States ran")
	rollout := result.Rollout{Name: "web", Function: "state.sls", Hosts: resulttest.Hosts(4)}
	s := resulttest.Begin(result.Job{Command: "run"}).BeginStep("1", good).EndStep("1", good).BeginStep("0", step).Rollout(resulttest.StepJID, rollout)
	s.Run("web1", changed)
	s.Run("web2", good)
	s.On("web3", result.HostStarted, "").EndState("web3", bad).EndState("web3", good).BeginState("web3", changed, 3).On("web3", result.Rebooting, "")

	report := s.Report()
	if got, want := statuses(report.Returns(resulttest.StepJID)), "web1 succeeded, web2 succeeded, web3 running, web4 not started"; got != want {
		t.Errorf("returns: %s, want %s", got, want)
	}
	if running := report.Unfinished(); len(running) != 1 || running[0].Doing() != "rebooting" || len(running[0].Done) != 2 {
		t.Errorf("unfinished: %+v", running)
	}
	steps := report.Controller().States
	if len(steps) != 2 || steps[1].ID != "web" || steps[1].RunNum != 1 || !steps[1].Failed() || !strings.Contains(steps[1].Comment, "Not started: web4") {
		t.Fatalf("steps: %+v", steps)
	}
	if got, want := statuses(steps[1].Highstate), "web1 succeeded, web3 running"; got != want {
		t.Errorf("hosts in the step: %s, want %s", got, want)
	}
	if soFar := steps[1].Highstate[1].States; len(soFar) != 3 || soFar[2].ID != "changed" || !soFar[2].Failed() {
		t.Errorf("a host in mid-run must not read as a success: %+v", soFar)
	}

	s.End("interrupted").Add(result.Event{Kind: result.JobStarted, Job: &result.Job{JID: resulttest.JID, Command: "run", Resumed: true}})
	if course := s.Report().Course(); course.Finished || course.Stopped != "" {
		t.Errorf("a resumed job is running again: %+v", course)
	}
	s.BeginStep("0", step).Rollout(resulttest.StepJID, rollout)
	s.Run("web3", good)
	s.Run("web4", good)
	step.RunNum = 1
	report = s.EndStep("0", step).End("").Report()
	if got, want := statuses(report.Returns(resulttest.StepJID)), "web1 succeeded, web2 succeeded, web3 succeeded, web4 succeeded"; got != want {
		t.Errorf("returns after the resume: %s", got)
	}
	if report.ExitStatus() != 0 || len(report.Controller().States) != 2 || len(report.Unfinished()) != 0 || len(report.Outcomes()) != 1 {
		t.Errorf("after the resume: status %d, steps %+v", report.ExitStatus(), report.Controller().States)
	}
}

func TestInnerPlanInProgress(t *testing.T) {
	runner := resulttest.State("salt", "runner", "inner", result.True, "")
	runner.Name = "state.orchestrate"
	report := resulttest.Begin(result.Job{Command: "run"}).BeginStep("1", runner).EndStep("1/0", changed).EndStep("10/0", good).Report()
	steps := report.Controller().States
	inner, ok := steps[0].InnerPlan()
	if len(steps) != 1 || !ok || len(inner.States) != 1 || !value.Equal(inner.States[0].Value(), changed.Value()) {
		t.Errorf("steps %+v, inner %+v", steps, inner)
	}
}

func TestOverallTakesTheGravestReturn(t *testing.T) {
	ok, failed := result.FromValue("a", "f", 1, 0), result.FromValue("a", "f", 1, 1)
	overall := result.ByHostOverall([]result.Outcome{
		{Returns: []result.Return{result.FromValue("b", "f", 1, 0), failed}},
		{Returns: []result.Return{ok, result.Absent("b", "f", result.NotStarted, "")}},
		{Rollout: result.Rollout{From: "a"}, Returns: []result.Return{result.FromValue("balancer", "f", 1, 0)}},
	})
	if got := statuses(overall); got != "a failed, b not started" {
		t.Error(got)
	}
}

func TestReason(t *testing.T) {
	for want, ret := range map[string]result.Return{
		"bad (cmd.run): exit status 3: last": result.FromStates("a", "f", []result.State{good, bad}),
		"retcode 2: denied":                  result.FromValue("a", "f", "trying\ndenied", 2),
		"no such SLS":                        result.FromErrors("a", "f", []string{"no such SLS"}, 1),
		"refused":                            result.Absent("a", "f", result.Unreachable, "refused"),
	} {
		if got := ret.Reason(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
