//go:build servers

package servertest

import (
	"os"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// TestStack applies examples/stack to two hosts of its own.
func TestStack(t *testing.T) {
	hosts := testenv.System(t, testenv.Options{Hosts: 2, Distros: []testenv.Distro{testenv.Servers}})
	p := plantest.New(t, hosts)
	example, err := os.ReadFile("../../../examples/stack/init.sls")
	if err != nil {
		t.Fatal(err)
	}
	p.Write("stack.sls", string(example))
	pillar := []string{"--pillar", `{"db_password": "it's a secret", "app_image": "local/busybox:1"}`}
	if checked := p.Plan(append([]string{"check", "stack"}, pillar...)...); checked.Status != 0 {
		t.Errorf("plan check: %v", checked)
	}
	onEach := func(script string) {
		t.Helper()
		for _, h := range hosts.Hosts {
			if out, err := h.Sh("set -e; " + script); err != nil {
				t.Fatalf("%s%v", out, err)
			}
		}
	}
	apply := func(changes bool, flags ...string) {
		t.Helper()
		result := p.Plan(append(append([]string{"apply", "--out", "json", "*", "stack"}, pillar...), flags...)...)
		for _, h := range hosts.Hosts {
			if states := p.Returns(result).States(h.Name); result.Status != 0 || len(states) == 0 || changes != (len(states.Changed()) > 0) {
				t.Fatalf("%s with %q: want changes: %v; got%v\n%s", h.Name, flags, changes, states, result.Stderr)
			}
		}
		if strings.Contains(result.Stdout+result.Stderr, "a secret") {
			t.Errorf("the password is shown: %v", result)
		}
	}

	onEach("systemctl start docker; docker import /srv/busybox.tar local/busybox:1; systemctl stop docker docker.socket")
	apply(true, "--test")
	apply(true)
	onEach(`get() { curl -fsS --retry 10 --cacert /etc/haproxy/site.crt "https://localhost$1"; }
		test "$(get /)" = "Static pages of $(uname -n)"; test "$(get /app/)" = "The application on $(uname -n)"
		PGPASSWORD=$(docker exec app sh -c 'echo "$DB_PASSWORD"') psql -h 127.0.0.1 -U shop -c 'CREATE TABLE orders ()' shop
		findmnt -t tmpfs /var/cache/site; iptables -S | grep -x -- '-P INPUT DROP'; grep '22,443 -j ACCEPT' /etc/iptables/rules.v4`)

	before := hosts.Hosts[0].Traffic().Turns
	if ping := p.Plan("exec", "web1", "cmd.run", "true"); ping.Status != 0 {
		t.Fatal(ping)
	}
	oneCommand := hosts.Hosts[0].Traffic().Turns - before
	apply(false)
	turns := hosts.Hosts[0].Traffic().Turns - before - oneCommand
	if t.Logf("the second run took %d turns, and a single command %d", turns, oneCommand); turns > oneCommand+4 {
		t.Error("the second run should take at most 4 turns more than logging in for a single command")
	}
}
