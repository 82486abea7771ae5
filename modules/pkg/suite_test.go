package pkg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/long"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// TestDistroManagers runs one suite on each driver. Each part sets up the packages that it relies on.
func TestDistroManagers(t *testing.T) {
	t.Parallel()
	plantest.EachDistro(t, func(t *testing.T, d testenv.Distro) {
		r := newRig(t, plantest.OnDistro(t, d), families[d])
		if d == testenv.Debian12 {
			r.Sh("ln -sf busybox /bin/sh; for name in awk cat cp grep mktemp rm sed; do ln -s /bin/busybox /usr/local/bin/$name; done")
			r.AsSudo()
		}
		runBasics(r)
		if !r.standIn && (long.On || d == testenv.Debian12) {
			runTheRest(r)
		}
	})
}

func runBasics(r rig) {
	r.run("installed", testInstalled)
	r.run("virtual", testVirtual)
	r.run("patterns", testPatterns)
	r.run("upgrades", testUpgrades)
	r.run("holds", testHolds)
	r.run("removal", testRemoval)
	r.run("undo", testUndo)
	r.run("failures", testFailures)
	r.run("unreadable database", testUnreadableDatabase)
}

func runTheRest(r rig) {
	r.run("undo without the repository", testUndoFromKeptFiles)
	r.run("sources", testSources)
	r.run("functions", testFunctions)
	r.run("descriptions", testDescriptions)
	r.run("lock", testLock)
	r.run("priorities", testPriorities)
	r.run("broken dependencies", testBrokenDependencies)
	r.run("tested versions", testTestedVersions)
	r.run("security only", testSecurityOnly)
	r.run("dead repository", testDeadRepository)
	for name, test := range r.own {
		r.run(name, test)
	}
}

func testInstalled(t *testing.T, r rig) {
	passes := r.Lifecycle(t, plantest.Lifecycle{
		SLS: `
demo-app: pkg.installed
several:
  pkg.installed:
    - pkgs: [demo-tool: 1.0, demo-lib: '2.*', demo-conf: '>0.5, <2', demo-kernel: '>=0.9']
`,
		Verify: "has demo-app 1.0; has demo-tool 1.0; has demo-lib 2.0; has demo-conf 1.0; has demo-kernel 1.0",
		Drift:  "put demo-tool 2.0 demo-lib 1.0",
	})
	r.want(passes.Predicted["demo-app"].Changes, "{'demo-app': {'old': '', 'new': 'installed'}}")
	r.want(passes.Applied["several"].Changes, "{'demo-conf': {'old': '', 'new': '1.0~'}, 'demo-dep': {'old': '', 'new': 'DEP'}, "+
		"'demo-lib': {'old': '1.0~', 'new': '2.0~'}, 'demo-tool': {'old': '', 'new': '1.0~'}}")
	r.want(passes.Mended["several"].Changes, "{'demo-lib': {'old': '1.0~', 'new': '2.0~'}, 'demo-tool': {'old': '2.0~', 'new': '1.0~'}}")
	if got := r.calls(r.refresh); got != 2 {
		t.Errorf("%d refreshes, want one for each of the two runs that installed", got)
	}

	states := r.Apply(`
without-epoch: {pkg.installed: [name: demo-dep, version: ` + strings.TrimPrefix(r.depVersion, "1:") + `]}
newer: {pkg.installed: [name: demo-lib, version: '1.0', allow_updates: true]}
none: {pkg.installed: [pkgs: []]}
`)
	if calls := r.calls(r.program); len(states.Changed())+len(states.Failed())+calls > 0 {
		t.Errorf("%d calls of %s, want none and no change:%v", calls, r.program, states)
	}
}

