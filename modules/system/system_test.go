package system_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

const (
	ifRequired = "reboot: {system.rebooted: [if_required: true]}"
	bootID     = "cat /proc/sys/kernel/random/boot_id"
)

// TestDistroReboots upgrades the kernel, of which each system tells in its own way.
func TestDistroReboots(t *testing.T) {
	t.Parallel()
	plantest.EachDistro(t, func(t *testing.T, d testenv.Distro) {
		way := signalOf(d)
		p := plantest.OnDistro(t, d).AsSudo()
		plantest.Want(t, p.Apply(ifRequired)["reboot"].Comment, "'No reboot is required'")
		p.Sh(way.upgrade)
		before := p.Sh(bootID)
		if got := p.Apply(ifRequired)["reboot"]; !strings.HasPrefix(got.Comment, "The host was rebooted: "+way.reason) || got.All.Has("warnings") || p.Sh(bootID) == before {
			t.Errorf("got %v", got.All)
		}
		plantest.Want(t, p.Apply(ifRequired)["reboot"].Comment, "'No reboot is required'")
		if way.more != nil {
			way.more(t, p)
		}
	})
}

type signal struct {
	upgrade, reason string
	more            func(*testing.T, *plantest.Project)
}

func signalOf(d testenv.Distro) signal {
	// These systems compare times in whole seconds.
	const later = "sleep 1; "
	switch d {
	case testenv.Rocky:
		return signal{later + "dnf -qy upgrade demo-kernel", "'dnf -C needs-restarting -r' asks for it", testDnf}
	case testenv.Fedora:
		return signal{later + "dnf -qy upgrade demo-kernel; dnf clean all; echo skip_if_unavailable=0 >>/etc/yum.repos.d/demo.repo", "'dnf5 --disablerepo=* needs-restarting' asks for it", testDnf}
	case testenv.SUSE:
		return signal{"zypper -n update demo-kernel; zypper needs-rebooting; [ $? = 102 ]", "/run/reboot-needed exists", nil}
	case testenv.Arch:
		return signal{"pacman -Sy --noconfirm demo-kernel", "/lib/modules has changed", nil}
	case testenv.Alpine:
		return signal{later + "mv /lib/modules/1.0-demo /lib/modules/2.0-demo", "/lib/modules has changed", testWithoutShutdown}
	}
	return signal{"apt-get -q update; apt-get -qy install demo-kernel", "/run/reboot-required exists", nil}
}

func testDnf(t *testing.T, p *plantest.Project) {
	p.Sh("echo broken >>/etc/dnf/dnf.conf")
	plantest.WantFailure(t, p.Apply(ifRequired)["reboot"], "cannot tell whether a reboot is required")

	p.Sh(`set -e; sed -i '$d' /etc/dnf/dnf.conf; find /usr/lib* -name 'needs_restarting*' -prune -exec rm -r {} +`)
	plantest.Want(t, p.Apply(ifRequired)["reboot"].Comment, "'No reboot is required'")
	// rpm records SOURCE_DATE_EPOCH as the time of installation, which must be after the boot.
	p.Sh("SOURCE_DATE_EPOCH=$(($(date +%s) + 60)) rpm -U /srv/rpm/glibc-2.0-1.noarch.rpm")
	plantest.Want(t, p.Apply(ifRequired, "--test")["reboot"].Comment, "'The host would be rebooted: glibc was installed after the boot'")
}

// testWithoutShutdown has a sleep that notes its long waits, and ends them when the test says so.
func testWithoutShutdown(t *testing.T, p *plantest.Project) {
	p.Sh(`set -e; mkdir -p /usr/local/bin; cd /usr/local/bin; cat >sleep <<'END'
#!/bin/sh
case $1 in 7200 | 3[0-6][0-9][0-9]) echo "$1" >/run/waiting; until [ -e /run/due ]; do /bin/sleep 0.1; done;; *) exec /bin/sleep "$@";; esac
END
printf '#!/bin/sh\ntouch /run/halted\n' >halt; chmod +x sleep halt`)
	inAnHour := p.Sh("date -d @$(($(date +%s) + 3660)) +%H:%M")
	if got, status := p.Exec("system.halt", "at_time="+inAnHour); got != "" || status != 0 {
		t.Fatalf("system.halt gave %v and status %d", got, status)
	}
	p.Sh(`set -e; until [ -e /run/waiting ]; do sleep 0.1; done; rm /run/waiting; test ! -e /run/halted
touch /run/due; until [ -e /run/halted ]; do sleep 0.1; done; rm /run/due`)

	before := p.Sh(bootID)
	run := p.Start("exec", "*", "system.reboot", "at_time=120")
	p.Sh("until [ -e /run/waiting ]; do sleep 0.1; done; rm /run/waiting /run/plan-shutdown")
	if got := run.Wait(); got.Status == 0 || !strings.Contains(got.Stdout, "cancelled") {
		t.Errorf("got %v", got)
	}

	run = p.Start("exec", "*", "system.reboot", "at_time=120")
	p.Sh("until [ -e /run/waiting ]; do sleep 0.1; done")
	if p.Sh(bootID) != before {
		t.Error("the host rebooted early")
	}
	_, _ = p.Host.Sh("touch /run/due") // the reboot may end the script
	if got := run.Wait(); got.Status != 0 || p.Sh(bootID) == before {
		t.Errorf("got %v", got)
	}
}

