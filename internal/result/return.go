package result

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// Status says what became of a targeted host.
type Status string

// The statuses. Running appears only in the report of a job that has not ended.
const (
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Unreachable Status = "unreachable"
	Unknown     Status = "outcome unknown"
	NotStarted  Status = "not started"
	Running     Status = "running"
	// Paused is a host that answers, and whose run had to stop before its end. A resume goes on with it.
	Paused Status = "interrupted"
)

// Shape says which field of a Return holds its data.
type Shape string

// The shapes.
const (
	OfValue  Shape = "value"  // Data: a function's value, or a message
	OfStates Shape = "states" // States
	OfErrors Shape = "errors" // Errors: why no state ran
)

// Salt's retcodes.
const (
	RetcodeError       = 1
	RetcodeStateFailed = 2
	RetcodePillarError = 5
)

// Controller is the name under which a plan's own steps are reported.
const Controller = "plan_master"

// Return is what one host gave for one job.
type Return struct {
	Host     string
	Function string
	Status   Status
	Retcode  int
	Shape    Shape
	Data     value.Value
	States   []State
	Errors   []string
	// Cause says why a host is unreachable, interrupted, not started or of unknown outcome, or why it was [Refused].
	Cause string
	// Acted is set if a function did something that may have changed the host.
	Acted bool
}

// FromValue returns the envelope of a function's value.
func FromValue(host, function string, data value.Value, retcode int) Return {
	return Return{Host: host, Function: function, Status: statusOf(retcode), Retcode: retcode, Shape: OfValue, Data: data}
}

// FromStates returns the envelope of a state run. It alone derives a retcode from states.
func FromStates(host, function string, states []State) Return {
	retcode := 0
	if slices.ContainsFunc(states, func(s State) bool { return s.Failed() }) {
		retcode = RetcodeStateFailed
	}
	return Return{Host: host, Function: function, Status: statusOf(retcode), Retcode: retcode, Shape: OfStates, States: states}
}

// FromErrors returns the envelope of a state run that did not compile.
func FromErrors(host, function string, errors []string, retcode int) Return {
	return Return{Host: host, Function: function, Status: Failed, Retcode: retcode, Shape: OfErrors, Errors: errors}
}

// Refused returns the envelope of a run that something other than its files kept from going on, such as another job's lease.
// In Salt's shape that is a list of errors too.
func Refused(host, function, cause string) Return {
	ret := FromErrors(host, function, []string{cause}, RetcodeError)
	ret.Cause = cause
	return ret
}

// Absent returns the envelope of a host that gave nothing, with Salt's phrase for that.
func Absent(host, function string, status Status, cause string) Return {
	label := map[Status]string{Unreachable: "Not connected", Unknown: "Outcome unknown", NotStarted: "Not started", Running: "Still running", Paused: "Interrupted"}[status]
	message := "Minion did not return. [" + label + "]"
	if cause != "" {
		message += " " + cause
	}
	return Return{Host: host, Function: function, Status: status, Retcode: RetcodeError, Shape: OfValue, Data: message, Cause: cause}
}

func statusOf(retcode int) Status {
	if retcode == 0 {
		return Succeeded
	}
	return Failed
}

// WithStates returns r with those states. If r had none, a last, failed state says what it had instead.
func (r Return) WithStates(states []State) Return {
	if len(states) == 0 {
		return r
	}
	if r.Shape != OfStates {
		rest := remainingStates()
		rest.Verdict, rest.Comment = False, strings.Join(r.Errors, "\n")
		if r.Shape == OfValue {
			rest.Comment = value.Str(r.Data)
		}
		states = slices.DeleteFunc(slices.Clone(states), func(s State) bool { return s.Key() == rest.Key() })
		states = AppendState(states, rest)
	}
	r.Shape, r.States, r.Data, r.Errors = OfStates, states, nil, nil
	return r
}

// remainingStates stands for the rest of a run. Without it, the states so far would read as a run that succeeded.
func remainingStates() State {
	return State{Module: "plan", ID: "remaining states", Name: "remaining states", Function: "unfinished"}
}

// AppendState adds a state to those of a run, with the next run number.
func AppendState(states []State, state State) []State {
	state.RunNum = 0
	if n := len(states); n > 0 {
		state.RunNum = states[n-1].RunNum + 1
	}
	return append(states, state)
}

// Changed reports whether a state changed something or, in a test run, would.
func (r *Return) Changed() bool {
	return slices.ContainsFunc(r.States, func(s State) bool { return s.Changed() || s.Verdict == WouldChange })
}

// Value returns the data in Salt's shape.
func (r *Return) Value() value.Value {
	switch r.Shape {
	case OfStates:
		states := value.NewMap()
		for i := range r.States {
			setDistinct(states, r.States[i].Key(), r.States[i].Value())
		}
		return states
	case OfErrors:
		return value.Strings(r.Errors)
	default:
		return r.Data
	}
}

// ByHost returns the map from each host to its data.
func ByHost(returns []Return) *value.Map {
	m := value.NewMap()
	for i := range returns {
		m.Set(returns[i].Host, returns[i].Value())
	}
	return m
}

// Orchestration returns Salt's document for a plan, given the controller's return.
func Orchestration(controller Return) *value.Map {
	return value.MapOf("data", ByHost([]Return{controller}), "outputter", "highstate", "retcode", min(controller.Retcode, 1))
}

// Answered reports whether the host gave a return of its own, good or bad.
func (r *Return) Answered() bool { return r.Status == Succeeded || r.Status == Failed }
