package systemtest

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

func testLinksAndNodes(t *testing.T, p *plantest.Project) {
	p.Write("cached.txt", "hello\n")
	passes := p.AsSudo().Lifecycle(t, plantest.Lifecycle{
		Setup: "mkdir /srv/n; cd /srv/n; echo a >origin; echo b >other; ln other moved",
		SLS: `
/srv/n/new/link: {file.hardlink: [target: /srv/n/origin, makedirs: true]}
/srv/n/moved: {file.hardlink: [target: /srv/n/origin]}
/srv/n/pipe: {file.mknod: [ntype: p, user: ops, mode: 640]}
/dev/null: {file.mknod: [ntype: c, major: 1, minor: 3, mode: 666]}
/srv/n/binary: {file.decode: [encoded_data: AP8K]}
salt://cached.txt: file.cached`,
		Verify: `cd /srv/n; test "$(stat -c %h origin other | xargs)" = '3 1'; test -p pipe; test "$(stat -c '%U %a' pipe)" = 'ops 640'
			printf '\000\377\n' | cmp - binary; grep -q hello /var/cache/salt/minion/files/base/cached.txt`,
		Drift:  "chmod 600 /srv/n/pipe; echo x >/srv/n/binary",
		Undoes: "file.hardlink file.mknod file.decode file.cached",
	})
	p.CheckUndo(plantest.Lifecycle{Undoes: "file.not_cached", SLS: "salt://cached.txt: file.not_cached", Snapshot: "cat /var/cache/salt/minion/files/base/cached.txt"})
	statetest.Changes(t, passes.Mended, map[string]string{"/srv/n/pipe": "{'mode': '0640'}", "/dev/null": "{}", "salt://cached.txt": "{}"})
	states := p.Apply(`
/srv/n/other: {file.hardlink: [target: /srv/n/origin]}
/srv/n/origin: {file.mknod: [ntype: p]}
/dev/null: {file.mknod: [ntype: c, major: 1, minor: 5, mode: 666]}
salt://cached.txt: file.not_cached`)
	statetest.Refused(t, states, map[string]string{"/srv/n/other": "force", "/srv/n/origin": "is not a fifo", "/dev/null": "1/3"})
	wantOutput(t, p, "cat /srv/n/other; ls /var/cache/salt/minion/files/base", "b")
}

func testRemovingOldFiles(t *testing.T, p *plantest.Project) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: `mkdir -p /srv/old; cd /srv/old; mkdir -p logs/gone logs/held outside backups empty/a/b empty/full
			touch logs/fresh logs/stale logs/held/keep outside/file empty/full/file; ln -s ../outside logs/link
			touch -t 200101010000 logs/stale logs/held/keep logs/held logs/gone outside/file
			cd backups; touch notes 2019-12-29.gz 2019-12-30.gz 2020-1-2.gz 2020-01-06.gz 2020-01-07.gz 2020-02-30.gz`,
		SLS: `
/srv/old/logs: {file.tidied: [age: 30, time_comparison: mtime, rmdirs: true, exclude: [keep]]}
/srv/old/backups: {file.retention_schedule: [retain: {first_of_week: 1, most_recent: 1}, strptime_format: '%Y-%m-%d.gz']}
/srv/old/empty: {file.pruned: [ignore_errors: true]}`,
		Verify: `cd /srv/old; test "$(find logs outside empty -mindepth 1 | sort | xargs)" = 'empty/full empty/full/file logs/fresh logs/held logs/held/keep logs/link outside/file'
			test "$(ls backups | xargs)" = '2019-12-30.gz 2020-01-06.gz 2020-01-07.gz 2020-02-30.gz notes'`,
		Snapshot: "find /srv/old | sort",
		Undoes:   "file.tidied file.retention_schedule file.pruned",
	})
	statetest.Changes(t, passes.Applied, map[string]string{
		"/srv/old/logs": "{'removed': ['/srv/old/logs/stale', '/srv/old/logs/gone']}", "/srv/old/empty": "{'deleted': ['/srv/old/empty/a', '/srv/old/empty/a/b']}",
	})
}

func testAccumulated(t *testing.T, p *plantest.Project) {
	p.Write("peers.jinja", "{{ accumulator.peers | join(' ') }}\n")
	p.Write("peers.sls", `
late: {file.accumulated: [name: peers, filename: /etc/peers, text: [c, a], watch_in: [file: /etc/peers], require: [early]]}
early: {file.accumulated: [name: peers, filename: /etc/peers, text: a, require_in: [file: /etc/peers]]}
guarded: {file.accumulated: [name: peers, filename: /etc/peers, text: b, require_in: [file: /etc/peers], onlyif: 'false']}
/etc/peers: {file.managed: [source: salt://peers.jinja, template: jinja]}
one: {file.accumulated: [filename: /etc/blocks, text: first, require_in: [file: block1]]}
two: {file.accumulated: [filename: /etc/blocks, text: second, require_in: [file: block2]]}
block1: {file.blockreplace: [name: /etc/blocks, marker_start: <1, marker_end: 1>, append_if_not_found: true]}
block2: {file.blockreplace: [name: /etc/blocks, marker_start: <2, marker_end: 2>, append_if_not_found: true]}`)
	if checked := p.Plan("check", "peers.sls"); checked.Status != 0 {
		t.Errorf("a template with accumulator fails the check: %v", checked)
	}
	p.Lifecycle(t, plantest.Lifecycle{
		Setup: "echo top >/etc/blocks", SLS: "peers",
		Verify: `test "$(cat /etc/peers /etc/blocks | xargs)" = 'a c top <1 first 1> <2 second 2>'`,
	})
	statetest.Refused(t, p.Apply("alone: {file.accumulated: [filename: /etc/peers, text: x]}"), map[string]string{"alone": "Orphaned"})
}

func testFileFunctions(t *testing.T, p *plantest.Project) {
	p.Sh(`mkdir -p /srv/f/empty; cd /srv/f; printf 'a\nb\n' >'x y'; printf 'a\n' >z`)
	statetest.Calls(t, p, [][]string{
		{"file.link", "/srv/f/z", "/srv/f/z2", "True"},
		{"file.is_hardlink", "/srv/f/z", "True"},
		{"file.diskusage", "/srv/f", "6"},
		{"file.path_exists_glob", "/srv/f/x *", "True"},
		{"file.path_exists_glob", "/srv/f/z q*", "False"},
		{"file.access", "/srv/f/z", "x", "False"},
		{"file.get_diff", "/srv/f/z", "/srv/f/x y", `'--- /srv/f/z\n+++ /srv/f/x y\n@@ -1 +1,2 @@\n a\n+b\n'`},
		{"file.comment", "/srv/f/x y", "^a", `'--- \n+++ \n@@ -1,2 +1,2 @@\n-a\n+#a\n b\n'`},
		{"file.uncomment", "/srv/f/x y", "b", "False"},
		{"file.truncate", "/srv/f/z", "1", "None"},
		{"file.rmdir", "/srv/f/empty", "True"},
		{"file.get_devmm", "/dev/null", "[1, 3]"},
		{"file.uid_to_user", "0", "'root'"},
		{"file.group_to_gid", "nobody-here", "''"},
	}...)
	if numbers, _ := p.Exec("file.lstat", "/srv/f/z2"); !strings.Contains(value.Repr(numbers), "'st_nlink': 2, 'st_size': 1") {
		t.Errorf("file.lstat gives %s", value.Repr(numbers))
	}
}
