package sim

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/scenario"
)

const (
	confirmedStays scenario.Rule = "a host that is reported as a success has not reverted, never will, and lets a login in"
	doorOpens      scenario.Rule = "a host that has locked its operator out lets one in again by itself"
	revertHasCause scenario.Rule = "a host reverts only after a lock-out or a fault"
	rolloutStops   scenario.Rule = "no host starts after one that was not confirmed"
	noShutReboot   scenario.Rule = "a host that turns logins away is not rebooted"

	lockoutLimit = 10 * time.Second
)

// TestWatchdogChangesNoResult has every kind of wait and reboot outlast a short timer.
func TestWatchdogChangesNoResult(t *testing.T) {
	t.Parallel()
	plain, watching := newRunner(t), newRunner(t)
	plain.project.noGrouping, watching.project.lockout = true, time.Second
	for seed := *firstSeed; seed < *firstSeed+uint64(max(*faults/20, 1)); seed++ {
		s := scenario.Generate(seed, hostCount)
		if strings.Contains(fmt.Sprint(s.Files(dialect, nil)), "pkg.installed") {
			continue // the model of apt cannot keep a package
		}
		v := watching.simulate(s, seed, listed())
		if v.violations = append(v.violations, v.findings.Compare(plain.simulate(s, seed, listed()).findings)...); len(v.violations) > 0 {
			t.Fatalf("seed %d\n%v", seed, v)
		}
	}
}

// TestLockouts has some hosts shut their doors, under random faults, until the operator mends the state.
// It has a tenth of the faults of the others.
func TestLockouts(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	struck, reverts, seed := 0, 0, *firstSeed
	for ; seed == *firstSeed || struck < max(*faults/10, min(*faults, 100)); seed++ {
		w := newWorld(seed, p, listed())
		if seed%5 != 0 {
			w.schedule = random(seed)
		}
		job := newLockoutJob(w)
		synctest.Test(t, func(*testing.T) { job.operate() })
		if len(w.violations) > 0 {
			t.Fatalf("seed %d; repeat it with: go test ./internal/engine/sim -run TestLockouts -seed %[1]d -faults 0\n%v\n%v\n%s\n%s",
				seed, w.violations, w.struck, job.states, strings.Join(job.log, "\n"))
		}
		struck += len(w.struck)
		for _, h := range w.hosts {
			reverts += h.reverts
		}
	}
	t.Logf("%d faults struck %d jobs, in which hosts reverted %d times", struck, seed-*firstSeed, reverts)
}

// lockoutJob is one "plan apply --undo-on-lockout", and its operator.
type lockoutJob struct {
	*world
	random  *rand.Rand
	request engine.Request
	states  string
	files   []string
	// mayRun holds, by host, how often a command may have run there by now.
	mayRun map[string]int
	log    []string
}

func newLockoutJob(w *world) *lockoutJob {
	j := &lockoutJob{world: w, random: rand.New(rand.NewPCG(w.seed, 9)), mayRun: map[string]int{}}
	w.isWatched = true
	states := []string{"door: {cmd.run: [name: " + shutDoor + "]}"}
	for i := range 2 + j.random.IntN(4) {
		m := scenario.Mark{Name: fmt.Sprint("s", i), Owner: "door", Millis: pick(j.random, 1, 30_000)}
		switch j.random.IntN(5) {
		case 0, 1:
			states, j.files = append(states, fmt.Sprintf("%s: {sim.file: [mark: %q]}", m.Name, m)), append(j.files, m.Name)
		case 2, 3:
			states = append(states, fmt.Sprintf("%s: {cmd.run: [name: %q]}", m.Name, m))
		case 4:
			states = append(states, fmt.Sprintf("%s: {system.rebooted: [wait_for_reboot: %t]}", m.Name, j.random.IntN(2) == 0))
		}
	}
	j.random.Shuffle(len(states), func(a, b int) { states[a], states[b] = states[b], states[a] })
	j.states = strings.Join(states, "\n")
	w.project.check(os.WriteFile(filepath.Join(w.project.dir, "door.sls"), []byte(j.states), 0o600))
	for _, name := range scenario.Names(hostCount) {
		w.hosts[name].fault = pick(j.random, open, open, open, shutToNew, shutToAll)
		if at := strings.Index(j.states, shutDoor); strings.Contains(j.states[at:], "rebooted") && j.random.IntN(4) == 0 {
			w.hosts[name].fault = shutAtBoot
		}
	}
	j.request = engine.Request{Command: "apply", Target: "*", Words: []string{"door"}, Options: engine.Options{
		Inventory: []string{filepath.Join(w.project.dir, rosterFile)}, Roots: []string{w.project.dir}, SSHConfig: "none", Timeout: patience,
		Batch: pick(j.random, "1", "2"), MaxFail: pick(j.random, "", "100%"), UndoOnLockout: lockoutLimit,
	}}
	// Edits need a generated scenario.
	all := w.schedule
	w.schedule = func(at point, size int) (fault, bool) {
		f, isDue := all(at, size)
		return f, isDue && f.Kind != editedFile && f.Kind != deletedFile
	}
	return j
}

