// Package session is the work on one machine: its link, the answers that are
// still fresh, actions that run at most once, reboots, and what became of it all.
// A module sees a session through a [Host].
package session

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret"
	"github.com/sshplan/sshplan/sshexec"
)

// reattachTime is how long a resumed job tries to reach a host that it had left at work.
const reattachTime = 20 * time.Second

// Terms says how a machine is worked on.
type Terms struct {
	// JID names the rollout, and Step is the path of the plan's step.
	JID, Step string
	Tape      *record.Tape
	Secrets   *secret.Scope
	// From is the host in whose state file the step stands, if it is nested.
	From *job.Node
	// Timeout is the step's own, or 0.
	Timeout time.Duration
	// Asked is when a nested step began to wait for its turn on the host.
	Asked time.Time
	// Lease asks for the host's lease. Queue waits without limit for that, and for another job's lock.
	Lease, Queue bool
	Access       Access
	// BeforeChange, if set, is called before the session first changes the host. An error keeps it from starting.
	BeforeChange func() error
	// Redo says which earlier results of the steps in this session stand.
	Redo record.Redo
	// OnAct, if set, is called before each action that no earlier process began.
	OnAct func()
	// PlanDepth counts the plans that the session's plan is inside of.
	PlanDepth int
	// InHandler is set if a failure has fired the session's plan.
	InHandler bool
	// Undo says whether the host keeps what is needed to take its changes back.
	Undo rollout.Undo
}

// Session is one host's part in one rollout, or the controller's in one plan. One goroutine uses it.
type Session struct {
	Terms
	Job  *job.Job
	Node *job.Node

	link transport.Link
	fate Fate
	lock lockCheck
	// unknowns counts the actions whose outcome is not known.
	unknowns int
	opened   time.Time

	answers   probes.Cache
	answersAt int64 // Node.Changes when the answers were got
	// kept has older answers, from before actions whose effects are known, and keptBoot the boot that they are of.
	kept     probes.Kept
	keptBoot sshexec.Boot
	// answersSafe is set while every answer that calls have been given is committed.
	answersSafe bool
	// collected lists jobs whose results are noted, and whose files may go once those are committed.
	collected []string

	// group is the one that is on the host, or nil. playbacks holds, by call, what groups have done for states that have yet to come to it.
	group     *group
	playbacks map[string][]playback
	// uncollectedParts are those of a group that the session had to leave on the host.
	uncollectedParts []record.Part
	// groupsFail is set once the host could not run a group.
	groupsFail bool

	// uncertain counts hosts that the session's steps left down, or with an unknown outcome.
	// unfinished counts those of them that are in mid-work. Parallel runners add to both.
	uncertain, unfinished atomic.Int64
	// dialled is set by a request that is no action, and so is on record only with its state's result.
	dialled atomic.Bool
	// hasKept is set once this process has had the host keep something for an undo.
	hasKept bool
	// watch is nil without --undo-on-lockout.
	watch *watch
	// python is nil until a tree's own code is called.
	python *python.Process
}

// Open begins a session, without I/O.
func Open(j *job.Job, n *job.Node, terms Terms) *Session {
	s := &Session{Terms: terms, Job: j, Node: n, opened: time.Now()}
	s.fate = Fate{Resumed: terms.Tape.Resumed(), Nested: terms.From != nil}
	s.Secrets.Hide(s.Tape.Hidden()...)
	s.Tape.KeepSecrets(s.Secrets.NewSecrets())
	if n.IsController {
		s.link = j.Local()
		return s
	}
	s.openLink()
	s.collected = s.Tape.Collectable()
	s.loadGroups()
	return s
}

// Unrecorded begins a session that is no part of the record: to match a target, or to fill the mine.
func Unrecorded(j *job.Job, n *job.Node) *Session {
	return Open(j, n, Terms{Tape: record.Unrecorded(j.JID), Secrets: j.Secrets.Child()})
}

func (s *Session) openLink() {
	use := sshexec.Use{Patience: s.patience(), OnLink: s.linkChanged, OnWarning: s.warn}
	if s.Lease {
		use.Lease = &sshexec.Lease{Owner: job.Owner(), Job: s.Job.JID}
	}
	s.link = s.Job.Pool.Open(s.Job.Endpoint(s.Node.Host), use)
	s.moveWatch()
}

func (s *Session) patience() time.Duration {
	return max(cmp.Or(s.Timeout, s.Job.Options.Timeout, project.DefaultTimeout), s.lockoutPatience())
}