func testSources(t *testing.T, r rig) {
	data, err := r.Host.Sh("cat " + fmt.Sprintf(r.file, "demo-conf", "2.0"))
	if err != nil {
		t.Fatal(err)
	}
	r.Write("files/it's a package", data)
	passes := r.Lifecycle(t, plantest.Lifecycle{
		Setup: "drop demo-app demo-conf",
		SLS: fmt.Sprintf(`files: {pkg.installed: [sources: [demo-conf: "salt://files/it's a package", demo-app: %s], skip_verify: true, refresh: false]}`,
			fmt.Sprintf(r.file, "demo-app", "1.0")),
		Verify: "has demo-conf 2.0; has demo-app 1.0; ! ls -d /var/tmp/plan.*",
		Drift:  "put demo-conf 1.0",
	})
	r.want(passes.Mended["files"].Changes, "{'demo-conf': {'old': '1.0~', 'new': '2.0~'}}")
}

func testVirtual(t *testing.T, r rig) {
	r.Sh("drop demo-tool")
	defer r.Sh("drop demo-virtual") // apk remembers the name that was asked for
	const sls = "demo-virtual: {pkg.installed: [refresh: false]}"
	if first := r.Apply(sls)["demo-virtual"]; first.Failed() || !first.Changes.Has("demo-tool") {
		t.Errorf("got %v, want the provider installed", first)
	}
	if again := r.Apply(sls)["demo-virtual"]; again.Failed() || again.Changed() {
		t.Errorf("got %v, want no change", again)
	}
}

func testPatterns(t *testing.T, r rig) {
	r.Sh("drop demo-app; put demo-tool 1.0")
	states := r.Apply(`
'*': pkg.installed
mixed: {pkg.installed: [pkgs: [demo-l*, demo-virtual], refresh: false]}
`)
	if len(states.Changed())+len(states.Failed()) > 0 {
		t.Errorf("want nothing installed:%v", states)
	}
	r.wantWarning(states["*"], "pkg.uptodate")
	if _, status := r.Exec("pkg.install", "*"); status == 0 {
		t.Error("pkg.install took '*'")
	}
	r.Sh("lacks demo-app")
}

func testUpgrades(t *testing.T, r rig) {
	const old = "put demo-lib 1.0 demo-kernel 1.0 demo-conf 1.0 demo-tool 1.0"
	r.calls("")
	passes := r.Lifecycle(t, plantest.Lifecycle{
		Setup: old + "; drop demo-app",
		SLS: `
newest: {pkg.latest: [pkgs: [demo-lib, demo-app]]}
demo-tool: {pkg.installed: [version: latest]}
rest: {pkg.uptodate: [dist_upgrade: true]}
`,
		Verify: "has demo-lib 2.0; has demo-app 1.0; has demo-tool 2.0; has demo-kernel 2.0; has demo-conf 2.0",
		Drift:  "put demo-lib 1.0 demo-kernel 1.0",
	})
	predicted, _ := passes.Predicted["rest"].Changes.Get("demo-kernel")
	r.want(predicted, "{'old': '1.0~', 'new': '2.0~'}")
	r.want(passes.Applied["newest"].Changes, "{'demo-app': {'old': '', 'new': '1.0~'}, 'demo-lib': {'old': '1.0~', 'new': '2.0~'}}")
	r.want(passes.Mended["rest"].Changes, "{'demo-kernel': {'old': '1.0~', 'new': '2.0~'}}")
	r.want(passes.Again["rest"].Comment+passes.Predicted["rest"].Warnings()+passes.Applied["rest"].Warnings(), "'System is already up-to-date'")
	if got := r.calls(r.refresh); got != 6 {
		t.Errorf("%d refreshes in 6 runs", got)
	}

	r.Sh(old)
	some := r.Apply("some: {pkg.uptodate: [pkgs: [demo-lib]]}")["some"]
	r.want(some.Changes, "{'demo-lib': {'old': '1.0~', 'new': '2.0~'}}")
}

