// Package testenv starts throwaway SSH hosts, for tests and for rehearsing a plan.
//
// System hosts run Debian, or another Distro, with a real init system, SSH server
// and package manager, and really reboot; they need Linux and root. Embedded hosts are SSH servers in this
// process that run the real sh, with simulated packages, services and reboots;
// they need no privilege. Both are reached on loopback ports, through a relay
// that can delay, cut and freeze. See docs/testing.md.
package testenv

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/sshplan/sshplan/testenv/internal/system"
)

// Options describe a fleet. The zero value is one host, web1.
type Options struct {
	Hosts int      // how many, named web1, web2 and so on
	Names []string // their names, instead of Hosts
	// Distros are dealt round the hosts, in order. The default is Debian12.
	// Without Hosts and Names, there is one host of each.
	Distros []Distro
	// Grains are written to the rosters, by host name.
	Grains map[string]map[string]string
	RTT    time.Duration // added to each round trip
	// Tools adds dnf, zypper, fixture RPMs, Python with pip and virtualenv,
	// needrestart and fish to system hosts of Debian12.
	Tools bool
	// DemoApp installs the fixture demo-app and starts its service.
	DemoApp bool
	// Dir is the fleet's folder, which must not exist yet, and is removed with
	// the fleet. The default is a temporary one.
	Dir string
	// Log is told when an image must be built first.
	Log io.Writer
}

// System starts system hosts for the length of a test. Where they cannot run
// it skips the test, or fails it if PLAN_TEST_REQUIRE_SYSTEM is 1.
func System(t testing.TB, o Options) *Fleet {
	t.Helper()
	if err := CheckSystem(); err != nil {
		if os.Getenv("PLAN_TEST_REQUIRE_SYSTEM") == "1" {
			t.Fatalf("PLAN_TEST_REQUIRE_SYSTEM is set, but %v", err)
		}
		announceSkip.Do(func() { tellTerminal(err) })
		t.Skipf("skipped: %v", err)
	}
	return startFor(t, SystemHosts, o)
}

var announceSkip sync.Once

// tellTerminal goes around go test, which shows nothing of a package that passes.
func tellTerminal(why error) {
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		defer terminal.Close()
		fmt.Fprintf(terminal, "%s skips its tests on system hosts: %v (see make test)\n", filepath.Base(os.Args[0]), why)
	}
}

// Embedded starts embedded hosts for the length of a test.
func Embedded(t testing.TB, o Options) *Fleet {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("skipped: embedded hosts need a POSIX sh")
	}
	return startFor(t, EmbeddedHosts, o)
}

// CheckSystem says why system hosts cannot run here, or returns nil if they can.
func CheckSystem() error { return system.Check() }

func startFor(t testing.TB, kind Kind, o Options) *Fleet {
	t.Helper()
	if o.Log == nil {
		o.Log = t.Output()
	}
	fleet, err := Start(t.Context(), kind, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := fleet.Close(); err != nil {
			t.Error(err)
		}
	})
	return fleet
}
