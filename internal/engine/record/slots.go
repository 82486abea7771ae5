package record

import (
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

const slotsKind = "slots"

// SlotFiller calls the functions of some slots, on the record of inner, and returns their values.
type SlotFiller func(inner *Scope) (*value.List, error)

// Slots returns the values of the call's next slots. A resumed job gets those of the
// earlier process, even from a function that asks no host and never returns the same twice.
func (s *Scope) Slots(fill SlotFiller) (*value.List, error) {
	key := s.nextKey(slotsKind)
	return s.tape.slots(key, key, fill)
}

// StepSlots is Slots for a step. Its values also stand when it is taken up after a failure, as its hosts may be in mid-work.
func (a *Attempt) StepSlots(fill SlotFiller) (*value.List, error) {
	return a.tape.slots(a.key+"/"+slotsKind, a.prefix+slotsKind, fill)
}

func (t *Tape) slots(key, inner string, fill SlotFiller) (*value.List, error) {
	saved, _ := last[result.Exact](t, key)
	if values, found := saved.Value.(*value.List); found {
		return values, nil
	}
	values, err := fill(t.scope(inner))
	if err == nil {
		t.note(key, result.Exact{Value: value.Clone(values)})
	}
	return values, err
}
