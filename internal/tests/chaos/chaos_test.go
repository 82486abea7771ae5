package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

var (
	seed           = flag.Uint64("seed", 1, "picks the rollouts and the faults")
	embeddedFaults = flag.Int("embedded-faults", 40, "how many faults to inject into embedded hosts")
	systemFaults   = flag.Int("system-faults", 15, "how many faults to inject into system hosts")
)

func TestMain(m *testing.M) { plantest.Main(m) }

func TestEmbeddedHosts(t *testing.T) {
	t.Parallel()
	fleet := testenv.Embedded(t, testenv.Options{Hosts: 5})
	torment(t, fleet, *embeddedFaults)
}

func TestSystemHosts(t *testing.T) {
	t.Parallel()
	fleet := testenv.System(t, testenv.Options{Hosts: 3})
	for _, host := range fleet.Hosts {
		sh(t, host, `printf '#!/bin/sh\necho >>/var/log/reboots; exec systemctl reboot\n' >/usr/local/sbin/reboot
chmod +x /usr/local/sbin/reboot; : >/var/log/reboots; mkdir -p /etc/systemd/system/ssh.service.d
printf '[Unit]\nStartLimitIntervalSec=0\n' >/etc/systemd/system/ssh.service.d/often.conf; systemctl daemon-reload`)
	}
	torment(t, fleet, *systemFaults)
}

// torment runs rollouts until that many faults have struck.
func torment(t *testing.T, fleet *testenv.Fleet, faults int) {
	struck := tally{}
	rollouts, resumes, unknown := 0, 0, 0
	for ; struck.total() < faults && !t.Failed(); rollouts++ {
		t.Run(fmt.Sprint("rollout", rollouts), func(t *testing.T) {
			r := newRollout(t, fleet, rollouts, rand.New(rand.NewPCG(*seed, uint64(rollouts))))
			printed := r.seeThrough()
			unknown += r.audit(printed)
			resumes += r.resumes
			for kind, count := range r.faults.struck {
				struck[kind] += count
			}
			if t.Failed() {
				t.Logf("seed %d, %s\nfaults: %s\n%s", *seed, r.shape, strings.Join(r.faults.history, ", "), r.transcript.String())
			}
		})
	}
	t.Logf("%s hosts, seed %d: %d faults (%v) in %d rollouts; %d resumes; %d outcomes unknown after a crash",
		fleet.Kind, *seed, struck.total(), struck, rollouts, resumes, unknown)
}

// tally counts faults by kind.
type tally map[string]int

func (t tally) total() (sum int) {
	for _, count := range t {
		sum += count
	}
	return sum
}

func (t tally) String() string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprint(t[kind], " ", kind))
	}
	return strings.Join(parts, ", ")
}

func sh(t *testing.T, host *testenv.Host, script string) string {
	t.Helper()
	printed, err := host.Sh(script)
	if err != nil {
		t.Fatalf("%s\n%v", script, err)
	}
	return strings.TrimSpace(printed)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
