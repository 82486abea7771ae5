package sshexec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// A jobRun follows one job across links.
//
// A request either starts the job or only asks for it. The first one starts it:
// the shell fills a folder and launches a wrapper, which claims the job, leaves
// two start marks, runs the command and writes its status. The shell answers at
// once, and a watcher sends the result later. After a drop the job is only asked
// for, and is started again only if it is proved never to have run.
//
// Say the link is cut just after "apt-get upgrade" was sent. A new shell kills
// the old one, so that the request cannot still arrive, and looks. If it finds a
// live wrapper, we wait. If it finds a mark but no folder, the folder was deleted,
// and the outcome is unknown. If it finds nothing, in the same boot and under the
// same login, and the host never accepted the job, the request was lost: we start it.
type jobRun struct {
	Job
	host *Host
	name string
	// reboots: it ends the boot. Nobody may come back for its files, so they go where a boot wipes them.
	reboots bool
	// sent: a request that could start the job may have reached the host.
	sent bool
	// claimed: the host has told us that the job started.
	claimed bool
	witness witness
	watcher string // the PID of the process that will report its end
	stream  *outputStream
	group   *groupRun // may be nil
	result  JobResult
}

// How often a silent job's watcher is checked on.
const watcherCheck = 10 * time.Second

const logindWarning = "systemd-logind may kill this login's commands if the link drops (KillUserProcesses); " +
	"log in with sudo, or run 'loginctl enable-linger USER' on the host"

// The states of a job, as sh/job.sh names them.
const (
	stateMissing   = "missing"
	stateForeign   = "foreign"
	stateUnclaimed = "unclaimed"
	stateStaged    = "staged"
	stateReady     = "ready"
	stateRunning   = "running"
	stateEnded     = "ended"
	stateCrashed   = "crashed"
	stateDied      = "died"
	stateRemoved   = "removed"
	stateFull      = "full"
	stateUnstarted = "unstarted"
)

func (h *Host) newJobRun(job Job) (*jobRun, error) {
	if job.ID == "" {
		return nil, errors.New("a job needs an ID")
	}
	if err := cmp.Or(checkCommands(job.Command), checkCommands(job.Then...)); err != nil {
		return nil, err
	}
	run := &jobRun{Job: job, host: h, name: h.peer.jobName(job.ID), sent: !job.FirstSent.IsZero()}
	if run.sent && job.Witness != "" {
		if err := json.Unmarshal([]byte(job.Witness), &run.witness); err != nil {
			return nil, &UnknownOutcomeError{Err: fmt.Errorf("the command's witness is damaged: %w", err)}
		}
	}
	if job.Group != nil {
		var err error
		run.group, err = newGroupRun(job.Group)
		return run, err
	}
	if job.OnOutput != nil {
		run.stream = &outputStream{emit: [2]func(string){job.OnOutput, job.OnOutput}}
		if job.OnStderr != nil {
			run.stream.emit[1] = job.OnStderr
		}
	}
	return run, nil
}

// follow follows the job on one link, to its end or the link's.
func (r *jobRun) follow(ctx context.Context, l *link, o *outage) error {
	// A removal that is sent again must not meet a new job of the same name.
	if r.host.peer.isPendingCleanup(r.name) {
		if _, err := r.host.send(ctx, l, request{}); err != nil {
			return err
		}
	}
	for start := !r.sent; ; {
		report, err := r.ask(ctx, l, start)
		if err != nil {
			return err
		}
		if report == nil {
			continue
		}
		if !report.Whole() {
			o.reset()
		}
		if err := r.await(ctx, l, report); err != nil {
			return err
		}
		switch state, _ := report.Note("state"); {
		case report.Dropped():
			start = false
		case state == stateReady:
			start, r.claimed = false, true
		case state == stateUnclaimed && !r.claimed && r.sameBoot(l):
			start = true
		case state == stateMissing && !r.claimed && r.sameBoot(l):
			if err := r.proveUnstarted(ctx, l); err != nil {
				return err
			}
			start = true
		default:
			err := r.conclude(l, state, report)
			if unknown, is := errors.AsType[*UnknownOutcomeError](err); is && r.group != nil && (unknown.NewBoot || state == stateDied) {
				return cmp.Or(r.salvage(ctx, l), err)
			}
			return err
		}
	}
}

// sameBoot reports whether every send of the job went to l's boot. Only then does
// a missing record prove that the job never ran: a crash can lose one.
func (r *jobRun) sameBoot(l *link) bool {
	if r.Boot != "" {
		return r.Boot == l.boot
	}
	return !l.bootedBy.IsZero() && l.bootedBy.Before(r.FirstSent)
}

