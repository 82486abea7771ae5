package result

import (
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// WithChanges returns the event with f applied to each state's changes, and to what each function returned.
// f must give a map for a map. The event is not modified.
func (e Event) WithChanges(f func(value.Value) value.Value) Event {
	if e.State != nil {
		e.State = new(e.State.withChanges(f))
	}
	if e.Return != nil {
		e.Return = new(e.Return.withChanges(f))
	}
	return e
}

func (s State) withChanges(f func(value.Value) value.Value) State {
	if s.Changes != nil {
		s.Changes, _ = f(s.Changes).(*value.Map)
	}
	s.Highstate = slices.Clone(s.Highstate)
	for i := range s.Highstate {
		s.Highstate[i] = s.Highstate[i].withChanges(f)
	}
	return s
}

func (r Return) withChanges(f func(value.Value) value.Value) Return {
	r.Data, r.States = f(r.Data), slices.Clone(r.States)
	for i := range r.States {
		r.States[i] = r.States[i].withChanges(f)
	}
	return r
}