// Close frees the host's lease, and removes what the session put there.
func (s *Session) Close() {
	s.dropGroup()
	if s.Job.Left() {
		return // the lease and staged files still serve what runs on
	}
	if len(s.collected) > 0 {
		_ = s.commit() // on failure the jobs' files stay on the host, for a resume to collect
	}
	s.stopPython()
	if err := s.link.Close(); err != nil && s.fate.Lost == nil && s.fate.Reached {
		s.warn("scratch files may be left: " + err.Error())
	}
}

// Commit makes the session's record safe from a power cut. If it fails, the session cannot go on.
func (s *Session) Commit() error {
	if err := s.commit(); err != nil {
		return s.Lose(&PausedError{err})
	}
	return nil
}

// commitAnswers is Commit for what is safe to repeat. It spares the wait for the disk if
// all that was seen is there already, as for each further file of one folder.
func (s *Session) commitAnswers() error {
	if s.Tape.Save(); s.answersSafe && s.Job.Record.Err() == nil {
		return nil
	}
	return s.Commit()
}

// commit lets the host drop its copy of results only once they are safe.
func (s *Session) commit() error {
	if err := s.Tape.Commit(); err != nil {
		return err
	}
	for _, id := range s.collected {
		s.link.Forget(id)
	}
	s.collected, s.answersSafe = nil, true
	return nil
}

// Emit announces an event about the session's machine.
func (s *Session) Emit(e result.Event) {
	e.JID = s.JID
	if !s.Node.IsController {
		e.Host = s.Node.ID()
	}
	s.Job.Emit(s.Secrets, e)
}

func (s *Session) warn(text string) { s.Emit(result.Event{Kind: result.Warned, Text: text}) }

func (s *Session) linkChanged(up bool, cause error) {
	if up {
		s.Emit(result.Event{Kind: result.LinkRestored})
	} else {
		s.Emit(result.Event{Kind: result.LinkLost, Text: fmt.Sprint(cause)})
	}
}

// Fate returns what has become of the link and of the actions so far.
func (s *Session) Fate() Fate { return s.fate }

// Lose ends the session's work, and returns err. What is unfinished gets no result on record, so a resume takes it up.
func (s *Session) Lose(err error) error {
	if s.fate.Lost == nil {
		s.fate.Lost = err
	}
	return err
}

// NoteUnknown says that the outcome of an action is not known.
func (s *Session) NoteUnknown(why *UnknownError) {
	s.fate.Unknown = why
	s.unknowns++
}

// Doubts is a count of what may not be tried again, for nobody knows how it stands.
type Doubts struct {
	// Actions counts the session's own whose outcome is unknown.
	Actions int
	// Uncertain counts hosts that its steps left down or with an unknown outcome, and Unfinished those in mid-work.
	Uncertain, Unfinished int
}

// Since returns what has been added to an earlier count.
func (d Doubts) Since(earlier Doubts) Doubts {
	return Doubts{d.Actions - earlier.Actions, d.Uncertain - earlier.Uncertain, d.Unfinished - earlier.Unfinished}
}

// Doubts returns the count so far.
func (s *Session) Doubts() Doubts {
	return Doubts{Actions: s.unknowns, Uncertain: int(s.uncertain.Load()), Unfinished: int(s.unfinished.Load())}
}

// AddDoubts counts what another session, or a step's hosts, left in doubt. Any goroutine may call it.
func (s *Session) AddDoubts(d Doubts) {
	s.uncertain.Add(int64(d.Actions + d.Uncertain))
	s.unfinished.Add(int64(d.Unfinished))
}

// TakeDialled reports whether a module has opened a connection since the last call.
func (s *Session) TakeDialled() bool { return s.dialled.Swap(false) }

// Pause waits. If ctx ends first, the session cannot go on.
func (s *Session) Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		s.Node.MayHaveChanged()
		return nil
	case <-ctx.Done():
		return s.Lose(context.Cause(ctx))
	}
}

// Interruptible lets the first interrupt end a wait of the plan's own. A host's run goes on to its end.
func (s *Session) Interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if !s.Node.IsController {
		return ctx, func() { cancel(nil) }
	}
	admitting := s.Job.Admitting()
	detach := context.AfterFunc(admitting, func() { cancel(context.Cause(admitting)) })
	return ctx, func() { detach(); cancel(nil) }
}
