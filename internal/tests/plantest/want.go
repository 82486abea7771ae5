package plantest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// Want compares a value with its Python form.
func Want(t *testing.T, got value.Value, want string) {
	t.Helper()
	if value.Repr(got) != want {
		t.Errorf("got %s, want %s", value.Repr(got), want)
	}
}

// WantFailure wants a state to have failed with a phrase in its comment.
func WantFailure(t *testing.T, state State, phrase string) {
	t.Helper()
	if !state.Failed() || !strings.Contains(state.Comment, phrase) {
		t.Errorf("got %v, want a failure with %q", state, phrase)
	}
}

// WantStatus wants a command to have ended with a status, and returns its result.
func (p *Project) WantStatus(status int, result Result) Result {
	p.t.Helper()
	if result.Status != status {
		p.t.Fatalf("want status %d, got %v", status, result)
	}
	return result
}

// AwaitSh waits until a script succeeds on a host, which is sure to come.
func AwaitSh(t testing.TB, host *testenv.Host, script string) {
	t.Helper()
	expect.Eventually(t, fmt.Sprintf("%q on %s", script, host.Name), func() bool {
		_, err := host.Sh(script)
		return err == nil
	})
}