func TestANewerKernelRequiresAReboot(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{}))
	p.Sh(`printf '#!/bin/sh\ncat /etc/release\n' >/usr/local/bin/uname; chmod +x /usr/local/bin/uname; mkdir -p /boot`)
	const leaveContainer = "rm -f /run/systemd/container"
	for _, c := range []struct{ setup, running, installed, newest string }{
		{"", "6.1.0-9-amd64", "6.1.0-18-amd64", ""}, // a container does not boot its own kernel
		{leaveContainer, "6.1.0-9-amd64", "6.1.0-9-amd64 6.1.0-18-amd64 6.1.0-10-amd64", "6.1.0-18-amd64"},
		{"", "6.1.0-18-amd64", "6.1.0-9-amd64 6.1.0-18-amd64 6.1.0-20-rt-amd64 6.1.0-21-amd64.old", ""},
		{"", "6.1.0-18-cloud-amd64", "6.12.38+deb13-cloud-amd64", "6.12.38+deb13-cloud-amd64"},
		{"", "5.14.0-70.el9.x86_64", "0-rescue-4f2a 5.14.0-70.13.1.el9_0.x86_64 5.14.0-99.el9.x86_64+debug", "5.14.0-70.13.1.el9_0.x86_64"},
		{"", "5.14.21-150500.55.7-default", "5.14.21-150500.55.39-default", "5.14.21-150500.55.39-default"},
		{"", "6.8.0-31-generic", "", ""},
		{"touch /boot/vmlinuz-linux; mkdir -p /lib/modules/6.9.1-arch2-1 /lib/modules/6.9.3-zen1-1-zen", "6.9.1-arch1-2", "", "6.9.1-arch2-1"},
		{"touch /boot/vmlinuz-lts; mkdir -p /lib/modules/6.6.31-0-lts", "6.6.30-0-lts", "", "6.6.31-0-lts"},
	} {
		p.Sh(fmt.Sprintf("rm -f /boot/*; echo %s >/etc/release; for release in %s; do touch /boot/vmlinuz-$release; done\n%s", c.running, c.installed, c.setup))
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

	got, _ := p.Exec("system.kernels")
	plantest.Want(t, got, "{'running': '6.6.30-0-lts', 'newest': '6.6.31-0-lts'}")

	// The new boot's /run says again that this is a container.
	if got := p.Apply(ifRequired)["reboot"]; !got.Changed() || got.All.Has("warnings") {
		t.Errorf("in a container: got %v", got.All)
	}
	got, _ = p.Exec("system.kernels")
	plantest.Want(t, got, "{'running': '6.6.30-0-lts', 'newest': '6.6.30-0-lts'}")
	p.Sh("echo 'r! /run/systemd/container' >/etc/tmpfiles.d/real.conf")
	const warning = "The host came back on kernel 6.6.30-0-lts, although 6.6.31-0-lts is installed"
	if got := p.Apply("reboot: system.rebooted")["reboot"]; got.Failed() || !strings.Contains(value.Repr(got.All), warning) {
		t.Errorf("got %v", got.All)
	}
	if got := p.Plan("exec", "*", "system.reboot"); got.Status != 0 || !strings.Contains(got.Stderr, warning) {
		t.Errorf("got %v", got)
	}
}

// yum 3 runs on no test host, so programs that answer in its forms stand in for it.
func TestYumsAnswers(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{}))
	p.Sh("rm /etc/os-release; echo ID=centos >/etc/os-release; ln -s /bin/false /usr/local/bin/yum")
	const oldGlibc, newGlibc = "echo 1500000000 glibc; echo 4000000000 vim", "echo 1500000000 vim; echo 4000000000 glibc"
	for _, c := range []struct{ needsRestarting, rpm, want string }{
		{"echo Reboot is probably not necessary.", newGlibc, "No reboot is required"},
		{"echo Reboot is required to ensure that your system benefits from these updates.; exit 1", oldGlibc, "would be rebooted: 'needs-restarting -r' asks for it"},
		{"echo Error: rpmdb open failed >&2; exit 1", oldGlibc, "cannot tell whether a reboot is required: 'needs-restarting -r' failed with status 1: Error: rpmdb open failed"},
		{"echo needs-restarting: error: no such option: -r >&2; exit 2", newGlibc, "would be rebooted: glibc was installed after the boot"},
		{"", oldGlibc, "No reboot is required"},
		{"", newGlibc, "would be rebooted: glibc was installed after the boot"},
		{"", "echo error: cannot open Packages database >&2", "cannot tell whether a reboot is required: error: cannot open Packages database"},
	} {
		p.Sh(fmt.Sprintf(`cd /usr/local/bin; program() { rm -f $1; [ -z "$2" ] || { printf '#!/bin/sh\n%%s\n' "$2" >$1; chmod +x $1; }; }
program needs-restarting '%s'; program rpm '%s'`, c.needsRestarting, c.rpm))
		if got := p.Apply(ifRequired, "--test")["reboot"]; !strings.Contains(got.Comment, c.want) || got.Failed() != strings.HasPrefix(c.want, "cannot") {
			t.Errorf("%+v: got %v", c, got)
		}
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
