package docker

import (
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestWhatPodmanAddsAtAStartIsNoDifference(t *testing.T) {
	inspected := func(env, limits string) (c container) {
		if err := decode(`[{"Id": "1", "Config": {"Env": [`+env+`]}, "HostConfig": {"Ulimits": [`+limits+`]}}]`, &c); err != nil {
			t.Fatal(err)
		}
		return c
	}
	started := inspected(`"A=1", "HOME=", "HOSTNAME=1"`, `{"Name": "RLIMIT_NOFILE", "Soft": 9}, {"Name": "RLIMIT_NPROC", "Soft": 9}`)
	for _, c := range [][3]string{
		{`"A=1"`, "", "{}"},
		{`"A=1", "HOME=/app"`, "", "{'Config': {'Env': {'old': ['A=1', 'HOME='], 'new': ['A=1', 'HOME=/app']}}}"},
		{`"A=1"`, `{"Name": "RLIMIT_NOFILE", "Soft": 9}`, "{}"},
		{`"A=1"`, `{"Name": "RLIMIT_NOFILE", "Soft": 5}`, "{'HostConfig': {'Ulimits': {'old': [{'Name': 'RLIMIT_NOFILE', 'Soft': 9}], 'new': [{'Name': 'RLIMIT_NOFILE', 'Soft': 5}]}}}"},
	} {
		if got := value.Repr(differences(started, inspected(c[0], c[1]), false)); got != c[2] {
			t.Errorf("%s and %s give %s", c[0], c[1], got)
		}
	}
}
