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

// A Job is a command that runs at most once, and outlives the connection.
type Job struct {
	// ID names the job on its host. Running an ID again attaches to it, until it is forgotten.
	ID string
	Command
	// Timeout, rounded up to seconds, kills the job's process group. Zero is no limit.
	Timeout time.Duration
	// Then are run after the job has ended, in the same round trip. They must be safe to repeat.
	Then []Command
	// FirstSent is set if an earlier process may have sent the job, no earlier than
	// this. Boot is then the host's boot before that, if it was known.
	FirstSent time.Time
	Boot      Boot
	// Witness is then what [Host.Witness] returned at that time, or the last text that
	// OnWitness got. Without it, a job that the host has no trace of is seldom proved unstarted.
	Witness string
	// OnWitness, if set, gets a better Witness as soon as the host has accepted the job, on
	// the goroutine of RunJob. Once that is stored, no deletion can make the job run again.
	OnWitness func(witness string)
	// OnOutput, if set, gets the job's stdout and stderr as they come, about once a second.
	OnOutput func(text string)
	// OnStderr, if set beside OnOutput, gets the job's stderr in its place.
	OnStderr func(text string)
	// Group, if set, takes the place of Command.
	Group *Group
}

// A JobResult is the output of a job and of its Then commands.
type JobResult struct {
	Output
	Then []Output
	// Parts is set for a Group, also beside an [*UnknownOutcomeError].
	Parts Progress
}

// RunJob starts a job, or attaches to it, and waits until it ends. If the context
// ends first, the job goes on. Its files stay on the host until [Host.Forget].
// An [*UnknownOutcomeError] says that the job may have run but has no status.
func (h *Host) RunJob(ctx context.Context, job Job) (JobResult, error) {
	run, err := h.newJobRun(job)
	if err != nil {
		return JobResult{}, err
	}
	err = h.persist(ctx, func(l *link, o *outage) error { return run.follow(ctx, l, o) })
	if run.group != nil {
		run.result.Parts = run.group.progress
	}
	var unreachable *UnreachableError
	away := errors.As(err, &unreachable)
	cancelled := err != nil && ctx.Err() != nil
	h.mu.Lock()
	defer h.mu.Unlock()
	if !run.sent || (!away && !cancelled) {
		delete(h.uncollected, run.name)
		return run.result, err
	}
	h.uncollected[run.name] = true
	if away {
		err = &UnknownOutcomeError{StillAway: true, Err: fmt.Errorf("the command may still be running; %w", unreachable.Err)}
	}
	return run.result, err
}

func (p *peer) jobName(id string) string { return ".plan-job-" + digest(p.endpoint.Name, id) }

// markName does not start as our other files do, so that a pattern which deletes those spares it.
func (p *peer) markName(id string) string { return ".sshplan-started-" + digest(p.endpoint.Name, id) }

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

func (r *jobRun) conclude(l *link, state string, report *wire.Reply) error {
	unknown := func(newBoot bool, why string) error {
		return &UnknownOutcomeError{NewBoot: newBoot, Err: errors.New(why)}
	}
	switch {
	case state == stateEnded:
		return r.collect(report)
	case state == stateFull:
		return fmt.Errorf("%w: no folder for it on the host (/var/lib/sshplan, ~/.sshplan, $TMPDIR, /var/tmp, /tmp, /run, /dev/shm, $HOME) can be written; free some space or inodes (see df and df -i)", ErrNotRun)
	case state == stateUnstarted:
		r.host.Forget(r.ID)
		return fmt.Errorf("%w: the host could not start a process for it; check its memory, process limit, disk space and free inodes", ErrNotRun)
	case state == stateCrashed || (l.boot != "" && !r.sameBoot(l)):
		return unknown(true, "the host restarted before the command left a status")
	case state == stateForeign:
		return &UnknownOutcomeError{Err: errLoginChanged}
	case state == stateMissing || state == stateUnclaimed || state == stateRemoved:
		return &UnknownOutcomeError{Err: errRecordGone}
	}
	return unknown(false, "the command was killed before it left a status")
}

func (r *jobRun) collect(report *wire.Reply) error {
	outputs, err := outputsOf(report, 1+len(r.afterwards()))
	if err != nil {
		return &UnknownOutcomeError{Err: err}
	}
	if _, gone := report.Note("output"); gone {
		return &UnknownOutcomeError{Err: fmt.Errorf("the command ended with status %d, but its output is gone from the host", outputs[0].Status)}
	}
	note, _ := report.Note("ended")
	pid, how, _ := strings.Cut(note, " ")
	output := outputs[0]
	output.PID, _ = strconv.Atoi(pid)
	output.TimedOut = how == "timeout"
	disk, _ := report.Note("disk")
	if r.group != nil {
		r.result.Then = outputs[2:]
		return r.group.collect(output, outputs[1], disk, r.host.warn)
	}
	// The first release's wrapper says "full" in its record.
	switch {
	case how == "full" || diskWasFull(disk, output):
		markFullDisk(&output, r.host.warn)
	case output.Truncated:
		r.host.warn(cutWarning)
	}
	if r.stream != nil {
		r.stream.finish(output)
	}
	r.result = JobResult{Output: output, Then: outputs[1:]}
	return nil
}

func markFullDisk(output *Output, warn func(string)) {
	const remark = "output may be cut: the host's disk was full"
	output.Stdout, output.Stderr, output.Truncated = withRemark(output.Stdout, remark), withRemark(output.Stderr, remark), true
	warn("a command's " + remark)
}

// diskWasFull judges a job's output, given what the host saw of its disk: "full",
// "tight" or nothing. A disk may fill and be freed between two looks, so two
// lesser signs count as well.
func diskWasFull(disk string, output Output) bool {
	const block = 1024
	endsWithBlock, complains := false, false
	for _, text := range []string{output.Stdout, output.Stderr} {
		endsWithBlock = endsWithBlock || (text != "" && len(text)%block == 0)
		complains = complains || strings.Contains(text, "write error: No space left on device")
	}
	if disk == "tight" {
		return endsWithBlock || complains
	}
	return disk == "full" || (endsWithBlock && complains)
}