// ask sends the job, or only asks for it, and returns the reply that will hold
// its end. That is nil if the host turned the start back, to be sent again: it
// came outside the start window, or without the pipes for SELinux, or a warning is due first.
func (r *jobRun) ask(ctx context.Context, l *link, start bool) (*wire.Reply, error) {
	p, wasSent := r.host.peer, r.sent
	needs, limit := []*part{jobPart}, MaxOutput
	if r.group != nil {
		needs, limit = append(needs, groupPart), maxGroupOutput
	}
	report := l.Expect(limit)
	var span *clockSpan
	ack, err := r.host.send(ctx, l, request{needs: needs, leaseOptional: !start, reboots: r.reboots, compose: func() string {
		greeted := l.hasGreeted()
		script := r.script(report.ID, l.allowPush(report), start, greeted && l.selinux)
		if start && !r.sent {
			r.sent, r.FirstSent, r.witness = true, time.Now(), p.witness()
		}
		if start && !greeted {
			span = p.openStartWindow()
			return "if " + span.test() + " && ! plan_has_selinux; then\n" + script + "\nfi"
		}
		return script
	}})
	noShell := errors.As(err, new(*startError))
	if l.hasGreeted() || noShell {
		p.closeStartWindow(span)
	}
	if l.hasGreeted() && r.sent && !wasSent {
		r.Boot = l.boot
	}
	if err == nil {
		if _, unprotected := ack.Note("unprotected"); unprotected && !r.reboots && !p.warnedOfLogind.Swap(true) {
			r.host.warn(logindWarning)
		}
		if state, known := ack.Note("state"); known {
			r.claimed = r.claimed || state == stateRunning
			if state == stateStaged || state == stateRunning {
				r.noteAccepted()
			}
			r.watcher, _ = ack.Note("watcher")
			return report, nil
		}
	}
	l.Drop(report)
	if err == nil || noShell || errors.As(err, new(*LeaseError)) {
		r.sent = wasSent
	} else if r.sent {
		p.markReached()
	}
	return nil, err
}

func (r *jobRun) noteAccepted() {
	if r.witness.Accepted {
		return
	}
	now := r.host.peer.witness()
	now.TmpDir, now.Accepted = cmp.Or(r.witness.TmpDir, now.TmpDir), true
	if r.witness = now; r.OnWitness != nil {
		r.OnWitness(now.String())
	}
}

// allowPush lets a watcher print its job's result unasked, unless another may.
func (l *link) allowPush(report *wire.Reply) bool {
	if l.push == nil || l.push.Whole() {
		l.push = report
	}
	return l.push == report
}

// script defines how to write the job's files and what follows it, then asks for the job.
func (r *jobRun) script(reply int, push, start, pipes bool) string {
	var text strings.Builder
	places, pushWord, sentWord := "", "", ""
	// A reboot command does not know whether an earlier process sent it.
	if r.sent || (r.reboots && r.host.peer.pool.options.Resumed) {
		sentWord = "sent"
	}
	if r.witness.TmpDir != "" {
		text.WriteString("plan_old_tmp=" + shell.Quote(r.witness.TmpDir) + "\n")
	}
	if push {
		pushWord = "push"
	}
	if start {
		places = "plan_each_lasting"
		if r.reboots {
			places = "plan_each_volatile"
		}
		limit := ""
		if r.Timeout > 0 {
			limit = strconv.FormatFloat(math.Ceil(r.Timeout.Seconds()), 'f', 0, 64)
		}
		file := "plan_limit=" + limit + " plan_grouped=" + shell.Flag(r.group != nil) + " plan_command=" + shell.Quote(r.Script) + "\n"
		inputs := ""
		if r.group != nil {
			var parts string
			parts, inputs = r.group.definition()
			file += parts
		}
		if pipes {
			file += pipesScript
		}
		file += wrapper
		fmt.Fprintf(&text, "plan_write() { %s >\"$plan_dir/$plan_script\"", shell.Printf([]byte(file)))
		if len(r.Stdin) > 0 {
			fmt.Fprintf(&text, " && %s >\"$plan_dir/$plan_script.in\"", shell.Printf(r.Stdin))
		}
		text.WriteString(inputs + "; }\n")
	}
	fmt.Fprintf(&text, "plan_then() { :\n%s}\n", r.host.peer.runScript(r.afterwards()...))
	text.WriteString(shell.Join("plan_job", r.name, r.host.peer.markName(r.ID), strconv.Itoa(reply), strconv.Itoa(MaxOutput+1), pushWord, sentWord, places))
	text.WriteString("\nunset -f plan_write plan_then")
	return text.String()
}

// afterwards returns the commands that run once the job has ended.
func (r *jobRun) afterwards() []Command {
	if r.group == nil {
		return r.Then
	}
	return append([]Command{r.group.question(r.name, true)}, r.Then...)
}

func (r *jobRun) await(ctx context.Context, l *link, report *wire.Reply) error {
	interval := watcherCheck
	if r.stream != nil || r.group != nil {
		interval = time.Second
	}
	beats := time.NewTicker(interval)
	defer beats.Stop()
	for !report.Whole() {
		select {
		case <-report.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.Done():
			if !report.Whole() {
				return l.lost(ctx)
			}
		case <-beats.C:
			if err := r.poll(ctx, l, report); err != nil {
				return err
			}
		}
	}
	return nil
}

// poll fetches new output, and gives up on a report whose watcher was killed.
func (r *jobRun) poll(ctx context.Context, l *link, report *wire.Reply) error {
	var questions []Command
	if r.stream != nil {
		questions = r.stream.peeks(r.name, "")
	} else if r.group != nil {
		questions = r.group.polls(r.name)
	}
	script := shell.Join("plan_poll", r.name, r.watcher) + "\n" + r.host.peer.runScript(questions...)
	reply, err := r.host.send(ctx, l, request{script: script, leaseOptional: true, reboots: r.reboots, limit: maxGroupOutput})
	if err != nil {
		return err
	}
	switch answers, err := outputsOf(reply, len(questions)); {
	case err != nil: // the job's end brings all that a poll has missed
	case r.group != nil:
		r.group.report(answers, r.host.warn)
	default:
		for i, answer := range answers {
			r.stream.pass(i, wholeRunes(answer.Stdout))
		}
	}
	if _, gone := reply.Note("unwatched"); gone {
		l.Drop(report)
	}
	return nil
}
