package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

func TestMain(m *testing.M) { plantest.Main(m) }

const (
	readBoot   = "cat /proc/sys/kernel/random/boot_id"
	readLib    = "cat /usr/share/demo-lib/version"
	slowRecord = "cat /var/log/demo-slow 2>/dev/null | cut -d' ' -f1"
)

// rig is a project on a fleet, in one test.
type rig struct {
	*plantest.Project
	t *testing.T
}

func onSystem(t *testing.T, o testenv.Options) rig {
	t.Helper()
	t.Parallel()
	return rig{plantest.New(t, useSSHCommand(t, testenv.System(t, o))), t}
}

func onEmbedded(t *testing.T, o testenv.Options) rig {
	t.Helper()
	t.Parallel()
	return rig{plantest.New(t, useSSHCommand(t, testenv.Embedded(t, o))), t}
}

// sub runs a subtest on the same hosts, with folders of its own.
func (r rig) sub(name string, test func(r rig)) {
	r.t.Run(name, func(t *testing.T) { test(rig{plantest.New(t, r.Fleet), t}) })
}

// withRoles names hosts such as db1 and web2, and gives each the role that its name starts with.
func withRoles(names ...string) testenv.Options {
	o := testenv.Options{Names: names, Grains: map[string]map[string]string{}, DemoApp: true}
	for _, name := range names {
		o.Grains[name] = map[string]string{"role": strings.TrimRight(name, "0123456789")}
	}
	return o
}

func (r rig) host(name string) *testenv.Host {
	return r.Fleet.Hosts[slices.IndexFunc(r.Fleet.Hosts, func(h *testenv.Host) bool { return h.Name == name })]
}

// on runs a script on a host, beside plan.
func (r rig) on(name, script string) string {
	r.t.Helper()
	other := *r.Project
	other.Host = r.host(name)
	return other.Sh(script)
}

// onAll returns what a script prints on each host, in the fleet's order.
func (r rig) onAll(script string) []string {
	r.t.Helper()
	var printed []string
	for _, host := range r.Fleet.Hosts {
		printed = append(printed, r.on(host.Name, script))
	}
	return printed
}

// plan runs a command that must end with a status.
func (r rig) plan(status int, args ...string) plantest.Result {
	r.t.Helper()
	return r.ended(status, r.Plan(args...))
}

func (r rig) ended(status int, result plantest.Result) plantest.Result {
	r.t.Helper()
	return r.WantStatus(status, result)
}

// run runs the text of a plan, and returns its steps.
func (r rig) run(status int, plan string, flags ...string) plantest.States {
	r.t.Helper()
	return r.Steps(r.plan(status, append([]string{"run", r.Write("site.yaml", plan), "--out", "json"}, flags...)...))
}

// await waits for something that is sure to come.
func (r rig) await(what string, came func() bool) {
	r.t.Helper()
	expect.Eventually(r.t, what, came)
}

// awaitOn waits until a script succeeds on a host.
func (r rig) awaitOn(name, script string) {
	r.t.Helper()
	plantest.AwaitSh(r.t, r.host(name), script)
}

func (r rig) awaitProgress(progress func() string, text string) {
	r.t.Helper()
	r.await(fmt.Sprintf("%q in the progress", text), func() bool { return strings.Contains(progress(), text) })
}

// equal compares values as they print.
func (r rig) equal(what string, got, want any) {
	r.t.Helper()
	expect.Equal(r.t, what, got, want)
}

func (r rig) says(text string, phrases ...string) {
	r.t.Helper()
	expect.Says(r.t, text, phrases...)
}

// rebootedSince reports, for each host, whether its boot is another than before.
func (r rig) rebootedSince(before []string) []bool {
	r.t.Helper()
	var rebooted []bool
	for i, boot := range r.onAll(readBoot) {
		rebooted = append(rebooted, boot != before[i])
	}
	return rebooted
}

// gate is a command that notes its start in ~/log, waits for ~/open, and notes its end.
const gate = `echo start >>~/log; until [ -e ~/open ]; do sleep 0.05; done; echo end >>~/log; echo passed`

// gatedInstall makes demo-slow's install last until /root/open exists.
const gatedInstall = `printf '#!/bin/sh\nuntil [ -e /root/open ]; do /bin/sleep 0.05; done\n' >/root/wait-for-open
chmod +x /root/wait-for-open; echo 4242 >/etc/demo-slow-seconds; rm -f /root/open /var/log/demo-slow
printf '#!/bin/sh\n[ "$1" = 4242 ] && exec /root/wait-for-open\nexec /bin/sleep "$@"\n' >/usr/sbin/sleep; chmod +x /usr/sbin/sleep`
