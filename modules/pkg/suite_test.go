package pkg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
)

// TestManagers runs one suite on each manager. Each part sets up the packages that it relies on.
func TestManagers(t *testing.T) {
	t.Parallel()
	for _, f := range []family{dnf, apt, zypper} {
		t.Run(f.program, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, f, f != apt)
			if f == apt {
				r.Sh("ln -sf busybox /bin/sh; for name in awk cat cp grep mktemp rm sed; do ln -s /bin/busybox /usr/local/bin/$name; done")
				r.AsSudo()
			}
			r.run("installed", testInstalled)
			r.run("sources", testSources)
			r.run("virtual", testVirtual)
			r.run("upgrades", testUpgrades)
			r.run("holds", testHolds)
			r.run("removal", testRemoval)
			r.run("functions", testFunctions)
			r.run("lock", testLock)
			r.run("failures", testFailures)
			r.run("dead repository", testDeadRepository)
		})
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
	r.want(passes.Applied["several"].Changes, "{'demo-conf': {'old': '', 'new': '1.0~'}, 'demo-dep': {'old': '', 'new': '1:1.5-2'}, "+
		"'demo-lib': {'old': '1.0~', 'new': '2.0~'}, 'demo-tool': {'old': '', 'new': '1.0~'}}")
	r.want(passes.Mended["several"].Changes, "{'demo-lib': {'old': '1.0~', 'new': '2.0~'}, 'demo-tool': {'old': '2.0~', 'new': '1.0~'}}")
	if got := r.calls(r.refresh); got != 2 {
		t.Errorf("%d refreshes, want one for each of the two runs that installed", got)
	}

	states := r.Apply(`
without-epoch: {pkg.installed: [name: demo-dep, version: 1.5-2]}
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
	const sls = "demo-virtual: {pkg.installed: [refresh: false]}"
	if first := r.Apply(sls)["demo-virtual"]; first.Failed() || !first.Changes.Has("demo-tool") {
		t.Errorf("got %v, want the provider installed", first)
	}
	if again := r.Apply(sls)["demo-virtual"]; again.Failed() || again.Changed() {
		t.Errorf("got %v, want no change", again)
	}
}

func testUpgrades(t *testing.T, r rig) {
	const old = "put demo-lib 1.0 demo-kernel 1.0 demo-conf 1.0 demo-tool 1.0"
	r.calls("")
	passes := r.Lifecycle(t, plantest.Lifecycle{
		Setup: old + "; drop demo-app",
		SLS: `
newest: {pkg.latest: [pkgs: [demo-lib, demo-app]]}
demo-tool: {pkg.installed: [version: latest]}
rest: pkg.uptodate
`,
		Verify: "has demo-lib 2.0; has demo-app 1.0; has demo-tool 2.0; has demo-kernel 2.0; has demo-conf 2.0",
		Drift:  "put demo-lib 1.0 demo-kernel 1.0",
	})
	predicted, _ := passes.Predicted["rest"].Changes.Get("demo-kernel")
	r.want(predicted, "{'old': '1.0~', 'new': '2.0~'}")
	r.want(passes.Applied["newest"].Changes, "{'demo-app': {'old': '', 'new': '1.0~'}, 'demo-lib': {'old': '1.0~', 'new': '2.0~'}}")
	r.want(passes.Mended["rest"].Changes, "{'demo-kernel': {'old': '1.0~', 'new': '2.0~'}}")
	r.want(passes.Again["rest"].Comment, "'System is already up-to-date'")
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

	states := r.Apply(`
all: pkg.uptodate
other-version: {pkg.held: [name: demo-kernel, version: '1.0']}
demo-conf: {pkg.installed: [version: '2.0', update_holds: true, refresh: false]}
`)
	r.want(states["all"].Changes, "{'demo-kernel': {'old': '1.0~', 'new': '2.0~'}}")
	r.wantFailure(states["other-version"], "demo-kernel=1.0 is not installed")
	r.want(states["demo-conf"].Changes, "{'demo-conf': {'old': '1.0~', 'new': '2.0~'}}")
	r.wantReturn("{}", "pkg.upgrade", "name=demo-lib", "refresh=false")
	r.Sh("is-held demo-conf && is-free demo-kernel && has demo-lib 1.0")

	r.Apply("release: {pkg.unheld: [all: true]}")
	r.Sh("is-free demo-conf && is-free demo-lib")
}

func testRemoval(t *testing.T, r rig) {
	const all = "put demo-app 1.0 demo-conf 1.0 demo-lib 1.0 demo-tool 1.0"
	passes := r.Lifecycle(t, plantest.Lifecycle{
		Setup: all,
		SLS: `
some: {pkg.removed: [pkgs: [demo-a*, demo-tool: '<2', demo-lib: '2.0', demo-nosuch]]}
demo-conf: pkg.purged
`,
		Verify: "lacks demo-app; lacks demo-tool; lacks demo-conf; has demo-lib 1.0; has demo-dep 1:1.5-2; test ! -e /etc/demo-conf.conf",
		Drift:  "put demo-app 1.0",
	})
	r.want(passes.Applied["some"].Changes, "{'demo-app': {'old': '1.0~', 'new': ''}, 'demo-tool': {'old': '1.0~', 'new': ''}}")
	purged := "{'demo-conf': {'old': '1.0~', 'new': ''}}"
	if r.family == apt {
		purged = "{'removed': {}, 'installed': " + purged + "}"
		r.wantReturn("{'removed': {'demo-tool': {'old': '1.0', 'new': ''}}, 'installed': {}}", "pkg.purge", "demo-tool")
	}
	r.want(passes.Applied["demo-conf"].Changes, purged)
}

func testFunctions(t *testing.T, r rig) {
	r.Sh("drop demo-tool demo-dep demo-conf demo-app; put demo-lib 1.0 demo-kernel 2.0")
	if r.family == zypper {
		r.Sh(": >/var/lib/zypp/AutoInstalled") // it takes what rpm installed for dependencies
	}
	r.wantReturn("'1.0~'", "pkg.version", "demo-lib")
	r.wantReturn("{'demo-kernel': '2.0~', 'demo-tool': ''}", "pkg.version", "demo-k*", "demo-tool")
	r.wantReturn("{'demo-lib': '2.0~', 'demo-kernel': '', 'demo-nosuch': ''}", "pkg.latest_version", "demo-lib", "demo-kernel", "demo-nosuch", "refresh=false")
	r.wantReturn("False", "pkg.upgrade_available", "demo-nosuch", "refresh=false")
	r.wantReturn("{'demo-lib': '2.0~'}", "pkg.list_upgrades", "refresh=false")
	r.wantReturn("-1", "pkg.version_cmp", "1.0~rc1", "1.0")
	r.wantReturn("{'demo-lib': {'old': '1.0~', 'new': '2.0~'}}", "pkg.upgrade", "dist_upgrade=true")
	r.wantReturn("{'demo-lib': {'old': '2.0~', 'new': '2.0~'}}", "pkg.install", "demo-lib", "reinstall=true")
	r.wantReturn("{'demo-dep': {'old': '', 'new': '1:1.5-2'}, 'demo-tool': {'old': '', 'new': '2.0~'}}", "pkg.install", "demo-tool")
	r.wantReturn("{'demo-tool': {'old': '2.0~', 'new': ''}}", "pkg.remove", "demo-tool")
	r.wantReturn("['demo-dep']", "pkg.autoremove", "list_only=true")
	r.wantReturn("{'demo-dep': {'old': '1:1.5-2', 'new': ''}}", "pkg.autoremove")

	all, _ := r.Exec("pkg.list_pkgs", "versions_as_list=true")
	versions, _ := all.(*value.Map).Get("demo-lib")
	r.want(versions, "['2.0~']")
}

func testLock(t *testing.T, r rig) {
	r.Sh("drop demo-app")
	finish := r.startSlowInstall(r.program + " install -y demo-slow")
	r.wantFailure(r.Apply("demo-app: {pkg.installed: [lock_timeout: 0]}")["demo-app"], "Gave up waiting for the package manager's lock")

	run := r.Start("exec", "--out", "json", "web1", "pkg.install", "demo-app")
	r.await("plan says that it waits", func() bool { return strings.Contains(run.Stderr(), "Waiting for the package manager's lock") })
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
	r.wantFailure(states["demo-broken"], "demo-broken cannot be configured")
	r.Sh("drop demo-broken")
}

// A host with stale indexes must not pass for one that is up to date.
func testDeadRepository(t *testing.T, r rig) {
	r.Sh("put demo-lib 1.0; drop demo-app; " + r.addDeadRepo)
	states := r.Apply(`
demo-app: pkg.installed
demo-lib: pkg.latest
all: {pkg.uptodate: [refresh: true]}
`)
	name := "dead"
	if r.family == apt {
		name = "127.0.0.1:9"
	}
	warnings, _ := states["demo-app"].All.Get("warnings")
	if !states["demo-app"].Changed() || !strings.Contains(value.Repr(warnings), name) {
		t.Errorf("got %v and warnings %s, want an installation that names %s", states["demo-app"], value.Repr(warnings), name)
	}
	r.wantFailure(states["demo-lib"], "Error getting repos", name)
	r.wantFailure(states["all"], "Error getting repos", name)
	r.Sh("has demo-lib 1.0")
}
