// Package job holds what all parts of one command share: its record, its events,
// what it knows of each host, and whether new work may still start.
package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"os/user"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret"
	"github.com/sshplan/sshplan/sshexec"
)

// ErrInterrupted is why a job stops when the operator asks for that.
var ErrInterrupted = errors.New("the job was interrupted")

// Events is the file of a job's events.
type Events interface {
	Append(public result.Event, printed *result.Event) error
	Sync() error
}

// Resume is what the operator has decided for a job that goes on.
type Resume struct {
	RerunUnknown, RerunStep, KeepSucceeded bool
	// Approve is for the pause that the job is at, and AwaitsApproval says that its last process ended at one.
	Approve, AwaitsApproval bool
	// NoGate is set if it is told to take the job's gate away.
	NoGate bool
	// Skip holds the hosts that it is newly told to go on without.
	Skip []string
}

// Setup is what a job is given.
type Setup struct {
	*project.Project
	JID    string
	Record *record.Job
	// Events is nil for a job that announces nothing.
	Events Events
	// Report has the events of earlier processes, if there were any.
	Report *result.Report
	// MaskedReport reads those events as they are without pillar. A job that is Resumed must have it.
	MaskedReport func() *result.Report
	Pool         transport.Pool
	// Local opens a link to the controller's own shell.
	Local func() transport.Link
	// Resumed is set if an earlier process worked on the job.
	Resumed bool
	Resume  Resume
	// Observe, if set, is told each event.
	Observe func(result.Event)
	// WatchOutput asks for the output of running commands, as events.
	WatchOutput bool
	// ShowNewFiles asks a test run for the contents of the files that it would create.
	ShowNewFiles bool
	Seed         uint64
	// Confirm, if set, asks the operator whether a paused job may go on.
	Confirm func(question string) bool
	// ConfirmFaults, if set, shows the operator the faults of the files, and asks whether the job may start all the same.
	ConfirmFaults func(faults []string) bool
	// Notice, if set, is told each event that is stored.
	Notice func(result.Event)
	// OnKeep, if set, is called before the first rollout that is undoable.
	OnKeep func(*Job)
	// Others tells of the other jobs in the state folder. It may be nil.
	Others Others
}

// Others is the other jobs in a job's state folder.
type Others interface {
	// Abandoned reports whether a job is here, and neither runs nor waits for anybody. Its locks may then be taken over.
	Abandoned(jid string) bool
	Report(jid string) (*result.Report, error)
	// FreeLease frees an abandoned job's lease on a host, unless a command of it still runs there.
	FreeLease(jid string, host sshexec.Endpoint)
}

// Job is one command at work. It is safe for concurrent use.
type Job struct {
	Setup
	// User is the operator's login name.
	User string
	// Secrets hides the command line's pillar, the passwords of all logins, and what the inventory decrypted.
	Secrets    *secret.Scope
	Controller *Node
	// NeedsDecision is set if a resume would be refused without RerunStep or KeepSucceeded.
	NeedsDecision atomic.Bool
	// Began is when this process took the job up, and Described what its first event says.
	Began     time.Time
	Described result.Job
	// Deadline is the end of the command line's window, or zero.
	Deadline time.Time
	// Skipped holds the hosts that the operator has told it to go on without. It does not change once work has begun.
	Skipped map[string]bool
	Fleet   rollout.Fleet
	Locks   Locks

	admitting  context.Context
	stop       context.CancelCauseFunc
	left       atomic.Bool
	keeps      atomic.Bool
	nodes      sync.Map // by host ID
	holds      holds
	warnings   heldWarnings
	pins       sync.Map // by job ID
	newSecrets func() []secret.Text
}

// New returns a job that has done nothing yet.
func New(s Setup) *Job {
	j := &Job{Setup: s, User: userName(), Secrets: secret.NewScope(s.Options.Secrets), Controller: newController(), Began: time.Now()}
	j.holds.byID = s.Record.Holds()
	j.Locks.open(j)
	j.admitting, j.stop = context.WithCancelCause(context.Background())
	j.Record.OnFailure(j.stop)
	j.Secrets.HideSecrets(s.Passwords()...) // these are no part of the record, so they call for no key
	j.Secrets.OnSecret(j.Record.Seal)
	j.Secrets.Hide(s.Record.Secrets()...)
	j.newSecrets = j.Secrets.NewSecrets()
	j.Secrets.HidePillar(s.Command.Pillar)
	j.Secrets.HideDecrypted(s.Decrypted()...)
	if s.Request.Command == project.CommandExec {
		j.HideFunctionArguments(j.Secrets, s.Command.Function, s.Command.Args) // before the request is stored
	}
	return j
}

// SaveRequest makes a process's first entries: its request, and the secrets that it begins with.
func (j *Job) SaveRequest(request project.Request) {
	j.Record.SaveRequest(request)
	j.Record.SaveSecrets(j.newSecrets())
	if j.HasVaultPassword() && len(j.Decrypted()) > 0 {
		j.Record.SaveUsedVault()
	}
}

// Unrecorded returns a job that keeps and announces nothing, for commands that change nothing.
func Unrecorded(p *project.Project, jid string, pool transport.Pool, local func() transport.Link) *Job {
	return New(Setup{Project: p, JID: jid, Record: record.New(jid, nil), Report: &result.Report{}, Pool: pool, Local: local})
}

// Offline returns an Unrecorded job that reaches no machine, not even the controller.
func Offline(p *project.Project, pool *transport.Offline) *Job {
	return Unrecorded(p, "", pool, func() transport.Link { return pool.Open(sshexec.Endpoint{}, sshexec.Use{}) })
}

// BeforeKeeping must be called before a rollout whose hosts keep what an undo needs.
func (j *Job) BeforeKeeping() {
	if j.OnKeep != nil && !j.keeps.Swap(true) {
		j.OnKeep(j)
	}
}

// Close drops the connections.
func (j *Job) Close() {
	j.stop(nil)
	_ = j.Pool.Close() // the job's result stands
}

// Admitting ends when no new host or step may start. Its cause says why.
func (j *Job) Admitting() context.Context { return j.admitting }

// Stopping reports whether no new host or step may start.
func (j *Job) Stopping() bool { return j.admitting.Err() != nil }

// Stop lets no new host or step start. Running ones finish.
func (j *Job) Stop(cause error) {
	if !j.Stopping() {
		j.stop(cause)
		j.Emit(j.Secrets, result.Event{Kind: result.Interrupted, Text: cause.Error(), Code: PauseCode(cause)})
	}
}

// Stopped returns why the job has stopped short, or nil.
func (j *Job) Stopped() error { return cmp.Or(j.Record.Err(), context.Cause(j.admitting)) }

// Leave says that the operator does not wait for running work. What fails from
// now on has not really failed, so it is neither recorded nor announced.
func (j *Job) Leave() {
	j.Stop(ErrInterrupted)
	j.left.Store(true)
	j.Record.Fail(ErrInterrupted)
}

// Left reports whether Leave was called.
func (j *Job) Left() bool { return j.left.Load() }

// Random returns a source that depends only on the job's seed and on a name, not on which host asks first.
func (j *Job) Random(name string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(binary.BigEndian.AppendUint64([]byte(name), j.Seed))))
}

// Owner names the operator in leases, locks and approvals.
func Owner() string { return userName() + "@" + machineName() }

var userName = sync.OnceValue(func() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), "unknown")
})

var machineName = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "unknown")
})
