package chaos

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

const (
	// loginTimeout is short, so that a freeze can outlast it.
	loginTimeout = 4 * time.Second
	// maxCalmResumes is how often a job may be resumed after its last fault.
	maxCalmResumes = 3
)

// shape is what a rollout is made of.
type shape struct {
	batch                    int
	asPlan, reboots, viaSudo bool
	// fileSize is large enough, at times, to be uploaded on its own.
	fileSize int
}

func (s shape) String() string {
	return fmt.Sprintf("batch %d, plan %t, reboots %t, sudo %t, file of %d bytes", s.batch, s.asPlan, s.reboots, s.viaSudo, s.fileSize)
}

type rollout struct {
	*plantest.Project
	shape
	t      *testing.T
	name   string
	faults *injector
	// bootsBefore is what bootCount gave at the start, by host.
	bootsBefore map[string]int
	resumes     int
	transcript  strings.Builder
}

func newRollout(t *testing.T, fleet *testenv.Fleet, number int, random *rand.Rand) *rollout {
	r := &rollout{Project: plantest.New(t, fleet), t: t, name: fmt.Sprint("r", number), bootsBefore: map[string]int{}}
	r.shape = shape{
		batch: 1 + random.IntN(len(fleet.Hosts)-1), asPlan: random.IntN(2) == 0, reboots: random.IntN(2) == 0, viaSudo: random.IntN(2) == 0,
		fileSize: []int{10, 10, 400_000}[random.IntN(3)],
	}
	r.faults = newInjector(t, fleet, r.batch, random)
	if r.viaSudo {
		r.AsSudo()
	}
	r.Roster = r.Write("roster", strings.ReplaceAll(read(t, r.Roster), "  user:", fmt.Sprintf("  timeout: %d\n  user:", loginTimeout/time.Second)))
	r.Write("content", strings.Repeat("x", r.fileSize))
	r.Write("work.sls", r.states())
	r.Write("site.yaml", `
work: {salt.state: [tgt: '*', sls: work]}
last: {salt.function: [name: cmd.run, tgt: '*', arg: [`+strconv.Quote(r.counting("last"))+`]]}`)
	for _, host := range fleet.Hosts {
		r.bootsBefore[host.Name] = r.bootCount(host)
	}
	return r
}

// counting returns a command that notes its start and its end, each with the time and the boot.
func (r *rollout) counting(id string) string {
	note := func(what string) string {
		return fmt.Sprintf("echo %s %s $(date +%%s%%N) $(cat /proc/sys/kernel/random/boot_id) >>~/%s.log; ", id, what, r.name)
	}
	return note("start") + "sleep 0.3; " + note("end") + "echo " + id + " on $(uname -n)"
}

// newPaths are the states that come first. They have no requisites, so the look-ahead serves them.
var newPaths = []string{"folder", "note", "memo"}

// stateIDs lists the other states in order. Each needs a change in the one before it, so no change may be lost.
func (r *rollout) stateIDs() []string {
	if r.reboots {
		return []string{"first", "file", "second", "reboot", "third"}
	}
	return []string{"first", "file", "second", "third"}
}

func (r *rollout) states() string {
	var text strings.Builder
	fmt.Fprintf(&text, `{%% set at = salt['environ.get']('HOME') ~ '/%s.' %%}
folder: {file.directory: [name: '{{ at }}folder']}
note: {file.managed: [name: '{{ at }}note', contents: note]}
memo: {file.managed: [name: '{{ at }}memo', contents: memo]}
`, r.name)
	before := newPaths[len(newPaths)-1]
	for _, id := range r.stateIDs() {
		switch id {
		case "file":
			text.WriteString("file:\n  file.managed:\n    - name: {{ at }}file\n    - source: salt://content\n")
		case "reboot":
			text.WriteString("reboot:\n  system.rebooted:\n")
		default:
			fmt.Fprintf(&text, "%s:\n  cmd.run:\n    - name: %q\n", id, r.counting(id))
		}
		fmt.Fprintf(&text, "    - onchanges: [%s]\n", before)
		before = id
	}
	return text.String()
}

// bootCount counts a system host's reboot commands, and an embedded host's boots.
func (r *rollout) bootCount(host *testenv.Host) int {
	script := `cat "$PLAN_TESTENV_ROOT/run/boots"`
	if r.Fleet.Kind == testenv.SystemHosts {
		script = "wc -l </var/log/reboots"
	}
	count, err := strconv.Atoi(sh(r.t, host, script))
	if err != nil {
		r.t.Fatal(err)
	}
	return count
}

// seeThrough does what an operator would: it resumes the job until all that is left is unknown for good.
func (r *rollout) seeThrough() plantest.Result {
	start := []string{"apply", "*", "work"}
	if r.asPlan {
		start = []string{"run", "site"}
	}
	start = append(start, "--batch", strconv.Itoa(r.batch), "--max-fail", "100%")
	command := start
	for calm := 0; ; {
		process := r.Spawn(append(command, "--out", "json")...)
		disturbed := r.faults.harass(process)
		printed := process.Wait()
		fmt.Fprintf(&r.transcript, "--- plan %s: status %d\n%s", strings.Join(command, " "), printed.Status, printed.Stderr)
		if !disturbed {
			calm++
		}
		switch jobs, _ := filepath.Glob(filepath.Join(r.StateDir, "jobs", "*")); {
		case printed.Status == plantest.StatusLeaked || strings.Contains(printed.Stderr, "DATA RACE") || strings.Contains(printed.Stderr, "panic:"):
			r.t.Error("the controller crashed, raced or left a goroutine")
			return printed
		case printed.Status == 0:
			return printed
		case len(jobs) == 0 || strings.Contains(printed.Stderr, "run its command again"):
			r.StateDir, command = r.t.TempDir(), start // it was killed before it began
		case calm > 0 && r.isSettled(printed) || calm > maxCalmResumes:
			return printed
		default:
			command = []string{"resume"}
			r.resumes++
		}
	}
}

func (r *rollout) isSettled(printed plantest.Result) bool {
	for _, open := range []string{"[Not connected]", "[Not started]", "collects the result"} {
		if strings.Contains(printed.Stdout, open) {
			return false
		}
	}
	return strings.Contains(printed.Stdout, "--rerun-unknown")
}
