package system_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

const (
	ifRequired = "reboot: {system.rebooted: [if_required: true]}"
	bootID     = "cat /proc/sys/kernel/random/boot_id"
)

func TestTheMarkerRequiresAReboot(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{})).AsSudo()
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: "touch /run/reboot-required", SLS: ifRequired, Snapshot: bootID,
		Verify: "test ! -e /run/reboot-required; test ! -e /run/reboot-needed",
		Drift:  "touch /run/reboot-needed",
	})
	if got := passes.Applied["reboot"].Comment; got != "The host was rebooted: /run/reboot-required exists" {
		t.Errorf("got %q", got)
	}
}

func TestANewerKernelRequiresAReboot(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{}))
	p.Sh(`printf '#!/bin/sh\ncat /run/release\n' >/usr/local/bin/uname; chmod +x /usr/local/bin/uname; mkdir -p /boot`)
	const leaveContainer = "rm -f /run/systemd/container"
	for _, c := range []struct{ setup, running, installed, newest string }{
		{"", "6.1.0-9-amd64", "6.1.0-18-amd64", ""}, // a container does not boot its own kernel
		{leaveContainer, "6.1.0-9-amd64", "6.1.0-9-amd64 6.1.0-18-amd64 6.1.0-10-amd64", "6.1.0-18-amd64"},
		{"", "6.1.0-18-amd64", "6.1.0-9-amd64 6.1.0-18-amd64 6.1.0-20-rt-amd64 6.1.0-21-amd64.old", ""},
		{"", "6.1.0-18-cloud-amd64", "6.12.38+deb13-cloud-amd64", "6.12.38+deb13-cloud-amd64"},
		{"", "5.14.0-70.el9.x86_64", "0-rescue-4f2a 5.14.0-70.13.1.el9_0.x86_64 5.14.0-99.el9.x86_64+debug", "5.14.0-70.13.1.el9_0.x86_64"},
		{"", "5.14.21-150500.55.7-default", "5.14.21-150500.55.39-default", "5.14.21-150500.55.39-default"},
		{"", "6.8.0-31-generic", "", ""},
		{"touch /boot/vmlinuz-lts; mkdir -p /lib/modules/6.6.31-0-lts", "6.6.30-0-lts", "", "6.6.31-0-lts"},
	} {
		p.Sh(fmt.Sprintf("rm -f /boot/*; echo %s >/run/release; for release in %s; do touch /boot/vmlinuz-$release; done\n%s", c.running, c.installed, c.setup))
		want := "No reboot is required"
		if c.newest != "" {
			want = "The host would be rebooted: kernel " + c.newest + " is installed, and " + c.running + " is running"
		}
		if got := p.Apply(ifRequired, "--test")["reboot"]; got.Comment != want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if got, _ := p.Exec("system.reboot_required"); got != true {
		t.Errorf("system.reboot_required gave %v", got)
	}
}

func TestDnfRequiresAReboot(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{Tools: true}))
	p.Sh("rm /etc/os-release; echo ID=fedora >/etc/os-release")
	if got := p.Apply(ifRequired, "--test")["reboot"]; got.Changed() {
		t.Errorf("got %v", got)
	}
	// rpm records SOURCE_DATE_EPOCH as the time of installation, which must be after the boot.
	p.Sh(`set -e; mkdir -p /etc/dnf/plugins/needs-restarting.d; echo demo-lib >/etc/dnf/plugins/needs-restarting.d/test.conf
SOURCE_DATE_EPOCH=$(($(date +%s) + 60)) rpm -U /srv/rpm/demo-lib-2.0-1.noarch.rpm`)
	if got := p.Apply(ifRequired, "--test")["reboot"]; !strings.Contains(got.Comment, "needs-restarting") {
		t.Errorf("got %v", got)
	}
}

func TestAUserWithoutSudoIsRefused(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{}))
	p.Roster = p.Write("roster", fmt.Sprintf("web1: {host: 127.0.0.1, port: %d, user: ops}", p.Host.Port))
	before := p.Sh(bootID)
	if got := p.Apply("reboot: system.rebooted")["reboot"]; !got.Failed() || got.Changed() || !strings.Contains(got.Comment, "The host was not rebooted") {
		t.Errorf("got %v", got)
	}
	for _, function := range []string{"system.reboot", "system.poweroff"} {
		if got, status := p.Exec(function); status != 1 || got == "" {
			t.Errorf("%s gave %q and status %d", function, got, status)
		}
	}
	if p.Sh(bootID) != before {
		t.Error("the host rebooted")
	}
}
