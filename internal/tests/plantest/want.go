package plantest

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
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
