package sim

import (
	"fmt"
	"maps"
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
	undoneOnce    scenario.Rule = "nothing is undone twice, unless the operator forces what was cut short"
	othersSpared  scenario.Rule = "what was changed by hand is put back only by force"
	backIsBack    scenario.Rule = "a host that is said to be as before is so"
	undoEnds      scenario.Rule = "an undo that is resumed gets to its end"
	knownFirst    scenario.Rule = "a failed host is not put back while a command's outcome is unknown"
	successStands scenario.Rule = "a host that starts over after an undo gets all its changes again"
	forceHasCause scenario.Rule = "an undo needs --force only after a change by hand, or a job that did not get to its end"
)

// TestUndoUnderRandomFaults applies states and takes them back, with faults in both. It has a fifth of the faults of the others.
func TestUndoUnderRandomFaults(t *testing.T) {
	t.Parallel()
	p, struck, seed, resumed := newProject(t), scenario.Tally{}, *firstSeed, 0
	for ; seed == *firstSeed || struck.Total() < max(*faults/5, min(*faults, 100)); seed++ {
		job := newUndoJob(newWorld(seed, p, listed()))
		synctest.Test(t, func(*testing.T) { job.operate() })
		if len(job.violations) > 0 {
			t.Fatalf("seed %d; repeat it with: go test ./internal/engine/sim -run TestUndoUnderRandomFaults -seed %[1]d -faults 0\n%v\n%v\n%s\n%s",
				seed, job.violations, job.struck, job.states, strings.Join(job.log, "\n"))
		}
		for _, f := range job.struck {
			struck[string(f.Kind)]++
		}
		resumed += job.resumedUndos
	}
	t.Logf("%d faults struck %d jobs, whose undos were resumed %d times\n%v", struck.Total(), seed-*firstSeed, resumed, struck)
}

// undoJob is one undoable "plan apply", and the operator who takes it back.
type undoJob struct {
	*world
	random  *rand.Rand
	request engine.Request
	states  string
	// initial and final are each host's values before the job, and after it.
	initial, final map[string]string
	// applied is the job's ID. isWhole is set if it got to its end on every host, with no outcome unknown.
	applied string
	isWhole bool
	// undoFrom is the first process of the undo, which has faults of its own.
	undoFrom, resumedUndos int
	log                    []string
}

const byHand = "by-hand"

func newUndoJob(w *world) *undoJob {
	j := &undoJob{world: w, random: rand.New(rand.NewPCG(w.seed, 11)), initial: map[string]string{"a": "0", "b": "0", "c": "0"}}
	j.final = maps.Clone(j.initial)
	states := []string{"check: {cmd.run: [name: add-one check, undo: take-one check]}"}
	for i := range 2 + j.random.IntN(4) {
		if j.random.IntN(3) == 0 {
			states = append(states, fmt.Sprintf("s%d: {cmd.run: [name: add-one s%[1]d, undo: take-one s%[1]d]}", i))
		} else {
			states = append(states, fmt.Sprintf("s%d: {sim.value: [name: %s, value: v%[1]d, watch_in: [reader]]}", i, pick(j.random, "a", "b", "c")))
		}
	}
	j.random.Shuffle(len(states), func(a, b int) { states[a], states[b] = states[b], states[a] })
	for _, state := range states {
		if words := strings.Fields(strings.ReplaceAll(state, ",", "")); strings.Contains(state, "sim.value") {
			j.final[words[3]] = words[5]
		}
	}
	j.states = strings.Join(append(states, "reader: sim.reader"), "\n")
	w.project.check(os.WriteFile(filepath.Join(w.project.dir, "undoable.sls"), []byte(j.states), 0o600))
	for _, name := range scenario.Names(hostCount) {
		h := w.hosts[name]
		h.keepStore = &keepStore{
			values: maps.Clone(j.initial), loaded: fmt.Sprint(j.initial), counts: map[string]int{},
			isSick: j.random.IntN(3) == 0, onUndo: func(k *keptThing, mode string) { j.checkUndoing(h, k, mode) },
		}
	}
	j.request = engine.Request{Command: "apply", Target: "*", Words: []string{"undoable"}, Options: engine.Options{
		Inventory: []string{filepath.Join(w.project.dir, rosterFile)}, Roots: []string{w.project.dir}, SSHConfig: "none", Timeout: patience,
		Batch: pick(j.random, "", "2"), MaxFail: "100%", Undoable: true, UndoOnFailure: j.random.IntN(2) == 0,
	}}
	inJob, inUndo := random(w.seed), random(^w.seed)
	w.schedule = func(at point, size int) (f fault, isDue bool) {
		if counted := at; j.undoFrom > 0 {
			counted.Process -= j.undoFrom
			f, isDue = inUndo(counted, size)
		} else if w.seed%2 == 0 {
			f, isDue = inJob(at, size)
		}
		f.point = at
		return f, isDue && f.Kind != editedFile && f.Kind != deletedFile // those need a generated scenario
	}
	return j
}

func (j *undoJob) checkUndoing(h *host, k *keptThing, mode string) {
	s := h.keepStore
	if k.kind == valueKind.Name && s.values[k.subject] == byHand && mode != "force" {
		j.violate(othersSpared, "%s lost the value of %s", h.name, k.subject)
	}
	if done := strings.Replace(k.subject, takeOne, addOne, 1); k.kind == "command" && mode != "force" && s.counts[k.subject] >= s.counts[done] {
		j.violate(undoneOnce, "%s ran %q, after %v", h.name, k.subject, s.counts)
	}
}

