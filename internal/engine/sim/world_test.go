package sim

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/scenario"
)

// The rules that only the simulation can check.
const (
	nothingLeft   scenario.Rule = "nothing is left behind"
	journalAgrees scenario.Rule = "the journal agrees with the live report"
	understood    scenario.Rule = "hosts in memory know every script"
)

// world is the hosts, the controller's disk and the faults of one job. It is the operator's scenario.Fleet.
type world struct {
	// seed fixes the latencies.
	seed     uint64
	schedule schedule
	project  *project

	mu        sync.Mutex
	hosts     map[string]*host
	disk      *disk
	mended    map[scenario.Work]bool
	process   *process
	processes int
	jid       string
	// onMark, if set, is told of each command as it starts.
	onMark func(*host, *scenario.Entry)

	// isWatched is set if the job has --undo-on-lockout.
	isWatched bool

	// groups counts the jobs with parts that hosts have started.
	groups     int
	struck     []fault
	lastFault  time.Time
	losses     []scenario.Loss
	violations []scenario.Violation
}

func newWorld(seed uint64, project *project, faults schedule) *world {
	w := &world{seed: seed, schedule: faults, project: project, hosts: map[string]*host{}, disk: newDisk(), mended: map[scenario.Work]bool{}}
	for _, name := range scenario.Names(hostCount) {
		w.hosts[name] = newHost(w, name)
	}
	return w
}

func (w *world) lock() (unlock func()) {
	w.mu.Lock()
	return w.mu.Unlock
}

func (w *world) unlocked(do func()) {
	w.mu.Unlock()
	defer w.mu.Lock()
	do()
}

func (w *world) violate(rule scenario.Rule, format string, args ...any) {
	w.violations = append(w.violations, scenario.Violation{Rule: rule, Text: fmt.Sprintf(format, args...)})
}

func (w *world) lose(h *host, cause kind, until time.Time) bool {
	w.losses = append(w.losses, scenario.Loss{Host: h.name, Cause: string(cause), From: time.Now(), To: until})
	return true
}

// due counts a point, and returns its fault.
func (w *world) due(p *process, host string, at phase, size int) (fault, bool) {
	if p.dead || p.spared {
		return fault{}, false
	}
	return w.schedule(p.next(host, at), size)
}

// inject counts a fault only if it struck.
func (w *world) inject(p *process, f fault) {
	if w.strike(p, f) {
		w.struck, w.lastFault, p.run.Disturbed = append(w.struck, f), time.Now(), true
	}
}

// reach lets a point's fault strike.
func (w *world) reach(p *process, host string, at phase) {
	if f, isDue := w.due(p, host, at, 0); isDue {
		w.inject(p, f)
	}
}

// quietAt is when every host will answer, be free, and have no command running.
func (w *world) quietAt() time.Time {
	var at time.Time
	for _, h := range w.hosts {
		at = latest(at, h.answersAt(), h.stalledUntil, h.lentUntil)
		for _, e := range h.entries {
			at = latest(at, e.End)
		}
	}
	return at
}

// reader opens the journal as another process does, which no fault strikes.
func (w *world) reader() journal.Store { return w.readerOf(w.disk) }

func (w *world) readerOf(d *disk) journal.Store {
	return w.mount(&process{dead: true, disk: d}).store()
}

func (w *world) lastJID() string {
	jid, _ := w.reader().Resolve("") // there may be no job
	return jid
}

func (w *world) Run(order scenario.Order) *scenario.Run {
	p := w.newProcess(order)
	w.prepare(p)
	time.Sleep(time.Millisecond)
	p.work()
	time.Sleep(time.Millisecond)
	return p.run
}

// prepare lets the time before a process pass, with its faults.
func (w *world) prepare(p *process) {
	defer w.lock()() // a group may go on by itself
	w.project.restore()
	before := len(w.struck)
	var early []fault
	if p.run.Resume {
		for _, name := range scenario.Names(hostCount) {
			if f, isDue := w.due(p, name, beforeResume, 0); isDue {
				early = append(early, f)
			}
		}
	}
	waits := true
	for _, f := range early {
		waits = waits && f.Kind != earlyResume
	}
	if waits {
		w.sleep(time.Until(w.quietAt()))
	}
	w.sleep(time.Millisecond)
	for _, f := range early {
		w.hosts[f.Host].catchUp()
		w.inject(p, f)
	}
	p.run.Disturbed = len(w.struck) > before
	w.process, p.run.Started = p, time.Now()
}

// sleep lets time pass for a caller that holds the lock.
func (w *world) sleep(length time.Duration) { w.unlocked(func() { time.Sleep(length) }) }

func (w *world) Mend(work scenario.Work) {
	defer w.lock()()
	w.mended[work] = true
}

func (w *world) Entries() []scenario.Entry {
	defer w.lock()()
	var entries []scenario.Entry
	for _, name := range scenario.Names(hostCount) {
		w.hosts[name].catchUp()
		for _, e := range w.hosts[name].entries {
			entries = append(entries, *e)
		}
	}
	return entries
}

// gaveUpOnAHost reports whether allow_fail let the job end without a host, whose nested step may have been under way.
func (w *world) gaveUpOnAHost() bool {
	report := w.process.run.Report
	return report != nil && slices.ContainsFunc(report.Outcomes(), func(o result.Outcome) bool {
		return o.From == "" && slices.ContainsFunc(o.Returns, func(ret result.Return) bool { return ret.Status == result.Unreachable })
	})
}

// wasDownAtTheEnd reports whether the job ended during a reboot that it was told not to wait for.
func (w *world) wasDownAtTheEnd(h *host) bool {
	events := w.process.run.Events
	return h.upAt.After(events[len(events)-1].Time)
}

// checkEnd checks the journal and the hosts once the operator is done.
func (w *world) checkEnd() {
	if last := w.process; last.run.Report != nil && last.refusedAt.IsZero() {
		last.checkJournal()
	}
	for _, name := range scenario.Names(hostCount) {
		if h := w.hosts[name]; !h.untidy && (name != scenario.Balancer || !w.gaveUpOnAHost()) && (len(h.jobs) > 0 || h.hasLease) {
			w.violate(nothingLeft, "%s has %d job folders, and a lease: %t", name, len(h.jobs), h.hasLease)
		}
		if h := w.hosts[name]; w.process.run.Succeeded && len(w.struck) == 0 && len(h.locks) > 0 && !w.wasDownAtTheEnd(h) {
			w.violate(nothingLeft, "%s is still locked", name)
		}
	}
}