func testHolds(t *testing.T, r rig) {
	passes := r.Lifecycle(t, plantest.Lifecycle{
		Setup: "put demo-lib 1.0 demo-kernel 1.0 demo-tool 2.0; drop demo-conf; hold demo-tool",
		SLS: `
demo-conf: {pkg.installed: [version: '1.0', hold: true, refresh: false]}
demo-lib: pkg.held
demo-tool: pkg.unheld
`,
		Verify: "has demo-conf 1.0; is-held demo-conf; is-held demo-lib; is-free demo-tool",
		Drift:  "hold demo-tool",
	})
	r.want(passes.Applied["demo-lib"].Comment, "'Package demo-lib is now being held.'")

	predicted := r.Apply("all: pkg.uptodate", "--test")["all"]
	r.want(predicted.Changes, "{'demo-kernel': {'old': '1.0~', 'new': '2.0~'}}")
	r.wantWarning(predicted, "Not upgraded", ": demo-conf, demo-lib'")

	states := r.Apply(`
all: pkg.uptodate
without-lifting: {pkg.installed: [name: demo-lib, version: '2.0', update_holds: false, refresh: false]}
other-version: {pkg.held: [name: demo-kernel, version: '1.0']}
demo-conf: {pkg.installed: [version: '2.0', update_holds: true, refresh: false]}
`)
	r.want(states["all"].Changes, "{'demo-kernel': {'old': '1.0~', 'new': '2.0~'}}")
	r.wantWarning(states["all"], "Not upgraded", ": demo-conf, demo-lib'")
	r.wantFailure(states["without-lifting"], "")
	r.wantFailure(states["other-version"], "demo-kernel=1.0 is not installed")
	r.want(states["demo-conf"].Changes, "{'demo-conf': {'old': '1.0~', 'new': '2.0~'}}")
	if result := r.Plan("exec", "web1", "pkg.upgrade", "name=demo-lib", "refresh=false"); result.Status != 0 || !strings.Contains(result.Stderr, "): demo-lib\n") {
		t.Errorf("want a warning that names the held package: %v", result)
	}
	r.Sh("is-held demo-conf && is-free demo-kernel && has demo-lib 1.0")

	r.Apply("release: {pkg.unheld: [all: true]}")
	r.Sh("is-free demo-conf && is-free demo-lib")
}

// orphanGoes is the change that comes with the removal of demo-tool, if there is one.
func (r rig) orphanGoes() string {
	if r.removesOrphans {
		return "'demo-dep': {'old': 'DEP', 'new': ''}, "
	}
	return ""
}

func testRemoval(t *testing.T, r rig) {
	const all = "put demo-app 1.0 demo-conf 1.0 demo-lib 1.0 demo-tool 1.0"
	passes := r.Lifecycle(t, plantest.Lifecycle{
		Setup: all,
		SLS: `
some: {pkg.removed: [pkgs: [demo-a*, demo-tool: '<2', demo-lib: '2.0', demo-nosuch]]}
demo-conf: pkg.purged
`,
		Verify: "lacks demo-app; lacks demo-tool; lacks demo-conf; has demo-lib 1.0; test ! -e /etc/demo-conf.conf",
		Drift:  "put demo-app 1.0",
	})
	r.want(passes.Applied["some"].Changes, "{'demo-app': {'old': '1.0~', 'new': ''}, "+r.orphanGoes()+"'demo-tool': {'old': '1.0~', 'new': ''}}")
	purged := "{'demo-conf': {'old': '1.0~', 'new': ''}}"
	if r.program == apt.program {
		purged = "{'removed': {}, 'installed': " + purged + "}"
		r.wantReturn("{'removed': {'demo-tool': {'old': '1.0', 'new': ''}}, 'installed': {}}", "pkg.purge", "demo-tool")
	}
	r.want(passes.Applied["demo-conf"].Changes, purged)
}

