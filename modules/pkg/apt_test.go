package pkg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

func TestAptFaults(t *testing.T) {
	t.Parallel()
	r := newRig(t, plantest.OnDistro(t, testenv.Debian12), apt)
	r.AsSudo()
	r.run("cost", testCost)
	r.run("hooks", testHooks)
	r.run("aggregate", testAggregate)
	r.run("aggregate, after a failure", testAggregateAfterAFailure)
	r.run("aggregate, killed", testAggregateKilled)
	r.run("explicit refresh", testExplicitRefresh)
	r.run("lists lock", testListsLock)
	r.run("one refresh while locked", testOneRefreshWhileLocked)
	r.run("edited conffile", testEditedConffile)
	r.run("another language", testAnotherLanguage)
	r.run("half-configured package", testHalfConfigured)
	r.run("a script that calls apt", testNestedApt)
	r.run("foreign architecture", testForeignArchitecture)
	r.run("new kernel", testNewKernel)
	r.run("no driver", testNoDriver)
	r.run("crash", testCrash)
}

// buildDeb makes /srv/NAME.deb of the files in /srv/NAME.
const buildDeb = `build_deb() {
	mkdir -p /srv/$1/DEBIAN
	printf 'Package: %s\nVersion: %s\nArchitecture: %s\nMaintainer: test\nDescription: test\n' $1 $2 ${3-all} >/srv/$1/DEBIAN/control
	dpkg-deb -Znone -b /srv/$1 /srv/$1.deb
}
`

func testHooks(t *testing.T, r rig) {
	r.Sh(`echo 'DPkg::Pre-Install-Pkgs:: "echo ran >/root/hook";' >/etc/apt/apt.conf.d/99own`)
	state := r.Apply("demo-dep: pkg.installed")["demo-dep"]
	if ran := r.Sh("cat /root/hook; rm /etc/apt/apt.conf.d/99own; drop demo-dep >/dev/null; : >/var/log/calls"); !state.Changed() || ran != "ran" {
		t.Errorf("the host's hook left %q: %v", ran, state)
	}
}

func testCost(t *testing.T, r rig) {
	var sls strings.Builder
	for name := range strings.FieldsSeq(r.Sh("dpkg --get-selections | cut -f1 | head -100")) {
		fmt.Fprintf(&sls, "%q: pkg.installed\n", name)
	}
	r.calls("")
	states := r.Apply(sls.String())
	if log := r.Sh("cut -d' ' -f1 /var/log/calls"); log != "dpkg-query" || len(states) != 100 || len(states.Changed())+len(states.Failed()) > 0 {
		t.Errorf("100 settled states ran %q, want one dpkg-query:%v", log, states)
	}
	r.calls("")
	r.Apply("all: pkg.uptodate")
	if log := r.Sh("cut -d' ' -f1 /var/log/calls | xargs"); log != "dpkg-query apt-get dpkg-query" {
		t.Errorf("an upgrade ran %q, want it between two listings", log)
	}
}

func testExplicitRefresh(t *testing.T, r rig) {
	r.Write("publish.sh", buildDeb+`build_deb demo-new 1.0; mv /srv/demo-new.deb /srv/repo; cd /srv/repo
{ cat /srv/demo-new/DEBIAN/control; echo "Filename: ./demo-new.deb"; echo "Size: $(wc -c <demo-new.deb)"; echo "SHA256: $(sha256sum <demo-new.deb | cut -c-64)"; } >>Packages`)
	states := r.Apply(`
demo-lib: pkg.latest
salt://publish.sh: cmd.script
demo-new: {pkg.installed: [version: '>0', refresh: true]}
`)
	r.want(states["demo-new"].Changes, "{'demo-new': {'old': '', 'new': '1.0'}}")
	if got := r.calls("update"); got != 2 {
		t.Errorf("%d refreshes, want the run's first and the one that was asked for", got)
	}
}

func (r rig) startWaiting(args ...string) *plantest.Run {
	run := r.Start(append([]string{"exec", "web1"}, args...)...)
	expect.Eventually(r.t, "plan names the lock's holder", func() bool { return strings.Contains(run.Stderr(), "It is held by process") })
	return run
}

// apt's own DPkg::Lock::Timeout does not cover this lock.
func testListsLock(t *testing.T, r rig) {
	r.Sh(`mkfifo /run/gate; systemd-run -q --unit lists apt-get update -o 'APT::Update::Pre-Invoke::=touch /run/locked; cat /run/gate'`)
	expect.Eventually(r.t, "the lists are locked", func() bool { return r.Sh("ls /run/locked 2>/dev/null || :") != "" })
	run := r.startWaiting("pkg.refresh_db")
	r.Sh("echo >/run/gate")
	if result := run.Wait(); result.Status != 0 || !strings.Contains(result.Stderr, "/var/lib/apt/lists/lock") {
		t.Error(result)
	}
}

