package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/value"
)

// Exit statuses of the commands that run a job, beside Salt's retcodes under --batch.
const (
	ExitFailed  = 1
	ExitNoMatch = 2
	// ExitPaused is EX_TEMPFAIL of sysexits.h.
	ExitPaused = 75
)

// Outcome is what became of one rollout so far.
type Outcome struct {
	Rollout
	JID, Step string
	// Stopped says why no new host started.
	Stopped string
	// Returns has one for every targeted host, in their order.
	Returns []Return
	// NotRun holds, by host, the labels of the states that a failure or an interruption kept from running.
	NotRun map[string][]string
	// MayHaveRun holds those of the states that have no result, though a group has taken them to the host.
	MayHaveRun map[string][]string
}

// WaitingText returns the text of a Waiting event as a phrase that starts with "waiting".
func WaitingText(text string) string {
	if strings.HasPrefix(strings.ToLower(text), "waiting") {
		return text
	}
	return "waiting for " + strings.TrimPrefix(text, "for ")
}

// Outcomes returns every rollout, in the order that they started.
func (r *Report) Outcomes() []Outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	return each(r.rollouts, func(ro *rollout) Outcome {
		return Outcome{
			Rollout: ro.Rollout, JID: ro.jid, Step: ro.step, Stopped: ro.stopped, Returns: ro.returns(r.course.Last),
			NotRun: maps.Clone(ro.notRun), MayHaveRun: maps.Clone(ro.mayHaveRun),
		}
	})
}

// Returns gives a return for every host that a rollout targets. That of a host
// in the middle of a state run has the status Running, its states so far, and
// a last, failed entry that stands for the rest.
func (r *Report) Returns(jid string) []Return {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byJID[jid].returns(r.course.Last)
}

func (ro *rollout) returns(now time.Time) []Return {
	if ro == nil {
		return nil
	}
	return each(ro.Hosts, func(name string) Return {
		switch h := ro.hosts[name]; {
		case h == nil:
			return Absent(name, ro.Function, NotStarted, ro.stopped)
		case h.finished == nil:
			return h.activity.soFar(now, h.earlier)
		default:
			return *h.finished
		}
	})
}

func (a *Activity) soFar(now time.Time, earlier []State) Return {
	ret := Absent(a.Host, a.Function, Running, a.Doing())
	done := slices.Clone(a.Done)
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(e State) bool {
		return (a.Current != nil && a.Current.Key() == e.Key()) || slices.ContainsFunc(done, func(s State) bool { return s.Key() == e.Key() })
	})
	if len(done)+len(earlier) == 0 {
		return ret
	}
	rest := remainingStates()
	if a.Current != nil {
		rest = *a.Current
	}
	rest.Verdict, rest.Comment = False, "Not finished: the result is not known yet"
	rest.Started, rest.Duration = a.Since, now.Round(0).Sub(a.Since)
	ret.Shape, ret.Data, ret.States = OfStates, nil, inRunOrder(done, append(earlier, rest)...)
	return ret
}

// inRunOrder sorts the finished states, and numbers the unfinished ones after them.
func inRunOrder(finished []State, unfinished ...State) []State {
	slices.SortStableFunc(finished, func(a, b State) int { return cmp.Compare(a.RunNum, b.RunNum) })
	for _, s := range unfinished {
		finished = AppendState(finished, s)
	}
	return finished
}

// Controller returns the result of a plan: its steps, or why it did not
// compile. A step in progress counts as failed and has its hosts' results so far.
func (r *Report) Controller() Return {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.controller()
}

const orchestrate = "state.orchestrate"

func (r *Report) controller() Return {
	if len(r.course.Errors) > 0 {
		return FromErrors(Controller, orchestrate, r.course.Errors, RetcodeError)
	}
	ret := r.planUnder("")
	switch {
	case !r.course.Finished:
		ret.Status, ret.Retcode = Running, RetcodeError
	case r.course.Stopped != "" && len(ret.States) == 0:
		return Refused(Controller, orchestrate, r.course.Stopped)
	case r.course.Stopped != "":
		ret.Status, ret.Retcode = Failed, max(ret.Retcode, RetcodeError)
	}
	return ret
}

// planUnder returns the steps whose path is the prefix and one number more.
func (r *Report) planUnder(prefix string) Return {
	var finished, unfinished []State
	for _, s := range r.steps {
		switch rest, ok := strings.CutPrefix(s.path, prefix); {
		case !ok || strings.Contains(rest, "/"):
		case s.finished:
			finished = append(finished, s.state)
		default:
			unfinished = append(unfinished, r.stepSoFar(s))
		}
	}
	return FromStates(Controller, orchestrate, inRunOrder(finished, unfinished...))
}

