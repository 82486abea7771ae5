//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestMain lets the test binary play testfleet, which starts copies of itself.
func TestMain(m *testing.M) {
	if os.Getenv("TESTFLEET_TEST_MAIN") == "1" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestHostNames(t *testing.T) {
	for count, want := range map[int]string{1: "web1", 2: "db1 web1", 10: "db1 db2 web1 web2 web3 web4 web5 web6 web7 web8"} {
		if got := hostNames(count); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%d hosts: %v", count, got)
		}
	}
}

func TestAFleetOfTwoProcesses(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("skipped: needs OpenSSH's client")
	}
	// Not in t.TempDir, where the hosts' user could not reach it.
	dir := filepath.Join(os.TempDir(), "testfleet-test-"+strconv.Itoa(os.Getpid()))
	expect := func(succeeds bool, want string, args ...string) {
		t.Helper()
		cmd := exec.Command(os.Args[0], args...)
		cmd.Env = append(os.Environ(), "TESTFLEET_TEST_MAIN=1", "TESTFLEET_DIR="+dir, "SUDO_UID=", "GORACE=atexit_sleep_ms=0")
		if out, err := cmd.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(out), want) {
			t.Errorf("testfleet %v: %v\n%s\nwant %q", args, err, out, want)
		}
	}
	expect(false, "no fleet is running", "fault", "web1", "cut")
	expect(false, "from 1 to", "up", "0")
	expect(false, `no kind of host "centos"`, "up", "2", "--kind", "rocky,centos")
	expect(false, "need at least 6 hosts", "up", "2", "--kind", "all")
	expect(false, "not with --embedded", "up", "1", "--kind", "rocky", "--embedded")

	names := hostNames(hostsPerProcess + 1)
	last := names[len(names)-1]
	expect(true, dir, "up", strconv.Itoa(len(names)), "--embedded", "--for", "10m")
	if roster, _ := os.ReadFile(filepath.Join(dir, "roster.yaml")); strings.Count(string(roster), "role: ") != len(names) {
		t.Errorf("the roster does not give %d hosts a role", len(names))
	}
	expect(false, "testfleet down", "up", "1", "--embedded")
	expect(true, "db1", "ssh", "ops@db1", "uname", "-n")
	expect(true, "", "fault", last, "off")
	expect(false, "", "ssh", last, "true")
	expect(true, "", "fault", last, "on")
	expect(true, last, "ssh", last, "uname", "-n")
	expect(false, `no host "web0"`, "fault", "web0", "cut")
	expect(false, "goes with cut", "fault", "web1", "off", "--after", "5")

	expect(true, "", "down")
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the fleet's folder is still there: %v", err)
	}
	expect(true, "", "down")
}