func testOneRefreshWhileLocked(t *testing.T, r rig) {
	finish := r.startSlowInstall("apt-get install -y demo-slow")
	r.calls("")
	run := r.startWaiting("pkg.install", "demo-app", "refresh=true")
	finish()
	if result, refreshes := run.Wait(), r.calls("update"); result.Status != 0 || refreshes != 1 {
		t.Errorf("%d refreshes: %v", refreshes, result)
	}
}

func testEditedConffile(_ *testing.T, r rig) {
	for argument, want := range map[string]string{"false": "'mine'", "true": "'version=2.0'"} {
		r.Sh("drop demo-conf; put demo-conf 1.0; echo mine >/etc/demo-conf.conf")
		r.wantReturn("{'demo-conf': {'old': '1.0', 'new': '2.0'}}", "pkg.upgrade", "refresh=false", "force_conf_new="+argument)
		r.want(r.Sh("cat /etc/demo-conf.conf"), want)
	}
}

// sudo resets the environment, but lets the language through.
func testAnotherLanguage(_ *testing.T, r rig) {
	r.Sh(buildDeb + `printf 'LANG=de_DE.UTF-8\nLANGUAGE=de\n' >>/etc/environment; put demo-lib 1.0
mkdir -p /srv/demo-env/DEBIAN; cd /srv/demo-env/DEBIAN
printf '#!/bin/sh\necho "$DEBIAN_FRONTEND $LC_ALL ${LANGUAGE-none}" >/run/seen\n' >postinst; chmod +x postinst; build_deb demo-env 1.0`)
	r.wantReturn("'de'", "cmd.run", "echo $LANGUAGE", "reset_system_locale=false")
	r.wantReturn("'2.0'", "pkg.latest_version", "demo-lib")
	r.wantReturn("{'demo-env': {'old': '', 'new': '1.0'}}", "pkg.install", "sources=[{demo-env: /srv/demo-env.deb}]")
	r.want(r.Sh("cat /run/seen"), "'noninteractive C none'")
}

func testHalfConfigured(_ *testing.T, r rig) {
	r.Sh("put demo-lib 1.0; ! put demo-broken 1.0")
	r.wantReturn("''", "pkg.version", "demo-broken")
	states := r.Apply("demo-lib: pkg.latest\ndemo-broken: pkg.removed")
	r.wantFailure(states["demo-lib"], "not fully installed", "mended or removed: demo-broken")
	r.want(states["demo-lib"].Changes, "{'demo-lib': {'old': '1.0', 'new': '2.0'}}")
	r.want(states["demo-broken"].Changes, "{'demo-broken': {'old': '1.0', 'new': ''}}")
}

func testNestedApt(_ *testing.T, r rig) {
	r.Sh(buildDeb + `mkdir -p /srv/demo-nested/DEBIAN; cd /srv/demo-nested/DEBIAN
printf '#!/bin/sh\napt-get install demo-lib\n' >postinst; chmod +x postinst; build_deb demo-nested 1.0`)
	state := r.Apply("x: {pkg.installed: [sources: [demo-nested: /srv/demo-nested.deb], refresh: false, lock_timeout: 0]}")["x"]
	r.wantFailure(state, "Could not get lock", "mended or removed: demo-nested")
	r.Sh("drop demo-nested")
}

func testForeignArchitecture(_ *testing.T, r rig) {
	r.Sh(buildDeb + "dpkg --add-architecture s390x; build_deb demo-alien 1.0 s390x")
	states := r.Apply(`
foreign: {pkg.installed: [sources: ['demo-alien:s390x': /srv/demo-alien.deb], refresh: false]}
native: {pkg.removed: [name: demo-alien]}
'dpkg:` + r.Sh("dpkg --print-architecture") + `': pkg.installed
`)
	r.want(states["foreign"].Changes, "{'demo-alien:s390x': {'old': '', 'new': '1.0'}}")
	r.want(strings.Join(append(states.Changed(), states.Failed()...), " "), "'foreign'")
	r.wantReturn("{'demo-alien:s390x': {'old': '1.0', 'new': ''}}", "pkg.remove", "demo-alien:s390x")
}

// A new kernel is a new dependency of a package that is installed.
func testNewKernel(t *testing.T, r rig) {
	r.Sh("put demo-lib 2.0; add-repo kernels high demo-kernel 3.0 demo-abi; add-repo abi high demo-abi 1.0")
	defer r.Sh("drop-repo kernels; drop-repo abi")
	r.wantWarning(r.Apply("all: {pkg.uptodate: [refresh: true]}")["all"], "dist_upgrade): demo-kernel")
	r.wantFailure(r.Apply("all: {pkg.uptodate: [cve: CVE-2026-1]}")["all"], "Only dnf and yum")
	if got, _ := r.Exec("pkg.pending"); !strings.Contains(value.Repr(got), "'security': None, 'held': [], 'kept_back': ['demo-kernel'], 'running_kernel': '") {
		t.Errorf("pkg.pending gave %s", value.Repr(got))
	}
	state := r.Apply("all: {pkg.uptodate: [dist_upgrade: true]}")["all"]
	if !state.Changes.Has("demo-abi") || !state.Changes.Has("demo-kernel") || state.Warnings() != "" {
		t.Errorf("got %v and the warnings %s, want the new kernel", state, state.Warnings())
	}
}