func testFunctions(t *testing.T, r rig) {
	r.Sh("drop demo-tool demo-dep demo-conf demo-app; put demo-lib 1.0 demo-kernel 2.0")
	if r.program == zypper.program {
		r.Sh(": >/var/lib/zypp/AutoInstalled") // it takes what rpm installed for dependencies
	}
	r.wantReturn("'1.0~'", "pkg.version", "demo-lib")
	r.wantReturn("{'demo-kernel': '2.0~', 'demo-tool': ''}", "pkg.version", "demo-k*", "demo-tool")
	r.wantReturn("{'demo-lib': '2.0~', 'demo-kernel': '', 'demo-nosuch': ''}", "pkg.latest_version", "demo-lib", "demo-kernel", "demo-nosuch", "refresh=false")
	r.wantReturn("False", "pkg.upgrade_available", "demo-nosuch", "refresh=false")
	r.wantReturn("{'demo-lib': '2.0~'}", "pkg.list_upgrades", "refresh=false")
	r.wantReturn("-1", "pkg.version_cmp", r.candidateOfOne, "1.0")
	r.wantReturn("{'demo-lib': {'old': '1.0~', 'new': '2.0~'}}", "pkg.upgrade", "dist_upgrade=true")
	r.wantReturn("{'demo-lib': {'old': '2.0~', 'new': '2.0~'}}", "pkg.install", "demo-lib", "reinstall=true")
	r.wantReturn("{'demo-dep': {'old': '', 'new': 'DEP'}, 'demo-tool': {'old': '', 'new': '2.0~'}}", "pkg.install", "demo-tool")
	r.wantReturn("{"+r.orphanGoes()+"'demo-tool': {'old': '2.0~', 'new': ''}}", "pkg.remove", "demo-tool")
	if r.removesOrphans {
		r.Sh("apk add demo-dep; sed -i /demo-dep/d /etc/apk/world")
	}
	r.wantReturn("['demo-dep']", "pkg.autoremove", "list_only=true")
	r.wantReturn("{'demo-dep': {'old': 'DEP', 'new': ''}}", "pkg.autoremove")

	all, _ := r.Exec("pkg.list_pkgs", "versions_as_list=true")
	versions, _ := all.(*value.Map).Get("demo-lib")
	r.want(versions, "['2.0~']")
}

func testLock(t *testing.T, r rig) {
	r.Sh("drop demo-app")
	finish := r.startSlowInstall(r.install + " demo-slow")
	r.wantFailure(r.Apply("demo-app: {pkg.installed: [lock_timeout: 0]}")["demo-app"], "Gave up waiting for the package manager's lock")

	run := r.Start("exec", "--out", "json", "web1", "pkg.install", "demo-app")
	expect.Eventually(r.t, "plan says that it waits", func() bool { return strings.Contains(run.Stderr(), "Waiting for the package manager's lock") })
	finish()
	if result := run.Wait(); result.Status != 0 || !strings.Contains(result.Stdout, "demo-app") || strings.Contains(result.Stdout, "demo-slow") {
		t.Errorf("want only demo-app as changed: %v", result)
	}
	r.Sh("has demo-app 1.0 && has demo-slow 1.0")
}

func testFailures(_ *testing.T, r rig) {
	states := r.Apply(`
demo-nosuch: {pkg.installed: [refresh: false]}
demo-lib: {pkg.installed: [version: '>9', refresh: false]}
unknown: {pkg.latest: [name: demo-nosuch, refresh: false]}
demo-broken: {pkg.installed: [refresh: false]}
`)
	r.wantFailure(states["demo-nosuch"], "Problem encountered installing package(s)", "demo-nosuch")
	r.wantFailure(states["demo-lib"], "No version matching 'demo-lib>9' could be found (available: 2.0")
	r.wantFailure(states["unknown"], "No information found for 'demo-nosuch'")
	if r.ignoresScripts {
		r.wantWarning(states["demo-broken"], "A package's script failed", "demo-broken cannot be configured")
	} else {
		r.wantFailure(states["demo-broken"], "demo-broken cannot be configured")
	}
	r.Sh("drop demo-broken")

	states = r.Apply(`
repository: test.succeed_with_changes
demo-nosuch: {pkg.latest: [refresh: false, require: [repository]]}
from-it: {pkg.latest: [name: demo-nosuch, fromrepo: nosuch, refresh: false, require: [repository]]}
`, "--test")
	r.want(&value.List{Items: []value.Value{states["demo-nosuch"].Result, states["from-it"].Result}}, "[None, None]")
}

