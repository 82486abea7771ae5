package pkg_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// A family is a package manager, and the scripts that work beside it.
type family struct {
	program, distribution string
	release               string // what the fixtures' versions end in
	file                  string // the path of a fixture, by name and version
	put, drop             string // take such files, and names
	hold, isHeld          string // take a name
	refresh               string // a word of the command that refreshes
	addDeadRepo           string
}

const (
	putRPM   = `rpm -U --quiet --force --nodeps "$@"`
	dropRPM  = `for name; do ! rpm -q --quiet $name || rpm -e --nodeps $name; done`
	rpmFile  = "/srv/rpm/%s-%s-1.noarch.rpm"
	deadRepo = `printf '[dead]\nname=dead\nbaseurl=http://127.0.0.1:9/\nenabled=1\ngpgcheck=0\nskip_if_unavailable=1\nretries=1\n' >`
)

var (
	apt = family{
		program: "apt-get", distribution: "debian", file: "/srv/repo/%s_%s.deb", refresh: "update",
		// apt keeps its cache if dpkg's list has the size and the second that it had.
		put: `rm -f /var/cache/apt/pkgcache.bin; dpkg -i --force-depends "$@"`, drop: `rm -f /var/cache/apt/pkgcache.bin; dpkg -P --force-all "$@"`,
		hold: `apt-mark hold $1`, isHeld: `dpkg --get-selections $1 | grep -q hold`,
		addDeadRepo: `echo 'deb [trusted=yes] http://127.0.0.1:9/ ./' >/etc/apt/sources.list.d/dead.list; echo 'Acquire::Retries "0";' >/etc/apt/apt.conf.d/dead`,
	}
	dnf = family{
		program: "dnf", distribution: "fedora", release: "-1", file: rpmFile, refresh: "makecache", put: putRPM, drop: dropRPM,
		hold: `dnf -q versionlock add $1`, isHeld: `grep -q "^$1-" /etc/dnf/plugins/versionlock.list`,
		addDeadRepo: deadRepo + "/etc/yum.repos.d/dead.repo",
	}
	zypper = family{
		program: "zypper", distribution: "opensuse-leap", release: "-1", file: rpmFile, refresh: "refresh", put: putRPM, drop: dropRPM,
		hold: `zypper -q addlock $1`, isHeld: `grep -qx "solvable_name: $1" /etc/zypp/locks`,
		addDeadRepo: deadRepo + "/etc/zypp/repos.d/dead.repo",
	}
)

// rig is a host of one family. Its scripts can use the commands that [newRig] makes.
type rig struct {
	*plantest.Project
	family
	t *testing.T
}

func newRig(t *testing.T, f family, tools bool) rig {
	t.Helper()
	r := rig{plantest.New(t, testenv.System(t, testenv.Options{Tools: tools})), f, t}
	script := "set -e; rm /etc/os-release; echo ID=" + f.distribution + " >/etc/os-release; cd /usr/local/bin\n"
	logged := `echo "${0##*/} $*" >>/var/log/calls; exec /usr/bin/${0##*/} "$@"`
	for name, text := range map[string]string{
		"has":   `[ "$(cat /usr/share/$1/version)" = $2 ]`,
		"lacks": `[ ! -e /usr/share/$1/version ]`,
		"put":   `set -- $(printf '` + f.file + ` ' "$@"); ` + f.put,
		"drop":  f.drop, "hold": f.hold, "is-held": f.isHeld, "is-free": "! is-held $1",
		f.program: logged, "apt-cache": logged, "dpkg-query": logged,
	} {
		script += fmt.Sprintf("cat >%s <<'END'\n#!/bin/sh\n%s\nEND\n", name, text)
	}
	r.Sh(script + "chmod +x *; : >/var/log/calls; rm -rf /etc/apt/apt.conf.d/70debconf; echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/test")
	return r
}

// run runs a subtest on the same host.
func (r rig) run(name string, test func(t *testing.T, r rig)) {
	r.t.Run(name, func(t *testing.T) { test(t, rig{r.With(t), r.family, t}) })
}

// calls counts the manager's commands that had a word, since it last counted.
func (r rig) calls(word string) int {
	log := r.Sh("cat /var/log/calls; : >/var/log/calls")
	count := 0
	for line := range strings.Lines(log) {
		if strings.Contains(" "+strings.TrimSpace(line)+" ", " "+word+" ") {
			count++
		}
	}
	return count
}

// want compares a value with its Python form, in which "~" stands for the fixtures' release.
func (r rig) want(got value.Value, want string) {
	r.t.Helper()
	if want = strings.ReplaceAll(want, "~", r.release); value.Repr(got) != want {
		r.t.Errorf("got %s, want %s", value.Repr(got), want)
	}
}

func (r rig) wantReturn(want, function string, args ...string) {
	r.t.Helper()
	got, status := r.Exec(function, args...)
	if r.want(got, want); status != 0 {
		r.t.Errorf("%s %v: status %d", function, args, status)
	}
}

func (r rig) wantFailure(state plantest.State, phrases ...string) {
	r.t.Helper()
	for _, phrase := range phrases {
		if !state.Failed() || !strings.Contains(state.Comment, phrase) {
			r.t.Errorf("got %v, want a failure with %q", state, phrase)
		}
	}
}

func (r rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// startSlowInstall runs the manager beside plan, and returns once that holds its locks.
// The installation goes on until the returned function is called.
func (r rig) startSlowInstall(command string) (finish func()) {
	r.t.Helper()
	r.blockSlowInstall()
	r.Sh("systemd-run -q --unit aside " + command)
	r.awaitSlowInstall()
	return func() { r.Sh("echo 0 >/etc/demo-slow-seconds") }
}

func (r rig) blockSlowInstall() {
	r.Sh("drop demo-slow; rm -f /etc/demo-slow-seconds; : >/var/log/demo-slow; mkfifo /etc/demo-slow-seconds")
}

func (r rig) awaitSlowInstall() {
	r.t.Helper()
	r.await("demo-slow is being installed", func() bool { return r.Sh("cat /var/log/demo-slow") == "start" })
}
