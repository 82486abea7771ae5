package engine

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/engine/fanout"
)

// A pattern that came to match a new function which changes hosts would free it of all limits.
func TestNoFunctionThatChangesCountsAsLooking(t *testing.T) {
	verbs := strings.Fields("add append assign ch copy del disable_ hold install makedirs mkdir move persist purge refresh reload remove rename replace restart rm run script set start stop touch write")
	looking := 0
	for _, name := range NewRegistry().FunctionNames() {
		if !fanout.OnlyLooks(name) {
			continue
		}
		looking++
		_, function, _ := strings.Cut(name, ".")
		for _, verb := range verbs {
			if strings.HasPrefix(function, verb) && !strings.HasPrefix(function, "check") {
				t.Errorf("%s counts as one that only looks", name)
			}
		}
	}
	if looking == 0 {
		t.Error("no function only looks")
	}
}
