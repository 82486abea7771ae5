package testenv_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

func TestParseDistros(t *testing.T) {
	got, err := testenv.ParseDistros("fedora, all")
	if want := append([]testenv.Distro{testenv.Fedora}, testenv.CIDistros()...); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, list := range []string{"", "rocky,", "centos"} {
		if got, err := testenv.ParseDistros(list); err == nil {
			t.Errorf("%q gave %v", list, got)
		}
	}
}

// What makes each distro the one that it stands for.
var distroFacts = map[testenv.Distro]struct {
	id, tools, install string
	check              string // must succeed
	appRuns, become    string // if not systemd's and sudo
}{
	testenv.Debian12: {id: "debian", tools: "apt-get sudo", install: "apt-get -y install", check: `[ "$VERSION_ID" = 12 ]`},
	testenv.Debian13: {id: "debian", tools: "apt-get sudo doas", install: "apt-get -y install", check: `[ "$VERSION_ID" = 13 ]`},
	testenv.Rocky:    {id: "rocky", tools: "dnf rpm sudo", install: "dnf -y install", check: `[ "$BASH" ]; dnf --version | grep '^4\.'; needs-restarting -r`},
	testenv.Fedora:   {id: "fedora", tools: "dnf dnf5 rpm sudo", install: "dnf -y install", check: `[ "$BASH" ]; dnf --version | grep ^dnf5`},
	testenv.SUSE:     {id: "opensuse-leap", tools: "zypper rpm sudo", install: "zypper -n install", check: `[ "$BASH" ]; zypper needs-rebooting`},
	testenv.Arch:     {id: "arch", tools: "pacman sudo", install: "pacman -S --noconfirm", check: `[ "$BASH" ]`},
	testenv.Alpine: {id: "alpine", tools: "apk doas", install: "apk add", appRuns: "/sbin/rc-service demo-app status", become: "doas",
		check: `[ "$(readlink -f /bin/ls)" = /usr/bin/busybox ]; pidof dropbear`},
	testenv.Ubuntu: {id: "ubuntu", tools: "apt-get sudo", install: "apt-get -y install",
		check: "mkdir --version | grep uutils; sudo --version 2>&1 | grep sudo-rs"},
	testenv.SELinux: {id: "debian", tools: "apt-get sudo", install: "apt-get -y install", check: `[ "$(getenforce)" = Enforcing ]`},
	testenv.Servers: {id: "debian", tools: "apt-get sudo", install: "apt-get -y install", check: "nft list ruleset; ! systemctl is-active mariadb"},
}

func TestDistroBoots(t *testing.T) {
	t.Parallel()
	plantest.EachDistro(t, func(t *testing.T, d testenv.Distro) {
		f := testenv.System(t, testenv.Options{Distros: []testenv.Distro{d}, DemoApp: true})
		h, want := f.Hosts[0], distroFacts[d]
		if h.Distro != d {
			t.Errorf("the host says that it is %s", h.Distro)
		}
		got := sh(t, h, `. /etc/os-release; echo "$ID" "$(uname -n)" $(cat /usr/share/demo-lib/version /usr/share/demo-kernel/version)
			for tool in apt-get dnf dnf5 zypper pacman apk rpm sudo doas; do if command -v $tool >/dev/null; then echo $tool; fi; done`)
		if got, want := strings.Join(strings.Fields(got), " "), want.id+" web1 1.0 1.0 "+want.tools; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		sh(t, h, "set -e; . /etc/os-release; "+want.check+"; "+want.install+" demo-tool; test -e /usr/share/demo-dep/version")

		boot := sh(t, h, readBoot)
		client := login(t, f, h, "ops")
		_, _ = run(client, cmp.Or(want.become, "sudo")+" -n /sbin/reboot") // the reboot may outrun its answer
		expect.Eventually(t, "it has rebooted", func() bool {
			now, err := h.Sh(readBoot)
			return err == nil && strings.TrimSpace(now) != boot
		})
		h.PowerOn()
		sh(t, h, "test -e /usr/share/demo-tool/version")

		h.Reset()
		if out, err := run(login(t, f, h, "root"), "test ! -e /usr/share/demo-tool && "+cmp.Or(want.appRuns, "systemctl is-active demo-app")); err != nil {
			t.Errorf("after a reset: %q, %v", out, err)
		}
	})
}
