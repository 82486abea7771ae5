package sysctl_test

import (
	"os"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

// hostWithOwnKeys returns a project whose host can write three parameters of its own
// network namespace. The kernel is this machine's, so all others stay read-only.
func hostWithOwnKeys(t *testing.T, d testenv.Distro) *plantest.Project {
	p := plantest.OnDistro(t, d)
	ours, err := os.Readlink("/proc/self/ns/net")
	if err != nil || p.Sh("readlink /proc/self/ns/net") == ours {
		t.Fatalf("the host has no network namespace of its own: %v", err)
	}
	p.Sh(`set -e; cd /proc/sys/net/ipv4
		for key in ip_default_ttl ip_local_port_range tcp_fin_timeout; do mount --bind $key $key; mount -o remount,bind,rw $key; done`)
	return p
}

func TestDistroSysctl(t *testing.T) { plantest.EachToolset(t, testOnAHost) }

func testOnAHost(t *testing.T, d testenv.Distro) {
	host, config := hostWithOwnKeys(t, d), "/etc/sysctl.d/99-salt.conf"
	if d == testenv.Alpine {
		config = "/etc/sysctl.conf"
	}

	t.Run("lifecycle through sudo", func(t *testing.T) {
		passes := host.With(t).AsSudo().Lifecycle(t, plantest.Lifecycle{
			Undoes: "sysctl.present",
			Setup:  "rm -f " + config + `; printf '# mine\nnet/ipv4/tcp_fin_timeout=1\n;net.ipv4.tcp_fin_timeout=2' >/etc/own.conf`,
			SLS: `
net.ipv4.ip_default_ttl: {sysctl.present: [value: 99]}
net.ipv4.ip_local_port_range: {sysctl.present: [value: 20000 30000]}
net.ipv4.tcp_fin_timeout: {sysctl.present: [value: '0x20', config: /etc/own.conf]}
`,
			Verify: `test "$(sysctl -n net.ipv4.ip_default_ttl net.ipv4.ip_local_port_range net.ipv4.tcp_fin_timeout | xargs)" = '99 20000 30000 32'
				test "$(grep -v '^#' ` + config + ` | xargs)" = 'net.ipv4.ip_default_ttl = 99 net.ipv4.ip_local_port_range = 20000 30000'
				test "$(xargs </etc/own.conf)" = '# mine net/ipv4/tcp_fin_timeout = 0x20 ;net.ipv4.tcp_fin_timeout=2'`,
			Drift:    "echo 64 >/proc/sys/net/ipv4/ip_default_ttl; sed -i s/30000/40000/ " + config,
			Snapshot: "sysctl net.ipv4.ip_default_ttl net.ipv4.ip_local_port_range net.ipv4.tcp_fin_timeout; cat /etc/own.conf " + config + " 2>&1 || :",
		})
		statetest.Changes(t, passes.Mended, map[string]string{
			"net.ipv4.ip_default_ttl": "{'net.ipv4.ip_default_ttl': 99}", "net.ipv4.tcp_fin_timeout": "{}",
			"net.ipv4.ip_local_port_range": "{'net.ipv4.ip_local_port_range': '20000 30000'}",
		})
	})

	t.Run("what the kernel refuses is not kept", func(t *testing.T) {
		p := host.With(t)
		statetest.Refused(t, p.Apply(`
net.ipv4.ip_default_ttl: {sysctl.present: [value: 999, config: /etc/bad.conf]}
net.ipv4.nothing: {sysctl.present: [value: 1, config: /etc/bad.conf]}
net/../../../tmp/x: {sysctl.present: [value: 1, config: /etc/bad.conf]}
`), map[string]string{"net.ipv4.ip_default_ttl": "Invalid argument", "net.ipv4.nothing": "does not exist", "net/../../../tmp/x": "not a kernel parameter"})
		p.Sh("test ! -e /etc/bad.conf")
	})

	if d != testenv.Debian12 { // the rest is the controller's work
		return
	}

	t.Run("functions", func(t *testing.T) {
		statetest.Calls(t, host, [][]string{
			{"sysctl.assign", "net.ipv4.ip_default_ttl", "70", "{'net.ipv4.ip_default_ttl': '70'}"},
			{"sysctl.get", "net.ipv4.ip_default_ttl", "'70'"},
			{"sysctl.persist", "net.ipv4.ip_default_ttl", "70", "'Updated'"},
			{"sysctl.persist", "net.ipv4.ip_default_ttl", "70", "'Already set'"},
		}...)
	})

	t.Run("awkward text", func(t *testing.T) {
		p := host.With(t)
		p.Sh("echo 70 >/proc/sys/net/ipv4/ip_default_ttl")
		accepted := statetest.ApplyAwkward(t, p, 30, "sysctl.present", func(i int, text string) statetest.Args {
			args := statetest.Args{"name": "net.ipv4.ip_default_ttl", "value": 70, "config": "/etc/odd/x" + text}
			switch i % 3 {
			case 1:
				args["value"] = "x" + text
			case 2:
				args["name"] = "net.ipv4.x" + text
			}
			return args
		})
		for i, text := range accepted {
			if i%3 != 0 {
				t.Errorf("%q is taken for a name or a value", text)
			}
		}
		if got := p.Sh("cat /etc/odd/* | grep -v '^#' | sort -u"); got != "net.ipv4.ip_default_ttl = 70" {
			t.Errorf("the files hold %q", got)
		}
	})
}
