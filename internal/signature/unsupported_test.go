package signature

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestUnsupportedRefusesOnlyValuesThatAskForSomething(t *testing.T) {
	for _, c := range []struct {
		state, argument string
		given           value.Value
		reason          string
	}{
		{"docker_container.running", "send_signal", true, "give the signal as watch_action"},
		{"docker_container.running", "send_signal", false, ""},
		{"docker_network.present", "scope", "swarm", "swarms are not managed"},
		{"docker_network.present", "scope", "local", ""},
	} {
		reason, lacks := Unsupported(&Signature{Name: c.state}, c.argument, c.given)
		if !lacks || (reason == "") != (c.reason == "") || !strings.HasSuffix(reason, c.reason) {
			t.Errorf("%s with %s: %v gives %q, %v", c.state, c.argument, c.given, reason, lacks)
		}
	}
}
