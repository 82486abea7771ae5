package modules_test

import (
	"testing"

	"github.com/sshplan/sshplan/modules"
)

func TestErrLeavesOutThePlaceInOurScript(t *testing.T) {
	const job = "/home/a b/.sshplan/.plan-job-0fd2d31989e1423f384c46e6/run.OGFWGSPPD44EQQVM.6"
	for said, want := range map[string]string{
		job + ": 44: eval: cannot create /a: Read-only file system": "cannot create /a: Read-only file system",
		job + ": eval: line 164: can't create /a":                   "can't create /a",
		"first\n" + job + ": line 9: /a: Permission denied":         "first\n/a: Permission denied",
		"/bin/sh: 3: eval: cannot open /a":                          "cannot open /a",
		"/etc/init.d/app: 3: eval: app: not found":                  "/etc/init.d/app: 3: eval: app: not found",
	} {
		if got := (modules.Output{Status: 2, Stderr: said}).Err().Error(); got != want {
			t.Errorf("%q gives %q, want %q", said, got, want)
		}
	}
}
