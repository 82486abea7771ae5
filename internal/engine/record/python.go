package record

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/python"
)

const callBackKind = "back"

// PythonID names the Python process that serves the tape's session, in every process that works on the job.
func (t *Tape) PythonID() string { return t.actionID(python.TurnAction) }

// UsedPython reports whether an earlier process may have started that.
func (t *Tape) UsedPython() bool { return slices.ContainsFunc(t.loaded.sorted, isTurn) }

func isTurn(key string) bool { return strings.Contains(key, "/"+actionKind+python.TurnAction+"#") }

// Progress counts the actions, reboots, state runs and calls back that the call has come to.
func (s *Scope) Progress() (count int) {
	for _, n := range s.counts {
		count += n
	}
	return count
}

// CalledBack is what one call back from Python gave.
type CalledBack struct {
	python.Answer
	// ChangedGrains is set if they had to be read again afterwards.
	ChangedGrains bool `json:"changed_grains,omitempty"`
}

// CallBack returns what the call's next call back gave: from the tape, or else from serve, which is given a scope of its own.
// So one that has ended is never served again, not even if it has done something that is no action, such as an HTTP request.
func (s *Scope) CallBack(serve func(*Scope) (CalledBack, error)) (CalledBack, error) {
	key := s.nextKey(callBackKind)
	if saved, found := last[CalledBack](s.tape, key); found {
		return saved, nil
	}
	done, err := serve(s.tape.scope(key))
	if err == nil {
		s.tape.note(key, done)
	}
	return done, err
}
