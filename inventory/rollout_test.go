package inventory_test

import (
	"fmt"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// The hosts' addresses exist only on the jump host, so nothing can go around it.
func TestRolloutWithRebootsThroughAJumpHostWithASudoPassword(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{Names: []string{"gate", "web1", "web2"}})
	gate, web := fleet.Hosts[0], fleet.Hosts[1:]
	p := plantest.New(t, fleet)
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	boots := map[string]string{}
	for i, h := range web {
		if err := gate.Forward(fmt.Sprintf("127.0.9.%d:2222", i+1), h.Addr()); err != nil {
			t.Fatal(err)
		}
		p.Host = h
		boots[h.Name] = p.Sh("echo ops:0123 | chpasswd; echo 'ops ALL=(ALL) PASSWD: ALL' >/etc/sudoers.d/zz-password; ! su ops -c 'sudo -n true' && " + bootID)
	}
	p.SSHConfig = p.Write("ssh_config", fmt.Sprintf(`
Host gate
  HostName 127.0.0.1
  Port %d
Match host 127.0.9.*
  ProxyJump gate
  Port 2222
Host *
  User ops
  IdentityFile "%s"
  UserKnownHostsFile "%s"
`, gate.Port, fleet.KeyFile, p.Write("known_hosts", "[127.0.*]:* "+fleet.HostKey)))
	p.Roster = p.Write("hosts", "[web]\nweb1 ansible_host=127.0.9.1\nweb2 ansible_host=127.0.9.2\n")
	p.Write("group_vars/web.yml", "ansible_become: true\nansible_become_password: 0123\n")
	p.Write("patch.yaml", "reboot:\n  system.rebooted: []\nafter:\n  cmd.run:\n    - name: "+bootID+" >/root/seen\n    - require: [reboot]\n")

	result := p.Plan("apply", "N@web", "patch", "--batch", "1")
	if result.Status != 0 {
		t.Fatal(result)
	}
	for _, p.Host = range web {
		if now, seen := p.Sh(bootID), p.Sh("cat /root/seen"); now == boots[p.Host.Name] || seen != now {
			t.Errorf("%s was in boot %s and is in %s; the state ran in %s", p.Host.Name, boots[p.Host.Name], now, seen)
		}
	}
	if logins := gate.Traffic().Connections; logins != 1 {
		t.Errorf("%d connections to the jump host, want 1", logins)
	}
}