// A database that cannot be read must not pass for one without the package.
func testUnreadableDatabase(_ *testing.T, r rig) {
	r.Sh(`printf '#!/bin/sh\necho "error: the disk is on fire" >&2; exit 2\n' >/root/broken; chmod +x /root/broken; cd /usr/local/bin
[ ! -e ` + r.lister + ` ] || mv ` + r.lister + ` /root/working; cp /root/broken ` + r.lister)
	state := r.Apply("demo-lib: pkg.removed")["demo-lib"]
	r.Sh("cd /usr/local/bin; rm " + r.lister + "; [ ! -e /root/working ] || mv /root/working " + r.lister)
	r.wantFailure(state, "Cannot list the packages", "the disk is on fire")
}

// The newest version is not the latest if the manager would pass it over.
func testPriorities(_ *testing.T, r rig) {
	r.Sh("put demo-lib 1.0; drop demo-app; add-repo vendor low demo-lib 9.0")
	defer r.Sh("drop-repo vendor")
	states := r.Apply("demo-lib: pkg.latest\nagain: {pkg.latest: [name: demo-lib]}\nasked: {pkg.installed: [name: demo-lib, version: '>=9', fromrepo: " + r.vendorRepo + "]}")
	r.want(states["demo-lib"].Changes, "{'demo-lib': {'old': '1.0~', 'new': '2.0~'}}")
	r.want(states["again"].Comment, "'Package demo-lib is already up-to-date'")
	r.want(states["asked"].Changes, "{'demo-lib': {'old': '2.0~', 'new': '9.0~'}}")
	r.Sh("drop demo-lib; put demo-lib 2.0")
}

func testBrokenDependencies(t *testing.T, r rig) {
	r.Sh("drop demo-tool; put demo-lib 2.0 demo-kernel 2.0 demo-conf 2.0; add-repo stuck high demo-conf 3.0 demo-nosuch")
	defer r.Sh("drop-repo stuck")
	for _, flags := range [][]string{{"--test"}, nil} {
		state := r.Apply("all: {pkg.uptodate: [refresh: true, nobest: true]}", flags...)["all"]
		if r.allOrNothing {
			r.wantFailure(state, "demo-nosuch")
			continue
		}
		r.wantWarning(state, "Not upgraded", "): demo-conf'")
		if state.Result != true || state.Changed() || strings.Contains(state.Comment, "up-to-date") {
			t.Errorf("%v: got %v, want a success that does not claim to be up to date", flags, state)
		}
	}
}

// A host with stale indexes must not pass for one that is up to date.
func testDeadRepository(t *testing.T, r rig) {
	// The host has read the repository before, so the manager has an index to fall back on.
	r.Sh("put demo-lib 1.0; drop demo-app; add-repo stuck high demo-conf 3.0 demo-nosuch")
	defer r.Sh("drop-repo stuck")
	r.Exec("pkg.refresh_db")
	r.Sh("rm -r /srv/stuck; " + r.afterDeath)
	states := r.Apply(`
demo-app: pkg.installed
demo-lib: pkg.latest
all: {pkg.uptodate: [refresh: true]}
`)
	const name = "stuck"
	if r.wantWarning(states["demo-app"], name); !states["demo-app"].Changed() {
		t.Errorf("got %v, want an installation", states["demo-app"])
	}
	r.wantFailure(states["demo-lib"], "Error getting repos", name)
	r.wantFailure(states["all"], "Error getting repos", name)
	r.Sh("has demo-lib 1.0")
}
