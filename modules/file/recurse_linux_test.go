package file_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

func init() {
	everyDistro = append(everyDistro, step{"tree at once or file by file", testBatchIsAsSingleWrites}, step{"tree with attributes", testTreeKeepsAttributes})
	debianOnly = append(debianOnly, step{"tree's processes", testTreeProcesses}, step{"tree under faults", testTreeUnderFaults},
		step{"tree cleaned around links", testCleanAroundLinks}, step{"tree with odd sources", testOddSources})
}

// writeTree makes a source of that many directories, with two files in each.
func writeTree(p *plantest.Project, name string, dirs int, text string) {
	for i := range dirs {
		p.Write(fmt.Sprintf("%s/d%d/a", name, i), text)
		p.Write(fmt.Sprintf("%s/d%d/b", name, i), text)
	}
}

// wentFileByFile reports whether a verbose run said that its batch was not enough.
func wentFileByFile(result plantest.Result) bool {
	return strings.Contains(result.Stderr, "file by file")
}

// testBatchIsAsSingleWrites compares a run with one on the same host without tar.
func testBatchIsAsSingleWrites(t *testing.T, p *plantest.Project) {
	for _, name := range []string{"-f", "it's *", "line\nbreak", "$(echo no)", "ü/" + strings.Repeat("long", 40) + "/f", "deep/er/f", "shared/new", "shared/sub/f", "same", "mode", "linked/f", "through"} {
		p.Write("site/"+name, "{{ grains.id }}\n")
	}
	writeTree(p, "site", 4, "new\n")
	site := filepath.Dir(p.Write("site/empty", ""))
	p.Write("large/noise", noise(300_000))
	p.Write("large/small", "x")
	if err := errors.Join(os.Chmod(site+"/d0/a", 0o750), os.Mkdir(site+"/hollow", 0o755), os.Symlink("../same", site+"/hollow/link"), os.Symlink("same", site+"/home")); err != nil {
		t.Fatal(err)
	}
	p.Write("trees.sls", `
/srv/t/plain: {file.recurse: [source: 'salt://site', template: jinja]}
/srv/t/owned: {file.recurse: [source: 'salt://site', user: ops, file_mode: keep, dir_mode: 2750, keep_symlinks: true, include_empty: true, clean: true]}
/srv/t/kept: {file.recurse: [source: 'salt://site', group: daemon, file_mode: 640, replace: false, include_pat: 'd[01]/*']}
/srv/t/new/deep: {file.recurse: [source: 'salt://site', user: ops, group: daemon, dir_mode: 700, keep_symlinks: true, include_pat: ['d0/*', 'deep/*', 'h*']]}
/srv/t/large: {file.recurse: [source: 'salt://large']}`)
	const before = `cd /srv/t; rm -rf ./*; for tree in plain owned kept; do mkdir $tree $tree.aside; cd $tree
mkdir d0 d1 d2 d3 shared; chgrp daemon shared; chmod 2775 shared; chmod 711 d1; ln -s ../$tree.aside linked
echo old | tee d0/a d1/a d2/b d3/a stray ../$tree.aside/target >/dev/null; chown daemon d1/a; chmod 4755 d1/a; chmod 604 d2/b; ln -s linked/target through
echo web1 >same; echo '{{ grains.id }}' >mode; chmod 600 mode; cd ..; done; rm owned/d3/a; rmdir owned/d3; : >owned/d3; mkdir owned/d0/b`
	const snapshot = `cd /srv/t; find . -exec stat -c '%n %F %a %U %G' {} + | sort; find . -type f -exec cksum {} + | sort; find /srv/t -type f -mtime +1; find /var/tmp -name '.plan*'`
	run := func() (outcome string, result plantest.Result) {
		p.Sh(before)
		result = p.Plan("apply", "-v", "--out", "json", p.Host.Name, "trees")
		states := p.Returns(result).States(p.Host.Name)
		for _, id := range states.Changed() {
			outcome += fmt.Sprintln(id, states[id].Result, states[id].Comment, strings.ReplaceAll(value.Repr(states[id].Changes), "}, ", "}\n"))
		}
		if result.Status != 0 || len(states.Changed()) != 5 {
			t.Fatal(result)
		}
		return outcome + p.Sh(snapshot), result
	}
	atOnce, result := run()
	if wentFileByFile(result) && p.Host.Distro != testenv.Alpine {
		t.Errorf("the batch was not enough: %s", result.Stderr)
	}
	p.Sh(`printf '#!/bin/sh\nexit 127\n' >/usr/local/bin/tar; chmod +x /usr/local/bin/tar`)
	defer p.Sh("rm /usr/local/bin/tar")
	if singly, result := run(); singly != atOnce || !wentFileByFile(result) {
		t.Errorf("at once:\n%s\nfile by file:\n%s\n%s", atOnce, singly, result.Stderr)
	}
}

