package chaos

import (
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// listProcesses prints the shells and jobs of plan that run on a host. An embedded host's carry its mark.
const listProcesses = `for file in $(grep -lsF "${PLAN_TESTENV_HOST-}" /proc/[0-9]*/environ); do
	tr '\0' ' ' <${file%/*}/cmdline | grep -E '^[^ ]*sh (-s plan-|[^ ]*/[.]plan-job)'
done 2>/dev/null; :`

// record is what a host's counting commands noted.
type record struct {
	starts, ends map[string]int
	boots        map[string]string
	// times holds those of the states, then those of the plan's last step.
	times [2][]string
}

func (r *rollout) recordOf(host *testenv.Host) record {
	noted := record{starts: map[string]int{}, ends: map[string]int{}, boots: map[string]string{}}
	for line := range strings.Lines(sh(r.t, host, "touch ~/"+r.name+".log; cat ~/"+r.name+".log")) {
		fields := strings.Fields(line)
		id, step := fields[0], 0
		map[string]map[string]int{"start": noted.starts, "end": noted.ends}[fields[1]][id]++
		if id == "last" {
			step = 1
		}
		if len(fields) == 4 { // a crash may have killed date or cat
			noted.times[step], noted.boots[id] = append(noted.times[step], fields[2]), fields[3]
		}
	}
	return noted
}

// audit holds the final report against the hosts' records. It returns how many outcomes are unknown.
func (r *rollout) audit(printed plantest.Result) (unknown int) {
	var work, last plantest.Returns
	if r.asPlan {
		steps := r.Steps(printed)
		work, last = steps["work"].Returns(), steps["last"].Returns()
	} else {
		work = r.Returns(printed)
	}
	var spans [2][]plantest.Span
	for _, host := range r.Fleet.Hosts {
		noted := r.recordOf(host)
		for id, starts := range noted.starts {
			if starts > 1 {
				r.t.Errorf("%s: %s ran %d times", host.Name, id, starts)
			}
		}
		unknown += r.auditStates(host, noted, work.States(host.Name))
		if r.asPlan {
			unknown += r.auditCommand(host, noted, "last", value.Str(last[host.Name]))
		}
		for step, times := range noted.times {
			if len(times) > 0 {
				spans[step] = append(spans[step], plantest.SpanOf(r.t, times))
			}
		}
		r.auditLeftovers(host)
	}
	for _, ofStep := range spans {
		if most := plantest.MostAtOnce(ofStep); most > r.batch {
			r.t.Errorf("%d hosts were in flight, in a batch of %d", most, r.batch)
		}
	}
	if (printed.Status == 0) != (unknown == 0) {
		r.t.Errorf("the exit status is %d, with %d outcomes unknown", printed.Status, unknown)
	}
	return unknown
}

func (r *rollout) auditStates(host *testenv.Host, noted record, states plantest.States) (unknown int) {
	if len(states) != len(newPaths)+len(r.stateIDs()) {
		r.t.Errorf("%s is not in the report with all its states: %v", host.Name, states)
		return 0
	}
	r.auditNewPaths(host, states)
	reboots := 0
	for _, id := range r.stateIDs() {
		state := states[id]
		switch {
		case unknown > 0:
			if !state.Failed() || noted.starts[id] > 0 {
				r.t.Errorf("%s: %s ran after an unknown outcome: %v", host.Name, id, state)
			}
		case id == "file":
			size := sh(r.t, host, "cat ~/"+r.name+".file 2>/dev/null | wc -c")
			if state.Failed() || !state.Changed() || size != strconv.Itoa(r.fileSize) {
				r.t.Errorf("%s: the file has %s bytes, and its state has %v", host.Name, size, state)
			}
		case id == "reboot":
			reboots = 1
			if state.Failed() || !state.Changed() || noted.boots["second"] == noted.boots["third"] {
				r.t.Errorf("%s: the boots are %v, and the reboot has %v", host.Name, noted.boots, state)
			}
		case state.Failed():
			unknown += r.auditCommand(host, noted, id, state.Comment)
		default:
			unknown += r.auditCommand(host, noted, id, state.Change("stdout"))
		}
	}
	if r.Fleet.Kind == testenv.EmbeddedHosts {
		reboots += r.faults.crashes(host.Name)
	}
	if count := r.bootCount(host) - r.bootsBefore[host.Name]; count > reboots {
		r.t.Errorf("%s rebooted %d times, where %d would explain all", host.Name, count, reboots)
	}
	return unknown
}

func (r *rollout) auditNewPaths(host *testenv.Host, states plantest.States) {
	for _, id := range newPaths {
		if state := states[id]; state.Failed() || !state.Changed() {
			r.t.Errorf("%s: %s was new, and its state has %v", host.Name, id, state)
		}
	}
	if found := sh(r.t, host, "at=~/"+r.name+"; test -d $at.folder && cat $at.note $at.memo; :"); found != "note\nmemo" {
		r.t.Errorf("%s: the folder is missing, or the new files hold %q", host.Name, found)
	}
}

// auditCommand checks what was reported of one command. Only a crash excuses an unknown outcome, for which it returns 1.
func (r *rollout) auditCommand(host *testenv.Host, noted record, id, reported string) int {
	switch {
	case reported == id+" on "+host.Name:
		if noted.ends[id] != 1 {
			r.t.Errorf("%s: %s is reported as done, but ended %d times", host.Name, id, noted.ends[id])
		}
	case strings.Contains(reported, "--rerun-unknown") && r.faults.crashes(host.Name) > 0:
		return 1
	default:
		r.t.Errorf("%s: the result of %s is lost, after %d crashes: %q", host.Name, id, r.faults.crashes(host.Name), reported)
	}
	return 0
}

func (r *rollout) auditLeftovers(host *testenv.Host) {
	if files := sh(r.t, host, plantest.ListLeftovers); files != "" {
		r.t.Errorf("%s: files are left:\n%s", host.Name, files)
	}
	// A shell ends a moment after its connection does.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		processes := sh(r.t, host, listProcesses)
		if processes == "" {
			return
		}
		if time.Now().After(deadline) {
			r.t.Errorf("%s: processes are left:\n%s", host.Name, processes)
			return
		}
	}
}
