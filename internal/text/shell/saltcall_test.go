package shell_test

import (
	"testing"

	"github.com/sshplan/sshplan/internal/text/shell"
)

func TestCallsSalt(t *testing.T) {
	for command, want := range map[string]bool{
		"salt-call test.ping": true, "sudo -u root salt-call x": true, "a && /usr/bin/salt-call x": true, "x=$(salt-call x)": true,
		"A=b salt-call": true, "echo\n  salt-call x": true, `sh -c "salt-call x"`: true, "if salt-call x; then :; fi": true,
		"which salt-call": false, "echo salt-call is gone": false, "salt-caller": false, "rm /usr/bin/salt-call": false,
	} {
		if shell.CallsSalt(command) != want {
			t.Errorf("%q: want %t", command, want)
		}
	}
}