func testNoDriver(_ *testing.T, r rig) {
	r.Sh("mv /usr/local/bin/apt-get /root/logged; mv /usr/bin/apt-get /root")
	defer r.Sh("mv /root/logged /usr/local/bin/apt-get; mv /root/apt-get /usr/bin")
	for _, state := range r.Apply("demo-lib: pkg.removed\nall: pkg.uptodate") {
		r.wantFailure(state, "(Debian GNU/Linux 12 (bookworm)) has no supported package manager")
	}
}

func testCrash(t *testing.T, r rig) {
	r.blockSlowInstall()
	run := r.Start("exec", "web1", "pkg.install", "demo-slow")
	r.awaitSlowInstall()
	r.Host.Crash()
	result := run.Wait()
	if result.Status == 0 || !strings.Contains(result.Stdout, "Outcome unknown") || !strings.Contains(result.Stdout, "dpkg --configure -a") {
		t.Errorf("want an unknown outcome, with advice: %v", result)
	}
	r.wantFailure(r.Apply("demo-tool: pkg.installed")["demo-tool"], "dpkg --configure -a", "demo-slow")
	r.want(r.Sh("cat /var/log/demo-slow"), "'start'")
}

func TestNeedrestartRestartsOnlyIfToldTo(t *testing.T) {
	t.Parallel()
	r := newRig(t, plantest.New(t, testenv.System(t, testenv.Options{Tools: true})), apt)
	r.Sh(buildDeb + `set -e; mkdir -p /srv/demo-daemon/usr/sbin; cp /bin/sleep /srv/demo-daemon/usr/sbin/demo-daemon
build_deb demo-daemon 1.0; dpkg -i /srv/demo-daemon.deb; build_deb demo-daemon 2.0
printf '[Service]\nType=exec\nExecStart=/usr/sbin/demo-daemon infinity\n' >/etc/systemd/system/demo-daemon.service; systemctl start demo-daemon`)
	const mainPID = "systemctl show -p MainPID demo-daemon"
	before := r.Sh(mainPID)
	result := r.AsSudo().Plan("exec", "--stream", "web1", "pkg.install", "sources=[{demo-daemon: /srv/demo-daemon.deb}]")
	if result.Status != 0 || !strings.Contains(result.Stderr, "systemctl restart demo-daemon.service") || r.Sh(mainPID) != before {
		t.Errorf("want the service listed, and left running: %v", result)
	}
	// Ubuntu 24.04 restarts by default.
	r.Sh(`echo '$nrconf{restart} = "a";' >/etc/needrestart/conf.d/auto.conf`)
	for _, restart := range []bool{false, true} {
		result := r.Plan("exec", "web1", "pkg.install", "sources=[{demo-daemon: /srv/demo-daemon.deb}]", "reinstall=true", fmt.Sprint("restart_services=", restart))
		if restarted := r.Sh(mainPID) != before; result.Status != 0 || restarted != restart {
			t.Errorf("with restart_services=%v, restarted is %v: %v", restart, restarted, result)
		}
	}
}

func TestEmbeddedHost(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.Embedded(t, testenv.Options{}))
	p.Lifecycle(t, plantest.Lifecycle{
		SLS:    "demo-tool: pkg.installed\ndemo-lib: pkg.latest\nall: {pkg.uptodate: [refresh: true]}\ndemo-kernel: pkg.held",
		Verify: `[ "$(dpkg-query -W -f '${Version} ' demo-tool demo-lib demo-kernel)$(apt-mark showhold)" = '2.0 2.0 2.0 demo-kernel' ]`,
		Drift:  "apt-get remove demo-tool",
	})
	if required, _ := p.Exec("system.reboot_required"); required != true {
		t.Errorf("after a new kernel, system.reboot_required gave %v", required)
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, nil)
	for sls, want := range map[string]string{
		"--reinstall: pkg.installed":                       "is not a package's name",
		"demo-lib-: pkg.latest":                            "is not a package's name",
		"'*': pkg.latest":                                  "use pkg.uptodate",
		"'~i': pkg.removed":                                "is not a package's name",
		"x: {pkg.installed: [version: '>>>1']}":            "Invalid version specification",
		"x: {pkg.installed: [pkgs: [a], sources: [b: c]]}": `Only one of "pkgs" and "sources"`,
		"x: {pkg.installed: [sources: [b]]}":               "must be 'name: source'",
		"x: {pkg.installed: [pkg_verify: true]}":           "pkg_verify",
	} {
		if result := p.Plan("check", p.Write("bad.sls", sls)); result.Status == 0 || !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("%s: want %q: %v", sls, want, result)
		}
	}
}