// run is one process. It has succeeded if its report has, and nothing killed it.
func (j *undoJob) run(order scenario.Order, work func(*engine.Engine, *process) (*result.Report, error)) (*process, *result.Report, error) {
	p := j.newProcess(order)
	j.prepare(p)
	report, err := work(&engine.Engine{Registry: registry(), Store: j.mount(p).store(), Connect: p.connect, Seed: 1, Observe: p.observe, Stop: p.stop}, p)
	p.run.Succeeded = err == nil && !p.dead && report.ExitStatus() == 0
	p.die()
	defer j.lock()()
	for _, e := range p.run.Events {
		if e.Kind == result.HostFinished {
			j.checkReturn(e.Return)
		}
	}
	j.log = append(j.log, fmt.Sprintf("process %d, %+v, has ended: %v", p.number, order, err))
	return p, report, err
}

func (j *undoJob) resume(jid string, rerunUnknown bool) (*process, *result.Report, error) {
	return j.run(scenario.Order{Resume: true}, func(e *engine.Engine, p *process) (*result.Report, error) {
		return e.Resume(p.ctx, engine.ResumeOptions{JID: jid, RerunUnknown: rerunUnknown})
	})
}

func (j *undoJob) checkReturn(ret *result.Return) {
	h, isUnknown := j.hosts[ret.Host], false
	j.log = append(j.log, fmt.Sprint(ret.Host, " ", ret.Status, " ", ret.Cause, ret.Errors, h.keepStore.values, h.keepStore.counts))
	for _, state := range ret.States {
		j.log = append(j.log, "\t"+state.Module+" "+state.ID+": "+state.Comment)
		if isUnknown = isUnknown || (state.Module != "undo" && state.Failed() && strings.HasPrefix(state.Comment, "Outcome unknown")); isUnknown && state.Module == "undo" {
			j.violate(knownFirst, "%s was", h.name)
		}
		if state.Function == "summary" && strings.HasPrefix(state.Comment, "All that") {
			j.checkBack(h)
		}
	}
	if ret.Status == result.Succeeded && j.undoFrom == 0 && !maps.Equal(h.keepStore.values, j.final) {
		j.violate(successStands, "%s has %v", h.name, h.keepStore.values)
	}
}

func (j *undoJob) checkBack(h *host) {
	s := h.keepStore
	// A change by hand of what the job had not touched, or had itself put back, is not the undo's.
	isBack := !slices.ContainsFunc(slices.Collect(maps.Keys(j.initial)), func(name string) bool {
		return s.values[name] != j.initial[name] && (s.values[name] != byHand || slices.ContainsFunc(s.kept, func(k *keptThing) bool { return k.subject == name && !k.isDone() }))
	})
	for command, count := range s.counts {
		isBack = isBack && s.counts[strings.Replace(command, addOne, takeOne, 1)] >= count
	}
	if !isBack || strings.Contains(s.loaded, "v") {
		j.violate(backIsBack, "%s has %v, has loaded %s, and has run %v", h.name, s.values, s.loaded, s.counts)
	}
}

func (j *undoJob) operate() {
	p, report, err := j.run(scenario.Order{}, func(e *engine.Engine, p *process) (*result.Report, error) { return e.Start(p.ctx, j.request) })
	j.applied = j.lastJID()
	for tries := j.random.IntN(4); tries > 0 && j.applied != "" && !p.run.Succeeded; tries-- {
		for _, name := range scenario.Names(hostCount) {
			j.hosts[name].keepStore.isSick = j.hosts[name].keepStore.isSick && j.random.IntN(2) == 0
		}
		p, report, err = j.resume(j.applied, j.random.IntN(2) == 0)
	}
	j.isWhole = err == nil && !p.dead && report.Course().Finished && len(j.losses) == 0 &&
		!slices.ContainsFunc(report.Returns(j.applied), func(ret result.Return) bool { return ret.Status != result.Succeeded && ret.Status != result.Failed })
	j.undoFrom = j.processes
	if j.random.IntN(4) == 0 {
		time.Sleep(time.Until(j.quietAt()))
		j.hosts[pick(j.random, scenario.Names(hostCount)...)].keepStore.values["a"], j.isWhole = byHand, false
	}
	j.takeBack()
}

// takeBack resumes an undo that was cut short, and starts a forced one after a refusal.
func (j *undoJob) takeBack() {
	force, undoing := false, ""
	for range 60 {
		var p *process
		var report *result.Report
		var err error
		if undoing != "" {
			j.resumedUndos++
			p, report, err = j.resume(undoing, true)
		} else {
			options := engine.UndoOptions{JID: j.applied, Force: force, Options: j.request.Options}
			options.Options.Undoable, options.Options.UndoOnFailure = false, false
			p, report, err = j.run(scenario.Order{}, func(e *engine.Engine, p *process) (*result.Report, error) { return e.Undo(p.ctx, options) })
			if last := j.lastJID(); last != j.applied {
				undoing = last
			}
		}
		switch isClean := !p.dead && !p.run.Disturbed; {
		case p.run.Succeeded || (err != nil && isClean && undoing == ""):
			for _, h := range j.hosts {
				j.checkBack(h) // if the job cannot be undone, it must not have changed anything
			}
			return
		case err != nil && isClean:
			undoing = "" // it died before it had a record
			time.Sleep(25 * time.Hour)
		case err == nil && isClean && hasRefusal(report.Returns(undoing)):
			if j.isWhole && len(j.losses) == 0 {
				j.violate(forceHasCause, "the undo was refused")
			}
			force, undoing = true, ""
		}
	}
	j.violate(undoEnds, "it has not")
}

func hasRefusal(returns []result.Return) bool {
	return slices.ContainsFunc(returns, func(ret result.Return) bool {
		return slices.ContainsFunc(ret.States, func(s result.State) bool { return s.Failed() && strings.HasPrefix(s.Comment, "Refused") })
	})
}
