package file_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

func TestMain(m *testing.M) { plantest.Main(m) }

func wantOutput(t *testing.T, p *plantest.Project, script, want string) {
	t.Helper()
	if got := p.Sh(script); got != want {
		t.Errorf("%s\ngives %.300q, want %q", script, got, want)
	}
}

func wantChanges(t *testing.T, states plantest.States) {
	t.Helper()
	if len(states.Failed()) > 0 || len(states.Changed()) != len(states) {
		t.Errorf("not every state changed:%v", states)
	}
}

// testInPlace edits as a user who may write the files, but not their directory.
func testInPlace(t *testing.T, p *plantest.Project) {
	p.Sh(`cd /srv/t; mkdir links; for f in replace append prepend keyvalue write hosts; do printf 'key=longer' >$f; chgrp ops $f; chmod 660 $f; ln $f links; done`)
	states := statetest.WithoutRoot(t, p.Fleet).Apply(`
replace: {file.replace: [name: /srv/t/replace, pattern: longer, repl: b]}
append: {file.append: [name: /srv/t/append, text: last]}
prepend: {file.prepend: [name: /srv/t/prepend, text: first]}
keyvalue: {file.keyvalue: [name: /srv/t/keyvalue, key: key, value: c]}
write: {module.run: [file.write: [/srv/t/write, d]]}
name: {host.present: [ip: 192.0.2.1]}
`, "--pillar={hosts.file: /srv/t/hosts}")
	wantChanges(t, states)
	if !strings.Contains(states["replace"].Warnings(), "No backup") {
		t.Errorf("the missing backup is not named: %v", states["replace"].All)
	}
	wantOutput(t, p, "cd /srv/t/links; for f in *; do xargs <$f; done; stat -c '%a %U' * | sort -u",
		"key=longer last\nkey=longer 192.0.2.1 name\nkey=c\nfirst key=longer\nkey=b\nd\n660 root")
}

func testSpecialFiles(t *testing.T, p *plantest.Project) {
	pid := p.Sh(`cd /srv/t; mkfifo fifo; setsid sh -c 'cat fifo >heard; exec cat fifo' >/dev/null 2>&1 </dev/null & setsid sleep 600 >/dev/null 2>&1 </dev/null & echo $!`)
	defer p.Sh("kill " + pid + "; echo 1<>/srv/t/fifo")
	states := p.Apply(strings.ReplaceAll(`
write: {module.run: [file.write: [/proc/PID/oom_score_adj, 510]]}
replace: {file.replace: [name: /proc/PID/oom_score_adj, pattern: '^510', repl: '600']}
fifo: {module.run: [file.write: [/srv/t/fifo, hello]]}
device: {module.run: [file.append: [/dev/null, x]]}
append: {file.append: [name: /dev/null, text: x]}
prepend: {file.prepend: [name: /dev/null, text: x]}
`, "PID", pid))
	wantChanges(t, states)
	wantOutput(t, p, "cat /proc/"+pid+"/oom_score_adj; until [ -s /srv/t/heard ]; do sleep 0.1; done; cat /srv/t/heard; [ -p /srv/t/fifo ]", "600\nhello")
	plantest.WantFailure(t, p.Apply("a: {module.run: [file.write: [/dev/full, x]]}")["a"], "No space left on device")
}

func testEditsOnAFullDisk(t *testing.T, p *plantest.Project) {
	p.Sh(`mount -t tmpfs -o size=64k tmpfs /srv/t; cd /srv/t; seq 2000 >f; echo a >g; cat /dev/zero >filler; :`)
	defer p.Sh("umount /srv/t")
	const snapshot = "cd /srv/t; sha256sum f; ls -A . /var/tmp"
	before := p.Sh(snapshot)
	states := p.Apply(`
{% set long = 'x' * 9000 %}
replace: {file.replace: [name: /srv/t/f, pattern: '^1$', repl: {{ long }}, backup: false]}
append: {file.append: [name: /srv/t/f, text: {{ long }}]}
create: {file.append: [name: /srv/t/new, text: {{ long }}]}
uploaded: {file.prepend: [name: /srv/t/f, text: {{ long * 40 }}, header: true]}
fits: {file.replace: [name: /srv/t/g, pattern: a, repl: bb, backup: false]}
`)
	for _, id := range []string{"replace", "append", "create", "uploaded"} {
		plantest.WantFailure(t, states[id], "No space left on device")
	}
	wantOutput(t, p, snapshot, before)
	wantOutput(t, p, "cat /srv/t/g", "bb")
}

