package chaos

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/testenv"
)

//go:embed mark.sh
var markScript string

const (
	// workDir holds, on each host, the mark script, its log, and the files that states write.
	workDir    = "~/chaos"
	noteReboot = `echo "reboot $(date +%s%N)" >>` + workDir + "/log"
	// listProcesses prints the shells and jobs of plan that run on a host. An embedded host's carry its mark.
	listProcesses = `for file in $(grep -lsF "${PLAN_TESTENV_HOST-}" /proc/[0-9]*/environ); do
	tr '\0' ' ' <${file%/*}/cmdline | grep -E '^[^ ]*sh (-s plan-|[^ ]*/[.]plan-job)'
done 2>/dev/null; :`
	deleteLeftovers = "{\n" + plantest.ListLeftovers + "\n} | xargs -r rm -rf"
	deleteJobs      = "{\n" + plantest.ListLeftovers + "\n} | grep -F /.plan-job- | xargs -r rm -rfv"
)

// prepare makes hosts note their reboot commands, and lets sshd restart as often as it is told to.
func prepare(t *testing.T, fleet *testenv.Fleet) {
	if fleet.Kind == testenv.SystemHosts {
		for _, host := range fleet.Hosts {
			sh(t, host, "printf '%s\\n' '#!/bin/sh' "+shell.Quote(noteReboot)+` 'exec systemctl reboot' >/usr/local/sbin/reboot
chmod +x /usr/local/sbin/reboot; mkdir -p /etc/systemd/system/ssh.service.d
printf '[Unit]\nStartLimitIntervalSec=0\n' >/etc/systemd/system/ssh.service.d/often.conf; systemctl daemon-reload`)
		}
		return
	}
	standIn := sh(t, fleet.Hosts[0], "command -v reboot")
	if !strings.HasPrefix(standIn, fleet.Dir+"/") {
		t.Fatalf("%s is not the fleet's own stand-in", standIn)
	}
	if err := os.WriteFile(standIn, []byte(strings.Replace(read(t, standIn), "\n", "\n"+noteReboot+"\n", 1)), 0o755); err != nil {
		t.Fatal(err)
	}
}

// sh runs a script that is safe to repeat, and waits for a host that is rebooting.
func sh(t *testing.T, host *testenv.Host, script string) string {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		printed, err := host.Sh(script)
		if err == nil {
			return strings.TrimSpace(printed)
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s\n%v", script, err)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (j *job) resetHosts() {
	j.awaitHosts()
	for _, host := range j.Fleet.Hosts {
		sh(j.t, host, fmt.Sprintf("%s\nrm -rf %s \"${PLAN_TESTENV_ROOT-}/run/reboot-required\"; mkdir %[2]s && : >%[2]s/log && printf %%s %s >%[2]s/mark",
			deleteLeftovers, workDir, shell.Quote(markScript)))
	}
}

// awaitHosts waits out reboots. Those of embedded hosts take no time.
func (j *job) awaitHosts() {
	for _, host := range j.Fleet.Hosts {
		if j.Fleet.Kind == testenv.SystemHosts {
			sh(j.t, host, "systemctl is-system-running | grep -qE 'running|degraded'")
		}
	}
}

func (j *job) Mend(work scenario.Work) {
	for _, name := range []string{work.Host, scenario.Balancer} {
		sh(j.t, j.Fleet.Host(name), fmt.Sprintf(": >%s/mended.%s.%s", workDir, work.Step, work.Host))
	}
}

// Entries reads the hosts' logs. A file's entry is the time at which it was written.
func (j *job) Entries() []scenario.Entry {
	var entries []scenario.Entry
	for _, host := range j.Fleet.Hosts {
		log := sh(j.t, host, "cd "+workDir+` && cat log && for file in *.file; do [ ! -e "$file" ] || echo "file $(date -r "$file" +%s%N) 1 $file"; done`)
		entries = append(entries, parseLog(host.Name, log)...)
	}
	return entries
}

func parseLog(host, log string) []scenario.Entry {
	var entries []scenario.Entry
	for line := range strings.Lines(log) {
		var what, file string
		var nanoseconds int64
		entry := scenario.Entry{Host: host}
		if n, _ := fmt.Sscan(line, &what, &nanoseconds, &entry.Number, &file); n < 2 {
			continue // a crash killed date
		}
		entry.Mark, _ = scenario.FindMark(line)
		entry.Start = time.Unix(0, nanoseconds)
		switch what {
		case "file":
			entry.Name, entry.End = strings.TrimSuffix(file, path.Ext(file)), entry.Start
			entries = append(entries, entry)
		case "start", "reboot":
			entries = append(entries, entry)
		default:
			for i, started := range entries {
				if started.Mark == entry.Mark && started.Number == entry.Number {
					entries[i].End, entries[i].Failed = entry.Start, what != "end0"
				}
			}
		}
	}
	return entries
}

// checkLeftovers waits a while: a shell ends a moment after its connection does, and a reboot's files go with the boot.
func (j *job) checkLeftovers() {
	j.checkLeftoverSSH()
	j.awaitHosts()
	for _, host := range j.Fleet.Hosts {
		script := listProcesses
		if !j.untidy[host.Name] {
			script += "\n" + plantest.ListLeftovers
		}
		left := sh(j.t, host, script)
		for deadline := time.Now().Add(30 * time.Second); left != "" && time.Now().Before(deadline); left = sh(j.t, host, script) {
			time.Sleep(100 * time.Millisecond)
		}
		if left != "" {
			j.t.Errorf("%s: processes or files are left:\n%s", host.Name, left)
		}
	}
}

// checkLeftoverSSH looks for ssh commands on this machine, which all name the fleet's configuration.
func (j *job) checkLeftoverSSH() {
	for deadline := time.Now().Add(30 * time.Second); j.sshCommand != ""; time.Sleep(100 * time.Millisecond) {
		listed, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
		if err == nil && !strings.Contains(string(listed), "-F "+j.SSHConfig) {
			return
		}
		if err != nil || time.Now().After(deadline) {
			j.t.Errorf("an ssh command is left (%v):\n%s", err, listed)
			return
		}
	}
}
