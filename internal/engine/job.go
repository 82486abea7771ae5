package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

var errInterrupted = errors.New("the job was interrupted")

// recorder is the journal of a job.
type recorder interface {
	replay.File
	Append(public result.Event, printed *result.Event) error
	Sync() error
	Close(succeeded bool) error
}

// job is one command at work.
type job struct {
	*workspace
	jid     string
	user    string
	journal recorder
	log     *replay.Log
	// tape holds what belongs to the job as a whole.
	tape    *replay.Tape
	report  *result.Report
	privacy *privacy
	resumed *ResumeOptions

	// admitting ends when no new host or step may start.
	admitting context.Context
	stop      context.CancelCauseFunc
	// left is set once the operator has left. What fails after that did not really fail.
	left     atomic.Bool
	recorded struct {
		sync.Mutex
		failure error
	}

	pool transport.Pool
	// offline is set if the job only checks, and is then the link to every host.
	offline    *offlineLink
	controller *node
	nodes      sync.Map // by host ID
}

func newJob(work *workspace, jid string, record recorder, resumed *ResumeOptions) *job {
	j := &job{workspace: work, jid: jid, user: userName(), journal: record, log: replay.New(record), report: &result.Report{}, resumed: resumed}
	connect := work.Connect
	if connect == nil {
		connect = transport.SSH
	}
	j.pool = connect(sshexec.Options{
		ConfigFile: work.options.SSHConfig, AcceptNewHostKeys: work.options.AcceptNewHostKeys, Ask: work.Ask, Run: jid, Resumed: resumed != nil,
	})
	j.tape = j.log.Tape(jobTape)
	j.controller = newControllerNode()
	j.privacy = newPrivacy(work.options.Secrets)
	j.privacy.hidePillar(work.pillar)
	j.privacy.hideSecrets(work.passwords()...)
	j.admitting, j.stop = context.WithCancelCause(context.Background())
	return j
}

func (j *job) close() {
	_ = j.pool.Close() // only connections are left, and the job's result stands
}

func (j *job) run(ctx context.Context) *result.Report {
	j.owner.Store(j)
	j.tree.OnRead(j.noteSource)
	defer j.stop(nil)
	j.emit(j.privacy, result.Event{Kind: result.JobStarted, Job: j.describe()})
	_ = j.flush(j.tape) // a failure has stopped the job, and is reported at its end

	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	done := make(chan []string, 1)
	go func() { done <- j.work(work) }()
	for stop := j.Stop; ; {
		select {
		case <-stop:
			stop = nil
			j.interrupt(errInterrupted)
		case <-ctx.Done():
			j.interrupt(errInterrupted)
			j.left.Store(true)
			abandon()
			j.close()
			<-done
			_ = j.journal.Close(false) // the report already says that the job did not finish
			return j.report
		case faults := <-done:
			j.finish(faults)
			return j.report
		}
	}
}

// work does the job. It returns why a plan did not compile.
func (j *job) work(ctx context.Context) []string {
	if j.request.Command == CommandRun {
		return j.runPlan(ctx)
	}
	f := fanout{
		key: jobTape, jid: j.jid, privacy: j.privacy, tape: j.tape,
		function: j.function, args: j.args, pillar: j.pillar, test: j.test,
		target: j.request.Target, timeout: j.options.Timeout,
	}
	if _, err := j.fanOut(ctx, f); err != nil {
		j.interrupt(err)
	}
	return nil
}

func (j *job) finish(faults []string) {
	finished := result.Event{Kind: result.JobFinished, Errors: faults}
	if cause := j.stoppedShort(); cause != nil {
		finished.Text = cause.Error()
	}
	j.emit(j.privacy, finished)
	if err := j.journal.Close(j.report.ExitStatus() == 0); err != nil && j.Observe != nil {
		j.Observe(result.Event{Kind: result.Warned, Time: time.Now(), Text: "the journal is incomplete: " + err.Error()})
	}
}

func (j *job) stoppedShort() error {
	j.recorded.Lock()
	defer j.recorded.Unlock()
	if j.recorded.failure != nil {
		return j.recorded.failure
	}
	return context.Cause(j.admitting)
}

func (j *job) interrupt(cause error) {
	if j.admitting.Err() == nil {
		j.stop(cause)
		j.emit(j.privacy, result.Event{Kind: result.Interrupted, Text: cause.Error()})
	}
}

func (j *job) describe() *result.Job {
	r := j.request
	subject := []string{r.Target, r.Subject}
	switch {
	case r.Command == CommandRun:
		subject = []string{filepath.Base(r.Subject)}
	case r.Command == CommandApply && j.args.Positional.Len() > 0:
		subject = []string{r.Target, r.Words[0]}
	}
	return &result.Job{
		JID: j.jid, Command: r.Command, Subject: strings.TrimSpace(strings.Join(subject, " ")),
		User: j.user, Test: j.test, Batched: j.batch != nil, Resumed: j.resumed != nil,
	}
}

// emit records an event, then shows it.
func (j *job) emit(p *privacy, e result.Event) {
	if j.left.Load() || j.offline != nil {
		return
	}
	e.Time = time.Now()
	pillar, secrets := p.maskers()
	printed, _ := e.Masked(secrets.Apply)
	public, hadPillar := printed.Masked(pillar.Apply)
	var private *result.Event
	if hadPillar {
		private = &printed
	}
	_ = j.written(j.journal.Append(public, private)) // a failure stops the job
	j.report.Add(printed)
	if j.Observe != nil {
		j.Observe(public)
	}
}

// flush writes a tape's notes, so that they outlive this process.
func (j *job) flush(tape *replay.Tape) error {
	if j.left.Load() {
		return errInterrupted
	}
	return j.written(tape.Flush())
}

// commit writes a tape's notes, so that they outlive a power cut.
func (j *job) commit(tape *replay.Tape) error {
	if err := j.flush(tape); err != nil {
		return err
	}
	return j.written(j.journal.Sync())
}

// written takes the error of a write to the journal. After one failure, it
// returns that failure for good: nothing may be done that is not on record.
func (j *job) written(err error) error {
	j.recorded.Lock()
	defer j.recorded.Unlock()
	if err != nil && j.recorded.failure == nil {
		j.recorded.failure = unwritable(err)
		j.stop(j.recorded.failure)
	}
	return j.recorded.failure
}

func unwritable(err error) error {
	return fmt.Errorf("the journal cannot be written, so nothing new starts: %w (free some space, or set PLAN_STATE_DIR)", err)
}

func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), "unknown")
}

var machineName = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "unknown")
})