func (r *Report) stepSoFar(s *step) State {
	state := s.state
	state.Verdict, state.Comment, state.Duration = False, "Not finished", r.course.Last.Round(0).Sub(state.Started)
	if inner := r.planUnder(s.path + "/"); len(inner.States) > 0 {
		inner.Retcode = RetcodeError
		state.Changes = value.MapOf("return", Orchestration(inner))
	}
	for _, ro := range r.rollouts {
		if ro.step != s.path || ro.From != "" {
			continue
		}
		returns := ro.returns(r.course.Last)
		state.Comment = "Not finished" + describeHosts(returns)
		returns = slices.DeleteFunc(returns, func(ret Return) bool { return ret.Status == NotStarted })
		if state.Function == "state" {
			state.Highstate = Highstate(returns)
		} else if len(returns) > 0 {
			state.Changes = value.MapOf("ret", ByHost(returns))
		}
	}
	return state
}

func describeHosts(returns []Return) string {
	var lines strings.Builder
	for _, status := range []Status{Succeeded, Failed, Unreachable, Unknown, Paused, Running, NotStarted} {
		var names []string
		for i := range returns {
			if returns[i].Status == status {
				names = append(names, returns[i].Host)
			}
		}
		if len(names) > 0 {
			fmt.Fprintf(&lines, "\n%s%s: %s", strings.ToUpper(string(status[:1])), status[1:], strings.Join(names, ", "))
		}
	}
	return lines.String()
}

// NoMatch reports whether the target of "apply" or "exec" matched no host.
func (r *Report) NoMatch() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.noMatch()
}

func (r *Report) noMatch() bool {
	c := &r.course
	if c.IsPlan() {
		return false
	}
	if ro := r.byJID[c.JID]; ro != nil {
		return len(ro.Hosts) == 0
	}
	return c.Finished && c.Stopped == "" && len(c.Errors) == 0
}

// ExitStatus is the status of the command that ran the job, whatever the format of its output.
func (r *Report) ExitStatus() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &r.course
	if c.Paused() {
		return ExitPaused
	}
	if c.IsPlan() {
		return min(r.controller().Retcode, ExitFailed)
	}
	if r.noMatch() {
		return ExitNoMatch
	}
	status := 0
	if !c.Finished || c.Stopped != "" || len(c.Errors) > 0 {
		status = ExitFailed
	}
	for _, ret := range r.byJID[c.JID].returns(c.Last) {
		if ret.Status != Succeeded {
			status = max(status, ExitFailed)
		}
		if c.Batched {
			status = max(status, min(ret.Retcode, 255))
		}
	}
	return status
}

// ByHostOverall returns for each host, sorted, its gravest return in any of the
// steps. A step's later attempt replaces its earlier one. Steps that are nested in a host's state file count as that host's work.
func ByHostOverall(outcomes []Outcome) []Return {
	gravity := func(r *Return) int {
		if r.Status == Succeeded && !r.Changed() {
			return -1
		}
		return slices.Index([]Status{Succeeded, NotStarted, Running, Paused, Unreachable, Failed, Unknown}, r.Status)
	}
	var overall []Return
	place := map[string]int{}
	replaced := map[[2]string]bool{} // by step and host
	for _, outcome := range slices.Backward(outcomes) {
		if outcome.From != "" {
			continue
		}
		for _, ret := range outcome.Returns {
			if replaced[[2]string{outcome.Step, ret.Host}] {
				continue
			}
			replaced[[2]string{outcome.Step, ret.Host}] = outcome.Step != ""
			if i, seen := place[ret.Host]; !seen {
				place[ret.Host], overall = len(overall), append(overall, ret)
			} else if gravity(&ret) >= gravity(&overall[i]) {
				overall[i] = ret
			}
		}
	}
	slices.SortFunc(overall, func(a, b Return) int { return strings.Compare(a.Host, b.Host) })
	return overall
}

// LeftInMidWork returns the hosts that may be down or at work, by the latest that is known of each.
func (r *Report) LeftInMidWork() []string {
	left := map[string]bool{}
	for _, o := range r.Outcomes() {
		for _, ret := range o.Returns {
			switch {
			case o.From != "" || ret.Status == NotStarted || (ret.Status == Unreachable && len(ret.States) == 0):
			case ret.Answered():
				delete(left, ret.Host)
			default:
				left[ret.Host] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(left))
}