func testTreeKeepsAttributes(t *testing.T, p *plantest.Project) {
	dir := fromOutside(t, p)
	sizes := map[string]int{"few": 2, "many": 6, "inheriting": 2}
	var sls strings.Builder
	for name, dirs := range sizes {
		writeTree(p, name, dirs, "new\n")
		p.Sh(fmt.Sprintf("for i in $(seq 0 %d); do mkdir -p /srv/t/%[2]s/d$i; cd /srv/t/%[2]s/d$i; echo old >a; echo old >b; done; ln b ../opened", dirs-1, name))
		if err := errors.Join(unix.Setxattr(dir+name+"/d0/a", aclName, acl(6, 6), 0), unix.Setxattr(dir+name+"/d1/a", "user.note", []byte("kept"), 0)); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&sls, "/srv/t/%[1]s: {file.recurse: [source: 'salt://%[1]s']}\n", name)
	}
	p.Write("inheriting/d0/new", "new\n")
	if err := unix.Setxattr(dir+"inheriting/d0", "system.posix_acl_default", acl(7, 7), 0); err != nil {
		t.Fatal(err)
	}
	wantChanges(t, p.Apply(sls.String()))
	for name := range sizes {
		got, note := attribute(dir+name+"/d0/a", aclName), attribute(dir+name+"/d1/a", "user.note")
		if !bytes.Equal(got, acl(6, 6)) || string(note) != "kept" || len(attribute(dir+name+"/d0/b", aclName)) > 0 {
			t.Errorf("%s: the ACL is %v and the note %q, or a file has gained an ACL", name, got, note)
		}
	}
	if len(attribute(dir+"inheriting/d0/new", aclName)) == 0 {
		t.Error("a new file lacks its directory's default ACL")
	}
	wantOutput(t, p, "cd /srv/t; cat */d*/* | uniq; cat */opened | uniq; find . -name '.plan*'", "new\nold")
}

// testTreeProcesses counts the processes that the host starts to make a tree, and to change all its files.
func testTreeProcesses(t *testing.T, p *plantest.Project) {
	newestPID := func() int {
		pid, err := strconv.Atoi(p.Sh("echo $$"))
		if err != nil {
			t.Fatal(err)
		}
		return pid
	}
	processes := func(dirs int, text string) int {
		name := fmt.Sprint("tree", dirs)
		writeTree(p, name, dirs, text)
		sls := fmt.Sprintf("/srv/t/%[1]s: {file.recurse: [source: 'salt://%[1]s', user: ops, group: root]}", name)
		before := newestPID()
		wantChanges(t, p.Apply(sls))
		started := newestPID() - before
		p.Sh("chown daemon /srv/t/" + name + "/d1/a")
		if got := value.Repr(p.Apply(sls)["/srv/t/"+name].Changes); got != "{'/srv/t/"+name+"/d1/a': {'user': 'ops'}}" {
			t.Errorf("after one chown, the changes are %s", got)
		}
		return started
	}
	for _, text := range []string{"first", "second"} {
		if few, many := processes(5, text), processes(150, text); many > few+40 {
			t.Errorf("the %s run took %d processes for 10 files, and %d for 300", text, few, many)
		}
	}
}

