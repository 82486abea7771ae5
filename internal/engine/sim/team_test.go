package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/sshexec"
)

// TestTwoControllers runs patch nights until enough faults have struck.
func TestTwoControllers(t *testing.T) {
	t.Parallel()
	count, deeds := newCount(), scenario.Tally{}
	var taken atomic.Uint64
	work := func(t *testing.T) {
		dir := t.TempDir()
		for n := taken.Add(1); n == 1 || count.wants(*faults); n = taken.Add(1) {
			seed := *firstSeed + n - 1
			w, teams := simulateNight(t, dir, seed)
			count.addNight(w, teams, deeds)
			if len(w.violations) > 0 {
				t.Fatalf("seed %d; repeat it with: go test ./internal/engine/sim -run TestTwoControllers -seed %[1]d -faults 0\n%s", seed, describeNight(w, teams))
			}
		}
	}
	var workers sync.WaitGroup
	for i := range runtime.GOMAXPROCS(0) {
		workers.Go(func() { t.Run(fmt.Sprint("worker", i), work) })
	}
	workers.Wait()
	t.Logf("from seed %d: %v\nthe operators: %v", *firstSeed, count, deeds)
}

func (c *count) addNight(w *world, teams []*team, deeds scenario.Tally) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.violated, c.processes = c.violated || len(w.violations) > 0, c.processes+w.processes
	for _, f := range w.struck {
		c.faults[string(f.Kind)]++
	}
	for _, t := range teams {
		c.jobs += len(t.jobs)
		for _, j := range t.jobs {
			c.unknown += len(j.unknown)
		}
		for _, deed := range t.deeds {
			deeds[deed]++
		}
	}
}

func simulateNight(t *testing.T, dir string, seed uint64) (*world, []*team) {
	n := generateNight(seed)
	w := newWorld(seed, nil, teamFaults(seed))
	clear(w.hosts)
	for _, name := range rackedHosts {
		w.hosts[name] = newHost(w, name)
	}
	var teams []*team
	for i, plan := range n.Teams {
		tm := &team{world: w, night: n, plan: plan, random: rand.New(rand.NewPCG(seed, uint64(4+i))), disk: newDisk()}
		for checkout := range tm.checkouts {
			tm.checkouts[checkout] = filepath.Join(dir, fmt.Sprint(i, "-", checkout))
			err := os.MkdirAll(tm.checkouts[checkout], 0o700)
			for name, text := range n.files(plan) {
				err = errors.Join(err, os.WriteFile(filepath.Join(tm.checkouts[checkout], name), []byte(text), 0o600))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		teams = append(teams, tm)
	}
	w.onMark = func(h *host, e *scenario.Entry) { checkLockAtStart(w, h, e) }
	synctest.Test(t, func(*testing.T) {
		var operators sync.WaitGroup
		for _, tm := range teams {
			operators.Go(tm.operate)
		}
		done := make(chan struct{})
		go func() { operators.Wait(); close(done) }()
		for {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Minute):
				freeLeftLocks(w, teams)
			}
		}
	})
	auditNight(w, n, teams)
	return w, teams
}

// freeLeftLocks is a person who runs "plan unlock" for the jobs that nobody will resume.
func freeLeftLocks(w *world, teams []*team) {
	defer w.lock()()
	for _, h := range w.hosts {
		maps.DeleteFunc(h.locks, func(jid, _ string) bool {
			return len(h.runningJobs()) == 0 && slices.ContainsFunc(teams, func(t *team) bool { return slices.Contains(t.ended, jid) })
		})
	}
}

// teamFaults leaves out what hides a running command from every controller, and has a person free a lock now and then.
func teamFaults(seed uint64) schedule {
	const processesPerTurn = 4 // a night takes so many more than one job, so its faults go on for longer
	all := random(seed)
	return func(at point, size int) (fault, bool) {
		counted := at
		counted.Process /= processesPerTurn
		counted.Number = processesPerTurn*at.Number + at.Process%processesPerTurn
		f, isDue := all(counted, size)
		if f.point = at; f.Kind == rivalLease && seed%4 == 0 {
			f.Kind = unlockedByHand
		}
		return f, isDue && !slices.Contains([]kind{killedWrapper, deletedFolders, rivalLease}, f.Kind)
	}
}

// team is the operators of one job. Whoever has it now has disk, and the first of the checkouts.
type team struct {
	*world
	night     night
	plan      teamPlan
	random    *rand.Rand
	disk      *disk
	checkouts [2]string
	// exported is the file of the last handover, which somebody else may also import.
	exported []byte
	jobs     []*teamJob
	// ended holds the jobs that have succeeded, or were given up. The world's lock guards it.
	ended []string
	// log is for the report of a failure, and deeds for the tally.
	log, deeds []string
}

