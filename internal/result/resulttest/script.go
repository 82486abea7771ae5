// Package resulttest writes the events of made-up jobs, for tests of what reads them.
package resulttest

import (
	"fmt"
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// The IDs of a script's job and of a rollout in it.
const (
	JID     = "20260301100000000000"
	StepJID = "20260301100000000001"
)

// Hostile is text that a terminal or a browser would act on.
const Hostile = "\x1b]0;title\x07\x1b[2J\r\b\u009b31m\x9b\u202e\x00\x7f<script>document.title='owned'</script>"

// Start is when every script begins.
var Start = time.Date(2026, 3, 1, 10, 0, 0, 0, time.FixedZone("", 3600))

// Script is the events of a job so far. Now, Step and JID go into the next ones.
type Script struct {
	Events    []result.Event
	Now       time.Time
	Step, JID string
	function  string
}

// Begin starts the script of a job.
func Begin(job result.Job) *Script {
	job.JID, job.User = JID, "ann"
	s := &Script{Now: Start}
	return s.Add(result.Event{Kind: result.JobStarted, Job: &job})
}

// Add appends an event.
func (s *Script) Add(e result.Event) *Script {
	e.Time, e.Step, e.JID = s.Now, s.Step, s.JID
	s.Events = append(s.Events, e)
	return s
}

// Wait lets time pass.
func (s *Script) Wait(d time.Duration) *Script {
	s.Now = s.Now.Add(d)
	return s
}

// BeginStep starts a step of a plan.
func (s *Script) BeginStep(path string, step result.State) *Script {
	s.Step, s.JID = path, ""
	return s.Add(result.Event{Kind: result.StepStarted, State: names(step)})
}

// EndStep finishes a step.
func (s *Script) EndStep(path string, step result.State) *Script {
	s.Step, s.JID = path, ""
	return s.Add(result.Event{Kind: result.StepFinished, State: &step})
}

// Rollout starts a rollout.
func (s *Script) Rollout(jid string, rollout result.Rollout) *Script {
	s.JID, s.function = jid, rollout.Function
	rollout.Target, rollout.TargetType = "*", "compound"
	return s.Add(result.Event{Kind: result.RolloutStarted, Rollout: &rollout})
}

// On appends an event about a host that has no more than a text.
func (s *Script) On(host string, kind result.Kind, text string) *Script {
	return s.Add(result.Event{Kind: kind, Host: host, Text: text})
}

// BeginState starts a state on a host.
func (s *Script) BeginState(host string, state result.State, total int) *Script {
	return s.Add(result.Event{Kind: result.StateStarted, Host: host, State: names(state), Count: total})
}

// EndState finishes a state.
func (s *Script) EndState(host string, state result.State) *Script {
	return s.Add(result.Event{Kind: result.StateFinished, Host: host, State: &state})
}

// Return finishes a host.
func (s *Script) Return(ret result.Return) *Script {
	return s.Add(result.Event{Kind: result.HostFinished, Host: ret.Host, Return: &ret})
}

// Run runs states on a host from start to end, and returns its return.
func (s *Script) Run(host string, states ...result.State) result.Return {
	s.On(host, result.HostStarted, "")
	states = slices.Clone(states)
	for i := range states {
		states[i].RunNum, states[i].Started = i, s.Now
		s.BeginState(host, states[i], len(states)).Wait(states[i].Duration).EndState(host, states[i])
	}
	ret := result.FromStates(host, s.function, states)
	s.Return(ret)
	return ret
}

// End finishes the job, with the reason why it stopped short if it did.
func (s *Script) End(stopped string) *Script {
	s.Step, s.JID = "", ""
	return s.Add(result.Event{Kind: result.JobFinished, Text: stopped})
}

// Report folds the events.
func (s *Script) Report() *result.Report {
	report := new(result.Report)
	for _, e := range s.Events {
		report.Add(e)
	}
	return report
}

func names(s result.State) *result.State {
	return &result.State{Module: s.Module, ID: s.ID, Name: s.Name, Function: s.Function}
}

// State returns a result that took 1.5 ms. Changes are alternating keys and values.
func State(module, function, id string, verdict result.Verdict, comment string, changes ...value.Value) result.State {
	return result.State{
		Module: module, Function: function, ID: id, Name: id, SLS: "site", Verdict: verdict, Comment: comment,
		Changes: value.MapOf(changes...), Started: Start, Duration: 1500 * time.Microsecond,
	}
}

// Hosts returns n sorted names.
func Hosts(n int) []string {
	hosts := make([]string, n)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("web%0*d", len(fmt.Sprint(n)), i+1)
	}
	return hosts
}

// Exec returns a finished job in which the hosts gave these returns.
func Exec(job result.Job, returns ...result.Return) *Script {
	rollout := result.Rollout{}
	for _, ret := range returns {
		rollout.Hosts, rollout.Function = append(rollout.Hosts, ret.Host), ret.Function
	}
	job.Command = "exec"
	s := Begin(job).Rollout(JID, rollout)
	for _, ret := range returns {
		s.Return(ret)
	}
	return s.End("")
}

// Quiet returns a finished "apply" that changed nothing.
func Quiet(hosts, states int) *Script {
	results := make([]result.State, states)
	for i := range results {
		results[i] = State("file", "managed", fmt.Sprintf("/etc/app/%d.conf", i), result.True, fmt.Sprintf("File /etc/app/%d.conf is in the correct state", i))
	}
	s := Begin(result.Job{Command: "apply", Subject: "* site"}).Rollout(JID, result.Rollout{Function: "state.apply", Hosts: Hosts(hosts)})
	for _, host := range Hosts(hosts) {
		s.Run(host, results...)
	}
	return s.End("")
}
