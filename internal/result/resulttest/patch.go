package resulttest

import (
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// Patch returns a finished plan whose one step patches and reboots n hosts (at
// least 5), a window at a time. Of the last three hosts, one fails its health
// check, one is unreachable and one is not started. The second loses its link.
func Patch(n, window int) *Script {
	hosts := Hosts(n)
	step := State("salt", "state", "web", result.False, "Run failed on minions: "+hosts[n-3]+", "+hosts[n-2])
	s := Begin(result.Job{Command: "run", Subject: "site.yaml"}).BeginStep("0", step)
	s.Rollout(StepJID, result.Rollout{Name: "web", Function: "state.sls", Args: value.NewList("patch"), Hosts: hosts, Batch: []int{window}})
	free := slices.Repeat([]time.Time{Start}, window)
	for i, host := range hosts[:n-2] {
		slices.SortFunc(free, time.Time.Compare)
		s.Now = free[0]
		step.Highstate = append(step.Highstate, s.patch(host, i, i == n-3))
		free[0] = s.Now
	}
	slices.SortStableFunc(s.Events, func(a, b result.Event) int { return a.Time.Compare(b.Time) })
	s.Now = slices.MaxFunc(free, time.Time.Compare)
	dead := result.Absent(hosts[n-2], "state.sls", result.Unreachable, "dial tcp 192.0.2.7:22: connection refused")
	s.Return(dead).On("", result.RolloutStopped, "2 hosts failed").Return(result.Absent(hosts[n-1], "state.sls", result.NotStarted, "2 hosts failed"))
	step.Highstate, step.Duration = append(step.Highstate, dead), s.Now.Sub(Start)
	return s.EndStep("0", step).End("")
}

func (s *Script) patch(host string, i int, sick bool) result.Return {
	states := []result.State{
		State("pkg", "uptodate", "upgrade", result.True, "Upgraded", "openssl", value.MapOf("old", "3.0.1", "new", "3.0.2")),
		State("file", "managed", "/etc/motd", result.True, "File /etc/motd updated", "diff", "--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n"),
		State("system", "rebooted", "reboot", result.True, "Rebooted", "rebooted", true),
		State("cmd", "run", "healthy", result.True, "Nothing to do"),
	}
	if sick {
		states[3] = State("cmd", "run", "healthy", result.False, `Command "check" run`, "pid", 71, "retcode", 3, "stderr", "", "stdout", "inactive")
	}
	s.On(host, result.HostStarted, "")
	for n, seconds := range []int{20 + i*7%13, 1, 30 + i*5%11, 3} {
		state := &states[n]
		state.RunNum, state.Started, state.Duration = n, s.Now, time.Duration(seconds)*time.Second
		s.BeginState(host, *state, len(states))
		switch {
		case n == 0 && i == 1:
			s.On(host, result.LinkLost, "EOF").Wait(state.Duration).On(host, result.LinkRestored, "")
		case n == 0:
			s.On(host, result.Printed, "Reading package lists...\nUnpacking openssl (3.0.2) over (3.0.1) ...\n").Wait(state.Duration)
		case n == 2:
			s.On(host, result.Rebooting, "").Wait(state.Duration).On(host, result.Booted, "")
		default:
			s.Wait(state.Duration)
		}
		s.EndState(host, *state)
	}
	ret := result.FromStates(host, "state.sls", states)
	s.Return(ret)
	return ret
}

// Attack returns a finished plan with Hostile in every text that a host or a file can choose.
func Attack() *Script {
	host := "h" + Hostile
	state := State("cmd", "run", Hostile, result.False, Hostile, Hostile, value.NewList(Hostile), "diff", Hostile, "retcode", 1, "stderr", Hostile)
	state.Name, state.Warnings, state.Extra = "n"+Hostile, []string{Hostile}, value.MapOf("data", Hostile)
	state.Why, state.NewFiles = Hostile, []result.NewFile{{Path: Hostile, Contents: Hostile}}
	step := State("salt", "state", Hostile, result.False, Hostile)
	s := Begin(result.Job{Command: "run", Subject: Hostile, Resumed: true}).BeginStep("0", step)
	s.Rollout(StepJID, result.Rollout{Name: Hostile, Function: "state.sls", Hosts: []string{"a", "b", "c", host}})
	s.On("c", result.HostStarted, "").BeginState("c", state, 1)
	for _, kind := range []result.Kind{result.Waiting, result.Printed, result.Warned, result.Noted, result.LinkLost, result.RolloutStopped, result.Interrupted} {
		s.On("c", kind, Hostile)
	}
	errors, absent := result.FromErrors("a", "state.sls", []string{Hostile}, 1), result.Absent("b", "state.sls", result.Unknown, Hostile)
	s.Return(errors).Return(absent)
	step.Highstate = []result.Return{errors, absent, s.Run(host, state, State("pkg", "installed", "p", result.True, "", Hostile, value.MapOf("old", Hostile, "new", Hostile)))}
	return s.EndStep("0", step).End(Hostile)
}