// teamJob is what the operators have seen of one job.
type teamJob struct {
	jid       string
	succeeded bool
	events    []result.Event
	approvals []time.Time
	gateLog   []gatePass
	// restarts counts how often each host was reported as failed, or was told to run again.
	restarts map[string]int
	unknown  map[string]bool
	// skipped holds when each skip began, and ended.
	skipped map[string][2]time.Time
}

type gatePass struct {
	host string
	at   time.Time
}

func (t *team) job() *teamJob { return t.jobs[len(t.jobs)-1] }

func (t *team) did(deed string) {
	t.deeds, t.log = append(t.deeds, deed), append(t.log, stamp(time.Now())+" "+deed)
}

// maxNightRuns is far more than a night needs.
const maxNightRuns = 150

func (t *team) operate() {
	time.Sleep(t.plan.Delay)
	var order *engine.ResumeOptions
	for range maxNightRuns {
		p, report, err := t.run(order)
		if t.job().succeeded {
			t.endJob()
			return
		}
		t.tryStaleCopy()
		time.Sleep(pick(t.random, time.Millisecond, 2*time.Second, time.Minute, 20*time.Minute) + time.Duration(t.random.Int64N(int64(time.Second))))
		if _, gone := t.readerOf(t.disk).Resolve(t.job().jid); gone != nil || (err != nil && !p.run.Disturbed && t.hasNoRecord()) {
			order = nil
			continue
		}
		order = t.decide(p, report)
	}
	defer t.lock()()
	t.violate(scenario.JobEnds, "job %s has not ended", t.job().jid)
}

func (t *team) endJob() {
	defer t.lock()()
	if len(t.jobs) > 0 {
		t.ended = append(t.ended, t.job().jid)
	}
}

// hasNoRecord reports whether the job died before it had anything to resume from.
func (t *team) hasNoRecord() bool {
	defer t.lock()()
	kept := t.disk.names[filepath.Join(stateDir, "jobs", t.job().jid, "resume.jsonl")]
	return kept == nil || !bytes.Contains(kept.data, []byte("\n"))
}

// decide does what an operator might, and returns how the job goes on, or nil for a new job.
func (t *team) decide(p *process, report *result.Report) *engine.ResumeOptions {
	j, order := t.job(), &engine.ResumeOptions{}
	if t.random.IntN(8) == 0 && !t.hasNoRecord() {
		t.handOver()
	} else if p.dead && t.random.IntN(6) == 0 && t.exported == nil && t.isQuiet() {
		t.did("began a new job after one that died")
		return nil
	}
	if report == nil {
		return order
	}
	if report.Course().ErrorCode == diag.AwaitsApproval && t.random.IntN(4) > 0 {
		order.Approve, j.approvals = true, append(j.approvals, time.Now())
		t.did("approved")
	}
	for _, ret := range result.ByHostOverall(report.Outcomes()) {
		_, wasSkipped := j.skipped[ret.Host]
		switch {
		case ret.Status == result.Unknown:
			order.RerunUnknown, j.unknown[ret.Host] = true, true
			j.restarts[ret.Host]++
		case ret.Status == result.Failed && ret.Host == t.night.Sick && !wasSkipped && t.random.IntN(2) == 0:
			order.Skip, j.skipped[ret.Host] = ret.Host, [2]time.Time{time.Now()}
			t.did("skipped")
		case ret.Status == result.Failed:
			t.mend()
		}
	}
	// A skipped host can block its rack for good.
	if j.skipped[t.night.Sick][0] != (time.Time{}) && order.Skip == "" && t.night.Limit > 0 && !p.run.Disturbed && report.Course().Stopped == "" {
		t.did("began a new job after a skip")
		return nil
	}
	return order
}

func (t *team) mend() {
	for step := range t.plan.Steps {
		t.Mend(scenario.Work{Step: fmt.Sprint("s", step), Host: t.job().jid}) // a command's owner stands for its host
	}
}

// isQuiet reports whether no host is in the middle of this team's work, as an operator would make sure before starting anew.
func (t *team) isQuiet() bool {
	report, err := t.readerOf(t.disk).Report(t.job().jid)
	return err == nil && len(report.LeftInMidWork()) == 0
}

func (t *team) engineOf(d *disk, spared bool) (*process, *engine.Engine) {
	defer t.lock()()
	p := t.newProcess(scenario.Order{Resume: true})
	p.disk, p.spared = d, spared
	return p, &engine.Engine{
		Registry: registry(), Store: t.mount(p).store(), Connect: p.connect, Seed: 1, Observe: p.observe, Stop: p.stop,
		Local: func() transport.Link {
			return gateLink{(&transport.Offline{}).Open(sshexec.Endpoint{}, sshexec.Use{}), t}
		},
	}
}

