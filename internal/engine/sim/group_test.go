package sim

import (
	"context"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/sshexec"
)

// partTime is the least that a part takes, so that faults can strike between two files.
const partTime = 8 * time.Millisecond

// group is what a job with parts has on its host. It keeps the contract of sshexec.Group.
type group struct {
	parts []sshexec.Part
	// log holds the parts that have started. A crash spares only those that are synced, for sure.
	log              []sshexec.PartOutput
	synced           int
	mustSync, isOver bool
	hasNoLog         bool
	// goesOn reports whether the shell that sent it is still there.
	goesOn func() bool
}

var lacksFile = regexp.MustCompile(lacks + ` (\S+)`)

func (r *jobRun) startGroup(j *job) {
	h, p, connection := r.host, r.pool, r.host.cuts
	// A host may not notice that its controller has gone.
	notices := randomAt(p.world.seed, p.next(h.name, "group")).IntN(2) == 0
	j.group = &group{parts: r.Group.Parts, goesOn: func() bool { return !notices || (h.cuts == connection && p.life.Err() == nil) }}
	j.endsAt = time.Now()
	p.world.groups++
	h.advance(r.ID, j)
}

// advance starts a group's next part, if the last has ended.
func (h *host) advance(id string, j *job) {
	g := j.group
	if g == nil || g.isOver || j.lost != nil || j.endsAt.After(time.Now()) {
		return
	}
	next := 0
	if n := len(g.log); n > 0 {
		last := g.log[n-1]
		if next = g.parts[last.Part].Next; last.Status != 0 {
			next = g.parts[last.Part].Else
		}
		g.isOver = next == 0 || !g.goesOn() || h.jobs[id] != j
	}
	if g.isOver = g.isOver || len(g.parts) == 0 || !h.holds(g.parts[next].Premise); g.isOver {
		return
	}
	part, started := g.parts[next], sshexec.PartOutput{Part: next}
	if part.Script != "" {
		started.Output, j.endsAt = h.execute(part.Script)
		n := len(g.log)
		isSpared := part.Guard && n > 0 && g.parts[g.log[n-1].Part].Script != "" && g.mustSync
		if (!part.Repeatable || g.mustSync) && !isSpared {
			g.synced = n + 1
		}
		g.mustSync = !part.Repeatable
	}
	g.log, j.endsAt = append(g.log, started), latest(j.endsAt, time.Now().Add(partTime))
	time.AfterFunc(time.Until(j.endsAt), func() {
		defer h.world.lock()()
		h.catchUp()
	})
}

func (h *host) holds(premise string) bool {
	return !slices.ContainsFunc(lacksFile.FindAllStringSubmatch(premise, -1), func(words []string) bool { return h.files[words[1]] })
}

// crash loses some of what was not synced.
func (g *group) crash(choice int) {
	g.log = g.log[:g.synced+choice%(len(g.log)-g.synced+1)]
	g.hasNoLog = len(g.log) == 0 && choice%3 == 0
}

func (g *group) progress() sshexec.Progress {
	if n := len(g.log); n > 0 && !g.isOver {
		return sshexec.Progress{Ended: slices.Clone(g.log[:n-1]), Running: g.log[n-1].Part}
	}
	return sshexec.Progress{Ended: slices.Clone(g.log), Running: -1}
}

// awaitGroup reports on each part that it finds running.
func (r *jobRun) awaitGroup(ctx context.Context) error {
	h, connection := r.host, r.cuts
	isRunning := func() bool { j := h.jobs[r.ID]; return j != nil && j.lost == nil && !j.group.isOver }
	for isRunning() {
		r.result.Parts = h.jobs[r.ID].group.progress()
		r.pool.world.unlocked(func() { r.Group.OnProgress(r.result.Parts) })
		r.pool.world.reach(r.pool.process, h.name, midJob)
		if isRunning() {
			if err := r.sleep(ctx, time.Until(h.jobs[r.ID].endsAt)); err != nil {
				return err
			}
		}
		if err := r.travel(ctx, connection); err != nil {
			return err
		}
	}
	j := h.jobs[r.ID]
	if j == nil {
		return &sshexec.UnknownOutcomeError{Err: errGone}
	}
	// A log is never taken to say less than it has said.
	if found := j.group.progress(); len(found.Ended) >= len(r.result.Parts.Ended) && !j.group.hasNoLog {
		r.result.Parts = found
	}
	r.result.Parts.Final = !j.group.hasNoLog
	if j.lost != nil {
		return j.lost
	}
	r.result.Then = h.run(r.Then)
	return nil
}

// TestGroupingChangesNoResult holds jobs against the same ones with --no-grouping: what each host ran, in order, and what was reported.
func TestGroupingChangesNoResult(t *testing.T) {
	t.Parallel()
	seeds, groups, r := uint64(25), 0, newRunner(t)
	if *full {
		seeds = 3000
	}
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		s := scenario.Generate(seed, hostCount)
		r.project.noGrouping = true
		alone := r.simulate(s, seed, listed())
		r.project.noGrouping = false
		grouped := r.simulate(s, seed, listed())
		grouped.violations = slices.Concat(grouped.violations, alone.violations, grouped.findings.Compare(alone.findings))
		if len(grouped.violations) > 0 || alone.groups > 0 {
			t.Fatalf("seed %d, with %d groups under --no-grouping:\n%v\nWithout grouping:\n%v", seed, alone.groups, grouped, alone.history)
		}
		groups += grouped.groups
	}
	if t.Logf("%d jobs had %d groups", seeds, groups); groups == 0 {
		t.Error("no job had a group")
	}
}
