package statetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// WithoutRoot returns a project that logs in as ops, and does not use sudo.
func WithoutRoot(t *testing.T, fleet *testenv.Fleet) *plantest.Project {
	t.Helper()
	p := plantest.New(t, fleet)
	p.Roster = p.Write("roster.yaml", fmt.Sprintf("%s: {host: %s, port: %d, user: ops, priv: %q}\n", p.Host.Name, p.Host.Address, p.Host.Port, fleet.KeyFile))
	return p
}

// Changes checks states' changes, by ID, against their text in Python.
func Changes(t *testing.T, states plantest.States, want map[string]string) {
	t.Helper()
	for id, changes := range want {
		if got := value.Repr(states[id].Changes); got != changes {
			t.Errorf("%s: changes are\n%s, want\n%s", id, got, changes)
		}
	}
}

// Refused checks that states, by ID, failed with these words in their comments.
func Refused(t *testing.T, states plantest.States, want map[string]string) {
	t.Helper()
	for id, words := range want {
		if state := states[id]; !state.Failed() || !strings.Contains(state.Comment, words) {
			t.Errorf("%s: want a failure with %q, got %v", id, words, state)
		}
	}
}

// Calls runs functions in order. Each call is a command line, and then its value's text in Python.
func Calls(t *testing.T, p *plantest.Project, calls ...[]string) {
	t.Helper()
	for _, call := range calls {
		line, want := call[:len(call)-1], call[len(call)-1]
		if got, _ := p.With(t).Exec(line[0], line[1:]...); value.Repr(got) != want {
			t.Errorf("%q gives\n%s, want\n%s", line, value.Repr(got), want)
		}
	}
}