// run is one process: a resume, or with nil a new job.
func (t *team) run(order *engine.ResumeOptions) (p *process, report *result.Report, err error) {
	p, e := t.engineOf(t.disk, false)
	if order == nil {
		t.endJob()
		t.jobs, t.exported = append(t.jobs, &teamJob{restarts: map[string]int{}, unknown: map[string]bool{}, skipped: map[string][2]time.Time{}}), nil
		before, _ := t.readerOf(t.disk).Resolve("") // there may be no job
		report, err = e.Start(p.ctx, t.request())
		if t.job().jid, _ = t.readerOf(t.disk).Resolve(""); t.job().jid == before {
			t.job().jid = "00000000000000000000" // it died before it had a folder
		}
	} else {
		order.JID = t.job().jid
		report, err = e.Resume(p.ctx, *order)
	}
	defer t.lock()()
	j := t.job()
	if j.events = append(j.events, p.run.Events...); p.dead {
		report = nil
	}
	j.succeeded = report != nil && report.ExitStatus() == 0
	t.log = append(t.log, fmt.Sprintf("%s process %d of %s ended: %s", stamp(time.Now()), p.number, j.jid, howItEnded(p, report, err)))
	t.auditProcess(p, order, report, err)
	wasDead := p.dead
	p.kill()
	return &process{dead: wasDead, run: p.run}, report, err
}

func (t *team) request() engine.Request {
	dir, plan := t.checkouts[0], t.plan
	o := engine.Options{
		Inventory: []string{filepath.Join(dir, rosterFile)}, Roots: []string{dir}, SSHConfig: "none", Timeout: patience,
		Batch: plan.batch(), Queue: plan.Queue, GateTimeout: gateTimeout,
	}
	if t.night.Limit > 0 {
		o.AtMost = []string{fmt.Sprint("rack=", t.night.Limit)}
	}
	if plan.GateShut > 0 {
		o.Gate = "no-alerts"
	}
	if plan.Until > 0 {
		o.Until = plan.Until.String()
	}
	return engine.Request{Command: engine.CommandRun, Subject: filepath.Join(dir, "site.sls"), Options: o}
}

// handOver gives the job to a colleague, who has a disk and a checkout of their own.
func (t *team) handOver() {
	var file bytes.Buffer
	p, e := t.engineOf(t.disk, true)
	_, _, err := e.Export(t.job().jid, &file)
	if _, refusal := e.Resume(p.ctx, engine.ResumeOptions{JID: t.job().jid}); err == nil && refusal == nil {
		if report, _ := e.Store.Report(t.job().jid); report.ExitStatus() != 0 {
			err = errors.New("the original was resumed after its export")
		}
	}
	t.disk, t.exported = newDisk(), file.Bytes()
	slices.Reverse(t.checkouts[:])
	if err = errors.Join(err, t.importInto(t.disk)); err != nil {
		defer t.lock()()
		t.violate(oneCopy, "the handover of %s failed: %v", t.job().jid, err)
	}
	t.did("handed over")
}

func (t *team) importInto(d *disk) error {
	_, e := t.engineOf(d, true)
	_, err := e.Import(bytes.NewReader(t.exported), int64(len(t.exported)), engine.ImportOptions{Dir: t.checkouts[0]})
	return err
}

// tryStaleCopy has a third person import the last export, once a host that they can reach has recorded the colleague's takeover.
func (t *team) tryStaleCopy() {
	if t.exported == nil || t.random.IntN(2) == 0 {
		return
	}
	d := newDisk()
	err := t.importInto(d)
	generation := bytes.Count(d.names[filepath.Join(stateDir, "jobs", t.job().jid, "resume.jsonl")].data, []byte(`"key":"import"`))
	unlock := t.lock()
	isRecorded := slices.ContainsFunc(rackedHosts, func(name string) bool { return len(t.hosts[name].takeovers[t.job().jid]) >= generation })
	// The other team's faults must not hide that host meanwhile.
	wasQuiet, struck := !t.quietAt().After(time.Now()), len(t.struck)
	unlock()
	if !isRecorded || !wasQuiet {
		return
	}
	p, e := t.engineOf(d, true)
	e.Observe = func(event result.Event) {
		if event.Kind == result.JobStarted {
			p.kill()
		}
	}
	if err == nil {
		_, err = e.Resume(p.ctx, engine.ResumeOptions{Approve: true})
	}
	defer t.lock()()
	if _, isStale := errors.AsType[*lock.StaleError](err); !isStale && struck == len(t.struck) {
		t.violate(oneCopy, "a stale copy of %s was not refused: %v", t.job().jid, err)
	}
	p.kill()
	t.exported = nil
	t.did("tried a stale copy")
}

// gateLink is the controller's shell, whose only command is the gate.
type gateLink struct {
	transport.Link
	team *team
}

func (l gateLink) RunJob(_ context.Context, job sshexec.Job) (done sshexec.JobResult, err error) {
	time.Sleep(30 * time.Millisecond)
	if time.Since(time.Now().Truncate(gatePeriod)) < l.team.plan.GateShut {
		done.Status = 1
		return done, nil
	}
	defer l.team.lock()()
	j := l.team.job()
	j.gateLog = append(j.gateLog, gatePass{gateHost.FindStringSubmatch(job.Script)[1], time.Now()})
	return done, nil
}
