//go:build servers

package systemtest

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

// TestServersFileTools needs programs that only that kind of host has.
func TestServersFileTools(t *testing.T) {
	host := plantest.OnDistro(t, testenv.Servers)
	for name, test := range map[string]func(*testing.T, *plantest.Project){"rsync": testRsync, "patch": testPatch, "logrotate": testLogrotateReadsIt} {
		t.Run(name, func(t *testing.T) { test(t, host.With(t)) })
	}
}

func testRsync(t *testing.T, p *plantest.Project) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup:    "mkdir -p /srv/from/sub; cd /srv/from; touch 'a b' sub/c skip.log",
		SLS:      "/srv/to/copy: {rsync.synchronized: [source: /srv/from/, prepare: true, delete: true, exclude: '*.log']}",
		Verify:   `cd /srv/to/copy; test "$(find . -type f -perm 644 | sort | tr '\n' ,)" = './a b,./sub/c,'`,
		Drift:    "cd /srv/to/copy; chmod 600 sub/c; touch extra; touch -r /srv/from .",
		Snapshot: "find /srv/to -type f -perm 644 2>&1 || :",
	})
	statetest.Changes(t, passes.Mended, map[string]string{"/srv/to/copy": "{'copied': 'sub/c', 'deleted': 'extra'}"})
	statetest.Refused(t, p.Apply("/srv/to: {rsync.synchronized: [source: /srv/missing/]}"), map[string]string{"/srv/to": "No such file"})
}

func testPatch(t *testing.T, p *plantest.Project) {
	p.Write("add.patch", "--- a/conf\n+++ b/conf\n@@ -1,2 +1,3 @@\n one\n two\n+{{ word }}\n")
	p.Write("bad.patch", "--- a/conf\n+++ b/conf\n@@ -1 +1 @@\n-nothing\n+else\n")
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: `mkdir /srv/p; cd /srv/p; printf 'one\ntwo\n' | tee conf >single`,
		SLS: `
/srv/p: {file.patch: [source: salt://add.patch, strip: 1, template: jinja, context: {word: three}]}
/srv/p/single: {file.patch: [source: salt://add.patch, template: jinja, context: {word: four}]}`,
		Verify: `cd /srv/p; test "$(cat * | xargs)" = 'one two three one two four'`,
		Undoes: "file.patch",
	})
	if said := passes.Applied["/srv/p"].Change("stdout"); said != "patching file conf" {
		t.Errorf("patch said %q", said)
	}
	statetest.Refused(t, p.Apply("/srv/p/conf: {file.patch: [source: salt://bad.patch, reject_file: /srv/rejects]}"), map[string]string{"/srv/p/conf": "would not apply cleanly"})
	wantOutput(t, p, "cat /srv/p/* | xargs; tail -1 /srv/rejects", "one two three one two four\n+else")
}

func testLogrotateReadsIt(t *testing.T, p *plantest.Project) {
	// The files of the image's own packages must be read too.
	mustApply(t, p, "stock: {logrotate.set: [key: /var/log/dpkg.log, value: rotate, setting: 77]}")
	p.Sh("logrotate -d /etc/logrotate.conf 2>&1 | grep -q 'dpkg.log.*77 rotations'")
	p.Lifecycle(t, plantest.Lifecycle{
		Setup: logrotateFiles + "; touch /var/log/a.log /var/log/b.log /var/log/new.log", SLS: logrotateStates,
		Verify: "logrotate -d /etc/logrotate.conf >/tmp/said 2>&1; grep -q '9 rotations' /tmp/said; grep -q 'pattern: /var/log/new.log' /tmp/said",
	})
}