// pauseAt makes a tool wait for release, the first time that its arguments match a pattern.
func pauseAt(t *testing.T, p *plantest.Project, tool, pattern string) (await, release func()) {
	p.Sh(fmt.Sprintf(`rm -f /srv/paused /srv/released; real=$(command -v %[1]s); cat >/usr/local/bin/%[1]s <<END
#!/bin/sh
case "\$*" in %[2]s) [ -e /srv/paused ] || until : >/srv/paused; [ -e /srv/released ]; do sleep 0.05; done;; esac
exec $real "\$@"
END
chmod 755 /usr/local/bin/%[1]s`, tool, pattern))
	await = func() {
		expect.Eventually(t, "a run of "+tool, func() bool { return p.Sh("ls /srv/paused 2>/dev/null || :") != "" })
	}
	return await, func() { p.Sh(": >/srv/released; rm /usr/local/bin/" + tool) }
}

func testAppendToALog(t *testing.T, p *plantest.Project) {
	p.Sh("echo old >/srv/t/log")
	await, release := pauseAt(t, p, "stat", `-L*%b*`)
	p.Write("log.sls", "/srv/t/log: {file.append: [text: ours]}")
	run := p.Start("apply", p.Host.Name, "log")
	await()
	p.Sh("printf theirs >>/srv/t/log")
	p.Host.Cut()
	release()
	if result := run.Wait(); result.Status != 0 {
		t.Error(result)
	}
	wantOutput(t, p, "cat /srv/t/log", "old\ntheirs\nours")
}

func killWhenPaused(t *testing.T, p *plantest.Project, await func(), sls string) {
	p.Write("killed.sls", sls)
	process := p.Spawn("apply", p.Host.Name, "killed")
	await()
	if err := process.Kill(); err != nil {
		t.Fatal(err)
	}
	process.Wait()
}

// testKilledBeforeALargeEdit kills plan when the edit is on its record, but not yet in the file.
func testKilledBeforeALargeEdit(t *testing.T, p *plantest.Project) {
	p.Sh("{ echo first; yes $(seq 300) | head -n 9000; } >/srv/t/dump")
	await, release := pauseAt(t, p, "mv", `*/srv/t/dump`)
	defer release()
	killWhenPaused(t, p, await, "edit: {file.line: [name: /srv/t/dump, mode: insert, location: start, content: new]}")
	result := p.Plan("resume", "--out", "json")
	if result.Status != 0 || !p.Returns(result).States(p.Host.Name)["edit"].Changed() {
		t.Error(result)
	}
	wantOutput(t, p, "head -n 2 /srv/t/dump; ls -A /srv/t", "new\nfirst\ndump")
}

// testKilledInALargeEdit kills plan while the file has the new contents, and the end of the old ones.
func testKilledInALargeEdit(t *testing.T, p *plantest.Project) {
	p.Sh("seq 1250000 >/srv/t/dump")
	await, release := pauseAt(t, p, "dd", `*seek=*`)
	killWhenPaused(t, p, await, `
edit: {file.replace: [name: /srv/t/dump, pattern: '^(1|1200000)\n', repl: '', backup: false]}
after: {cmd.run: [name: echo ran >>/srv/t/after, onchanges: [edit]]}`)
	release()
	files, _ := filepath.Glob(filepath.Join(p.StateDir, "jobs", "*", "*.jsonl"))
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Size() > 64<<10 {
			t.Errorf("%s is too large: %v", file, err)
		}
	}
	if len(files) != 2 {
		t.Errorf("the journal is %v", files)
	}
	result := p.Plan("resume", "--out", "json")
	const diff = "--- \n+++ \n@@ -1,4 +1,3 @@\n-1\n 2\n 3\n 4\n" +
		"@@ -1199997,7 +1199996,6 @@\n 1199997\n 1199998\n 1199999\n-1200000\n 1200001\n 1200002\n 1200003\n"
	if got, _ := p.Returns(result).States(p.Host.Name)["edit"].Changes.Get("diff"); result.Status != 0 || got != diff {
		t.Errorf("the diff is %q: %v", got, result)
	}
	wantOutput(t, p, "cd /srv/t; seq 2 1250000 | grep -vx 1200000 | cmp - dump; cat after; find /srv/t /var/tmp -name '.plan*'", "ran")
}

func testDirectoryModes(t *testing.T, p *plantest.Project) {
	p.Lifecycle(t, plantest.Lifecycle{
		Setup: "mkdir /srv/t/shared; chmod 2775 /srv/t/shared",
		SLS: `
/srv/t/a/b: {file.directory: [mode: 2750, user: ops, makedirs: true]}
/srv/t/shared/plain: {file.directory: [mode: 750]}
/srv/t/shared/p/f: {file.managed: [contents: x, makedirs: true, mode: 640]}
/srv/t/sticky: {file.directory: [mode: 1777]}`,
		Verify: `cd /srv/t; [ "$(stat -c %a a a/b shared/plain shared/p sticky | xargs)" = '2750 2750 750 750 1777' ]`,
		Drift:  "cd /srv/t; chmod g-s a/b; chmod g+s shared/plain",
	})
}