func testTreeUnderFaults(t *testing.T, p *plantest.Project) {
	const sls = "/srv/t/site: {file.recurse: [source: 'salt://site', user: ops]}\nafter: {cmd.run: [name: echo ran >>/srv/t/after, onchanges: [/srv/t/site]]}"
	wantAll := func(states plantest.States, text string) {
		t.Helper()
		if state := states["/srv/t/site"]; state.Failed() || !state.Changes.Has("/srv/t/site/d0/a") || !state.Changes.Has("/srv/t/site/d5/b") {
			t.Errorf("%s: got %v", text, state)
		}
		wantOutput(t, p, "cd /srv/t; cat site/*/* | uniq -c | xargs; cat after; rm after; find . -name '.plan*'", "12 "+text+"\nran")
	}

	// plan is killed when all is unpacked, and nobody else can read it yet.
	writeTree(p, "site", 6, "classified\n")
	await, release := pauseAt(t, p, "mv", "*d0*")
	killWhenPaused(t, p, await, sls)
	wantOutput(t, p, "cd /srv/t; grep -rl classified . | wc -l; runuser -u ops -- grep -rls classified . || :", "12")
	release()
	wantAll(p.Returns(p.Plan("resume", "--out", "json")).States(p.Host.Name), "classified")

	// The link drops when the new directories are in place, so the action is sent again.
	p.Sh("rm -r /srv/t/site")
	await, release = pauseAt(t, p, "rm", "*.plan-*-*")
	run := p.Start("apply", "--out", "json", p.Host.Name, "killed")
	await()
	p.Host.Cut()
	release()
	wantAll(p.Returns(run.Wait()).States(p.Host.Name), "classified")

	// No rename can replace a mount point, and another file system is no hindrance.
	writeTree(p, "site", 6, "mounted\n")
	p.Sh("cd /srv/t; echo old >file; mount --bind file site/d0/a; mount -t tmpfs -o size=64k tmpfs site/d5")
	defer p.Sh("umount /srv/t/site/d0/a /srv/t/site/d5")
	wantAll(p.Apply(sls), "mounted")

	// A full disk fails the state at its file, and the changes say what was written.
	writeTree(p, "site", 6, "last\n")
	p.Write("site/d5/a", noise(100_000))
	state := p.Apply(sls)["/srv/t/site"]
	plantest.WantFailure(t, state, "/srv/t/site/d5/a: ")
	if state.Changes.Len() != 10 {
		t.Errorf("want the changes of the first five directories: %v", state)
	}
	wantOutput(t, p, "cd /srv/t; cat site/*/* | uniq -c | xargs; find . -name '.plan*'", "10 last 2 mounted")
}

func testCleanAroundLinks(t *testing.T, p *plantest.Project) {
	for _, name := range []string{"v2/index", "flat", "conf", "lib/sub/f"} {
		p.Write("site/"+name, "new\n")
	}
	if err := errors.Join(os.Symlink("v2", p.Root+"/site/current"), os.Symlink("/srv/t/store", p.Root+"/site/data")); err != nil {
		t.Fatal(err)
	}
	// Directories give way to links and to a file, and two of the source's paths are links into the tree.
	p.Sh(`cd /srv/t; mkdir -p store site/current site/data site/flat site/lib1/sub; echo rows >store/db; cd site
echo old | tee current/index data/db flat/f conf.local lib1/sub/stray stray >/dev/null; ln -s conf.local hop; ln -s /srv/t/site/hop conf; ln -s lib1 lib`)
	p.Lifecycle(t, plantest.Lifecycle{
		SLS:    "/srv/t/site: {file.recurse: [source: 'salt://site', clean: true, keep_symlinks: true, force_symlinks: true]}",
		Verify: `cd /srv/t/site; [ "$(cat current/index data/db flat conf lib/sub/f | xargs) $(find . -name stray)" = 'new rows new new new ' ]`,
		Drift:  "cd /srv/t/site; rm data; mkdir data; : >data/db",
		Undoes: "file.recurse", Snapshot: "cat /srv/t/store/db",
	})
}

func testOddSources(t *testing.T, p *plantest.Project) {
	for _, name := range []string{"page", "page?env=prod", "what?"} {
		p.Write("mirror/"+name, name+"\n")
	}
	p.Write("linked/f", "new\n")
	p.Write("deep/"+strings.Repeat("d/", 64)+"f", "new\n")
	if err := errors.Join(os.Symlink(t.TempDir(), p.Root+"/linked/certs"), os.Symlink("nowhere", p.Root+"/mirror/dangling")); err != nil {
		t.Fatal(err)
	}
	p.Sh("cd /srv/t; mkdir -p linked/certs; echo key >linked/certs/key")
	states := p.Apply(`
/srv/t/plain: {file.recurse: [source: 'salt://mirror']}
/srv/t/named: {file.recurse: [source: 'salt://mirror?saltenv=base']}
copy: {module.run: [cp.get_dir: [path: 'salt://mirror', dest: /srv/t]]}
/srv/t/linked: {file.recurse: [source: 'salt://linked', clean: true]}
/srv/t/deep: {file.recurse: [source: 'salt://deep']}`)
	plantest.WantFailure(t, states["/srv/t/linked"], "certs is a link that leads out of the roots")
	plantest.WantFailure(t, states["/srv/t/deep"], "the limit is 64 levels")
	wantOutput(t, p, "cd /srv/t; cat plain/* named/* mirror/* linked/certs/key | xargs", strings.Repeat("page page?env=prod what? ", 3)+"key")
}
