package result

import (
	"math"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/value"
)

// InnerPlan returns the controller's return in the plan that a salt.runner step
// ran. The step's changes hold it in Salt's shape, as Orchestration made it.
func (s *State) InnerPlan() (Return, bool) {
	isPlan := s.Name == orchestrate || s.Name == "state.orch" || s.Name == "state.sls"
	if s.Module != "salt" || s.Function != "runner" || !isPlan {
		return Return{}, false
	}
	data, ok := field[*value.Map](field[*value.Map](s.Changes, "return"), "data").Get(Controller)
	return stateRunOf(Controller, data), ok
}

// stateRunOf undoes Return.Value for a state run.
func stateRunOf(host string, data value.Value) Return {
	switch data := data.(type) {
	case *value.Map:
		var states []State
		for key, item := range data.All() {
			m, _ := item.(*value.Map)
			states = append(states, stateOf(value.Str(key), m))
		}
		return FromStates(host, "", states)
	case *value.List:
		return FromErrors(host, "", textsOf(data), RetcodeError)
	}
	return FromValue(host, "", data, RetcodeError)
}

// stateOf undoes State.Value, as far as text output shows it.
func stateOf(key string, m *value.Map) State {
	const separator = "_|-"
	s := State{
		ID: field[string](m, "__id__"), Name: field[string](m, "name"), SLS: field[string](m, "__sls__"), Verdict: False,
		Comment: field[string](m, "comment"), Changes: field[*value.Map](m, "changes"), Warnings: textsOf(field[*value.List](m, "warnings")),
		RunNum: field[int](m, "__run_num__"), Duration: time.Duration(math.Round(field[float64](m, "duration")*1000)) * time.Microsecond,
		Invalid: !m.Has("start_time"),
	}
	s.Started, _ = time.Parse(startTimeLayout, field[string](m, "start_time")) // absent from an invalid state
	if parts := strings.Split(key, separator); len(parts) >= 4 {
		s.Module, s.Function = parts[0], parts[len(parts)-1]
		if s.Invalid {
			s.ID = parts[1]
		}
	}
	switch verdict, _ := m.Get("result"); verdict {
	case true:
		s.Verdict = True
	case nil:
		s.Verdict = WouldChange
	}
	if s.Module == "salt" && s.Function == "state" {
		for host, data := range field[*value.Map](s.Changes, "ret").All() {
			s.Highstate = append(s.Highstate, stateRunOf(value.Str(host), data))
		}
	}
	return s
}

func field[T any](m *value.Map, key string) T {
	v, _ := m.Get(key)
	typed, _ := v.(T)
	return typed
}

func textsOf(l *value.List) []string {
	if l == nil {
		return nil
	}
	return each(l.Items, value.Str)
}
