package pkg_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
)

// rig is a host of one family. Its scripts can use the commands that [newRig] makes.
type rig struct {
	*plantest.Project
	family
	t *testing.T
}

func newRig(t *testing.T, p *plantest.Project, f family) rig {
	t.Helper()
	r := rig{p, f, t}
	script := "set -e\n" + f.prepare + "\ncd /usr/local/bin\n"
	commands := map[string]string{
		"has":   `[ "$(cat /usr/share/$1/version)" = $2 ]`,
		"lacks": `[ ! -e /usr/share/$1/version ]`,
		"put":   `set -- $(printf '` + cmp.Or(f.putWord, f.file) + ` ' "$@"); ` + f.put,
		"drop":  f.drop, "hold": f.hold, "is-held": f.isHeld, "is-free": "! is-held $1",
		"add-repo": "set -e; mkdir /srv/$1; cd /srv/$1\n" + f.addRepo, "drop-repo": f.dropRepo,
	}
	for _, program := range append(strings.Fields(f.alsoLogged), f.program) {
		commands[program] = `echo "${0##*/} $*" >>/var/log/calls; exec ` + r.Sh("command -v "+program) + ` "$@"`
	}
	for name, text := range commands {
		script += fmt.Sprintf("cat >%s <<'END'\n#!/bin/sh\n%s\nEND\nchmod +x %[1]s\n", name, text)
	}
	r.Sh(script + ": >/var/log/calls")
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

// want compares a value with its Python form, in which "~" stands for the fixtures' release, and "DEP" for the version of demo-dep.
func (r rig) want(got value.Value, want string) {
	r.t.Helper()
	if want = strings.NewReplacer("~", r.release, "DEP", r.depVersion).Replace(want); value.Repr(got) != want {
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

// wantWarning checks that a state's warnings have all the phrases.
func (r rig) wantWarning(state plantest.State, phrases ...string) {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(state.Warnings(), phrase) {
			r.t.Errorf("got %v and the warnings %s, want one with %q", state, state.Warnings(), phrase)
		}
	}
}

// startSlowInstall runs the manager beside plan, and returns once that holds its locks.
// The installation goes on until the returned function is called.
func (r rig) startSlowInstall(command string) (finish func()) {
	r.t.Helper()
	r.blockSlowInstall()
	r.Sh("setsid " + command + " >/dev/null 2>&1 </dev/null &")
	r.awaitSlowInstall()
	return func() { r.Sh("echo 0 >/etc/demo-slow-seconds") }
}

func (r rig) blockSlowInstall() {
	r.Sh("drop demo-slow; rm -f /etc/demo-slow-seconds; : >/var/log/demo-slow; mkfifo /etc/demo-slow-seconds")
}

func (r rig) awaitSlowInstall() {
	r.t.Helper()
	expect.Eventually(r.t, "demo-slow is being installed", func() bool { return r.Sh("cat /var/log/demo-slow") == "start" })
}
