package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/internal/value"
)

// process is one run of the engine. Goroutines cannot be killed, so a killed
// process runs on to its end, cut off from the disk, the hosts and its observer.
type process struct {
	world  *world
	number int
	disk   *disk
	// spared is set if no fault strikes it.
	spared bool
	run    *scenario.Run

	// life ends with a kill, and ctx with that or the second interrupt.
	life, ctx   context.Context
	die, cancel context.CancelFunc
	stop        chan struct{}

	dead, interrupted bool
	// diskFullAt is when the disk filled, and refusedAt when that first failed a write.
	diskFullAt, refusedAt time.Time

	counts    map[point]int // of the points reached, by host and phase
	peers     map[*host]*peer
	openLinks int
}

func (w *world) newProcess(order scenario.Order) *process {
	p := &process{
		world: w, number: w.processes, disk: w.disk, run: &scenario.Run{Order: order}, stop: make(chan struct{}),
		counts: map[point]int{}, peers: map[*host]*peer{},
	}
	p.life, p.die = context.WithCancel(context.Background())
	p.ctx, p.cancel = context.WithCancel(p.life)
	w.processes++
	return p
}

func (p *process) peer(h *host) *peer {
	if p.peers[h] == nil {
		p.peers[h] = &peer{host: h}
	}
	return p.peers[h]
}

func (p *process) next(host string, at phase) point {
	key := point{Process: p.number, Host: host, Phase: at}
	number := p.counts[key]
	p.counts[key]++
	key.Number = number
	return key
}

// latency differs for each trip, so that goroutines wake one at a time, in an order that the seed fixes.
func (p *process) latency(h *host) time.Duration {
	return time.Millisecond + time.Duration(randomAt(p.world.seed, p.next(h.name, "latency")).Int64N(int64(20*time.Millisecond)))
}

func (p *process) kill() {
	p.dead = true
	p.die()
}

func (p *process) interrupt() bool {
	if p.interrupted {
		return false
	}
	p.interrupted = true
	close(p.stop)
	return true
}

func (p *process) leave() bool {
	defer p.cancel()
	return p.ctx.Err() == nil
}

func (p *process) refusedWrite() {
	if p.refusedAt.IsZero() {
		p.refusedAt = time.Now()
	}
}

func (p *process) observe(e result.Event) {
	defer p.world.lock()()
	if !p.dead && !e.Time.IsZero() {
		p.run.Events = append(p.run.Events, e)
	}
}

// work runs the engine, and fills in what the operator then knows.
func (p *process) work() {
	w, order := p.world, p.run.Order
	e := &engine.Engine{Registry: registry(), Store: w.mount(p).store(), Connect: p.connect, Seed: 1, Observe: p.observe, Stop: p.stop}
	var report *result.Report
	var err error
	if order.Resume {
		report, err = e.Resume(p.ctx, engine.ResumeOptions{
			JID: w.jid, AcceptChanges: !w.project.edited.IsZero(),
			RerunUnknown: order.RerunUnknown, RerunStep: order.RerunStep, KeepSucceeded: order.KeepSucceeded,
		})
	} else {
		earlier := w.lastJID()
		report, err = e.Start(p.ctx, w.project.request())
		if w.jid = w.lastJID(); w.jid <= earlier {
			w.jid = "00000000000000000000" // it died before it had a folder
		}
	}
	switch {
	case p.dead:
		p.readJournal()
	case err != nil:
		p.run.Report = report
		p.refused(err)
	default:
		p.run.Report, p.run.Succeeded = report, report.ExitStatus() == 0
		p.checkEnd()
	}
	p.kill()
}

func (p *process) refused(err error) {
	switch {
	case errors.As(err, new(*engine.HandledError)):
		p.run.Refusal = scenario.Handled
	case strings.Contains(err.Error(), "run its command again") || strings.Contains(err.Error(), "there is no job"):
		p.run.Refusal = scenario.NothingToResume
	case !p.run.Disturbed:
		p.world.violate(scenario.JobEnds, "process %d did not begin: %v", p.number, err)
	}
}

// readJournal is what "plan jobs" does after a kill. It also finds events that were written, and no longer shown.
func (p *process) readJournal() {
	report := &result.Report{}
	for entry, err := range p.world.reader().Entries(p.world.jid) {
		if err != nil {
			return // a journal that is damaged fails the next resume
		}
		report.Add(entry.Event)
		isShown := func(e result.Event) bool {
			return e.Kind == entry.Kind && e.Host == entry.Host && e.JID == entry.JID && e.Step == entry.Step && e.Time.Equal(entry.Time)
		}
		if entry.Time.Equal(p.world.lastFault) && !slices.ContainsFunc(p.run.Events, isShown) {
			p.run.Events = append(p.run.Events, entry.Event)
		}
	}
	p.run.Report = report
}

// checkEnd checks a process that was not killed.
func (p *process) checkEnd() {
	if p.ctx.Err() == nil && p.openLinks > 0 {
		p.world.violate(nothingLeft, "process %d left %d links open", p.number, p.openLinks)
	}
	if p.run.Disturbed && !p.run.Succeeded && p.refusedAt.IsZero() {
		p.checkJournal()
	}
}

// checkJournal takes a third of a process's time, so it is for those that a fault struck, and for a job's last.
func (p *process) checkJournal() {
	w := p.world
	stored, err := w.reader().Report(w.jid)
	if err != nil {
		w.violate(journalAgrees, "process %d: %v", p.number, err)
	} else if stored, live := summarize(stored), summarize(p.run.Report); stored != live {
		w.violate(journalAgrees, "after process %d the journal has\n%s\nand the live report\n%s", p.number, stored, live)
	}
}

func summarize(report *result.Report) string {
	var text strings.Builder
	add := func(ret result.Return) {
		fmt.Fprintln(&text, ret.Host, ret.Status, ret.Retcode, ret.Cause, ret.Errors, value.Str(ret.Data))
		for _, s := range ret.States {
			fmt.Fprintln(&text, "\t", s.Key(), s.Verdict, s.Comment, s.NotRun, s.Changed(), s.Changes.Len(), len(s.Highstate))
		}
	}
	fmt.Fprintln(&text, "exit status", report.ExitStatus())
	add(report.Controller())
	for _, outcome := range report.Outcomes() {
		for _, ret := range outcome.Returns {
			add(ret)
		}
	}
	return text.String()
}
