package distrotest

import (
	"fmt"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// host is a project whose host is of a known kind. It logs in as ops, and becomes root.
type host struct {
	*plantest.Project
	distro testenv.Distro
	fleet  *testenv.Fleet
}

func (h host) has(program string) bool {
	_, err := h.Host.Sh("command -v " + program)
	return err == nil
}

// hide takes programs off the host for the rest of a test.
func (h host) hide(t *testing.T, programs string) {
	h.Sh(fmt.Sprintf(`for name in %s; do if path=$(command -v $name); then mv "$path" "$path.hidden"; echo "$path"; fi; done >>/root/hidden`, programs))
	t.Cleanup(func() { h.Sh(`while read -r path; do mv "$path.hidden" "$path"; done </root/hidden; : >/root/hidden`) })
}

// fake puts a script before a program on PATH, for the rest of a test.
func (h host) fake(t *testing.T, program, script string) {
	h.Sh(fmt.Sprintf("cat >/usr/local/sbin/%[1]s <<'END'\n#!/bin/sh\n%[2]s\nEND\nchmod 755 /usr/local/sbin/%[1]s", program, script))
	t.Cleanup(func() { h.Sh("rm /usr/local/sbin/" + program) })
}

// want checks what a script prints.
func (h host) want(t *testing.T, script, want string) {
	t.Helper()
	if got := h.Sh(script); got != want {
		t.Errorf("%s prints\n%s\nwant\n%s", script, got, want)
	}
}

// succeed applies states, none of which may fail.
func (h host) succeed(t *testing.T, sls string) plantest.States {
	t.Helper()
	states := h.Apply(sls)
	if len(states.Failed()) > 0 {
		t.Errorf("want no failure:%v", states)
	}
	return states
}

func TestDistroModules(t *testing.T) {
	plantest.EachDistro(t, func(t *testing.T, d testenv.Distro) {
		fleet := testenv.System(t, testenv.Options{Distros: []testenv.Distro{d}})
		run := func(name string, test func(*testing.T, host)) {
			t.Run(name, func(t *testing.T) { test(t, host{plantest.New(t, fleet).AsSudo(), d, fleet}) })
		}
		run("accounts", testAccounts)
		run("cron", testCron)
		run("grains", testGrains)
		run("pip", testPip)
		if plantest.RepeatsTools(d) {
			return
		}
		run("passwords", testPasswords)
		run("removals", testRemovals)
		run("limits of the tools", testLimits)
		run("names of digits", testNamesOfDigits)
		run("failed lookups", testFailedLookups)
		run("runas", testRunas)
		run("small states", testSmallStates)
		run("http", testHTTP)
		run("undo of accounts", testUndoOfAccounts)
	})
}