func (j *lockoutJob) operate() {
	order := scenario.Order{}
	for range 60 {
		p := j.newProcess(order)
		j.prepare(p)
		report, err := j.work(p)
		j.checkProcess(p)
		if err == nil && report.ExitStatus() == 0 && !p.dead {
			j.checkEnd(p)
			return
		}
		if j.random.IntN(2) == 0 {
			j.checkLeftAlone()
		}
		if j.processes > 1 || j.random.IntN(2) == 0 {
			j.mend()
		}
		hasRecord := err == nil || !order.Resume || p.run.Disturbed || p.dead
		order = scenario.Order{Resume: hasRecord, RerunUnknown: hasRecord && j.processes > 3}
		if !hasRecord {
			time.Sleep(2 * time.Hour) // until the locks of the job that is given up have run out
		}
	}
	j.violate(scenario.JobEnds, "the job has not succeeded")
}

func (j *lockoutJob) work(p *process) (report *result.Report, err error) {
	e := &engine.Engine{Registry: registry(), Store: j.mount(p).store(), Connect: p.connect, Seed: 1, Observe: p.observe, Stop: p.stop}
	defer p.die()
	if p.run.Resume {
		report, err = e.Resume(p.ctx, engine.ResumeOptions{JID: j.jid, RerunUnknown: p.run.RerunUnknown})
	} else {
		report, err = e.Start(p.ctx, j.request)
		j.jid = j.lastJID()
	}
	for _, e := range p.run.Events {
		line := fmt.Sprint(stamp(e.Time), " ", e.Host, " ", e.Kind, " ", e.Text)
		if e.Return != nil {
			line += fmt.Sprint(e.Return.Status, " ", e.Return.Cause, e.Return.Errors)
			for _, state := range e.Return.States {
				if state.Failed() {
					line += "\n\t" + state.Comment
				}
			}
		}
		j.log = append(j.log, line)
	}
	j.log = append(j.log, fmt.Sprintf("process %d, %+v, has ended: %v", p.number, p.run.Order, err))
	return report, err
}

func lockoutReason(e result.Event) string {
	if e.Kind == result.HostFinished && len(e.Return.States) > 0 {
		if last := e.Return.States[len(e.Return.States)-1]; last.ID == "undo on lockout" {
			return last.Comment
		}
	}
	return ""
}

func (j *lockoutJob) mend() {
	defer j.lock()()
	for _, h := range j.hosts {
		h.fault = open
	}
}

func (j *lockoutJob) checkProcess(p *process) {
	defer j.lock()()
	var stoppedAt time.Time
	started := map[string]bool{}
	for _, e := range p.run.Events {
		switch {
		case e.Kind == result.HostStarted:
			// One that was left in mid-work is finished whatever has failed.
			if !stoppedAt.IsZero() && e.Time.After(stoppedAt.Add(time.Second)) && !started[e.Host] {
				j.violate(rolloutStops, "%s started at %s", e.Host, stamp(e.Time))
			}
			started[e.Host] = true
		case lockoutReason(e) != "" && stoppedAt.IsZero():
			stoppedAt = e.Time
		case e.Kind == result.HostFinished && e.Return.Status == result.Succeeded:
			j.checkConfirmed(j.hosts[e.Host])
		}
	}
	// A command runs again only in a try that follows a revert, a reported failure or a flag.
	for name, h := range j.hosts {
		failed := slices.ContainsFunc(p.run.Events, func(e result.Event) bool {
			return e.Host == name && e.Kind == result.HostFinished && e.Return.Status == result.Failed
		})
		if failed || p.run.RerunUnknown || !p.run.Resume {
			j.mayRun[name]++
		}
		for _, e := range h.entries {
			if e.Name != "" && e.Number > j.mayRun[name]+h.reverts {
				j.violate(scenario.AtMostOnce, "%s ran %d times on %s", e.Name, e.Number, name)
			}
		}
	}
}

func (j *lockoutJob) checkConfirmed(h *host) {
	h.catchUp()
	if h.door != open {
		j.violate(confirmedStays, "%s is shut", h.name)
	}
	for _, name := range j.files {
		if !h.files[name] {
			j.violate(confirmedStays, "%s lacks %s", h.name, name)
		}
	}
}

// checkLeftAlone lets every timer run out.
func (j *lockoutJob) checkLeftAlone() {
	time.Sleep(time.Hour)
	defer j.lock()()
	for _, h := range j.hosts {
		if h.catchUp(); h.isShut() {
			j.violate(doorOpens, "%s is still shut", h.name)
		}
	}
}

func (j *lockoutJob) checkEnd(last *process) {
	j.checkLeftAlone()
	defer j.lock()()
	for _, h := range j.hosts {
		j.checkConfirmed(h)
		if len(j.struck) == 0 && (len(h.byID) > 0 || len(h.jobs) > 0 || last.openLinks > 0) {
			j.violate(nothingLeft, "%s has %d watchdogs and %d job folders; %d links are open", h.name, len(h.byID), len(h.jobs), last.openLinks)
		}
	}
}
