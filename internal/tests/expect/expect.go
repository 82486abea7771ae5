// Package expect has the checks that the tests of many packages make. It imports nothing of the project, so any test may use it.
package expect

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// Equal compares values as they print.
func Equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Says wants each phrase to be in a text.
func Says(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// Eventually waits for something that is sure to come. Its patience is for a loaded machine, and is no test of speed.
func Eventually(t testing.TB, what string, came func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !came(); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for: %s", what)
		}
	}
}