func testUnreadable(t *testing.T, p *plantest.Project) {
	p.Sh("cd /srv/t; chown ops .; mkdir -m 700 closed; echo x >closed/f; ln -s closed/f link; chown -h ops link; ln -s loop loop")
	states := statetest.WithoutRoot(t, p.Fleet).Apply(`
absent: {file.absent: [name: /srv/t/closed/f]}
missing: {file.missing: [name: /srv/t/closed/f]}
replace: {file.replace: [name: /srv/t/link, pattern: x, repl: z, ignore_if_missing: true]}
find: {module.run: [file.find: [/srv/t/closed/f]]}
creates: {cmd.run: [name: touch /srv/t/ran, creates: /srv/t/closed/deep/f]}
skipped: {cmd.run: [name: touch /srv/t/ran, creates: /srv/t/closed/f, unless: 'true']}
neighbour: {file.missing: [name: /srv/t/none]}
loop: {file.missing: [name: /srv/t/loop]}
link: {file.absent: [name: /srv/t/link]}`)
	const denied = "Permission denied"
	statetest.Refused(t, states, map[string]string{"absent": denied, "missing": denied, "replace": denied, "find": denied, "creates": "cannot tell whether"})
	if len(states.Failed()) != 5 || !states["link"].Changed() {
		t.Error(states)
	}
}

func testNotReady(t *testing.T, p *plantest.Project) {
	states := p.Apply(`
install: {cmd.run: [name: 'true']}
replace: {file.replace: [name: /srv/t/none, pattern: a, repl: b, require: [install]]}
copy: {file.copy: [name: /srv/t/copy, source: /srv/t/none, require: [install]]}
managed: {file.managed: [name: /srv/t/copy, source: /srv/t/none, require: [install]]}
roots: {file.managed: [name: /srv/t/copy, source: 'salt://none', require: [install]]}
alone: {file.replace: [name: /srv/t/none, pattern: a, repl: b]}`, "--test")
	if got := fmt.Sprint(states.Failed()); got != "[alone roots]" {
		t.Errorf("%s failed:%v", got, states)
	}
}

func testHashOfARootsFile(t *testing.T, p *plantest.Project) {
	p.Write("empty", "")
	p.Write("SUMS", strings.Repeat("0", 64)+"  empty\n")
	states := p.Apply(`
right: {file.managed: [name: /srv/t/a, source: 'salt://empty', source_hash: md5=d41d8cd98f00b204e9800998ecf8427e]}
wrong: {file.managed: [name: /srv/t/a, source: 'salt://empty', source_hash: md5=e41d8cd98f00b204e9800998ecf8427e]}
listed: {file.managed: [name: /srv/t/b, source: 'salt://empty', source_hash: 'salt://SUMS']}`)
	for id, state := range states {
		if state.Failed() || strings.Contains(state.Warnings(), "does not match") != (id != "right") {
			t.Errorf("%s: %v, with the warnings %s", id, state, state.Warnings())
		}
	}
}

func testCleanSparesRequired(t *testing.T, p *plantest.Project) {
	p.Lifecycle(t, plantest.Lifecycle{
		Setup: `cd /srv/t; mkdir -p d/app; echo 1 >d/app/version; tar -cf app.tar -C d app; rm d/app/version; touch d/junk d/app/junk
			echo 'deb file:/srv/other stable main' >/etc/apt/sources.list.d/found.list; : >/etc/apt/sources.list.d/junk.list`,
		SLS: `
archive: {archive.extracted: [name: /srv/t/d, source: /srv/t/app.tar]}
command: {cmd.run: [name: touch /srv/t/d/made, creates: /srv/t/d/made]}
git: {git.present: [name: /srv/t/d/repo]}
key: {ssh_auth.present: [name: AAAAB3NzaC1yc2E=, user: ops, config: /srv/t/d/%u.keys]}
/srv/t/d: {file.directory: [clean: true, require: [archive, command, git, key]]}
named: {pkgrepo.managed: [name: 'deb file:/srv/named stable main', file: /etc/apt/sources.list.d/named.list, refresh: false]}
found: {pkgrepo.managed: [name: 'deb file:/srv/other stable main', refresh: false]}
/etc/apt/sources.list.d: {file.directory: [clean: true, require: [named, found]]}`,
		Verify: `cd /srv/t/d; [ "$(echo * app/* repo/HEAD*)" = 'app made ops.keys repo app/version repo/HEAD' ]
			[ "$(ls /etc/apt/sources.list.d | xargs)" = 'found.list named.list' ]`,
	})
}
