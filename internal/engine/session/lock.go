package session

import (
	"cmp"
	"context"
	"errors"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/sshexec"
)

// Access says what another job's lock means to a session.
type Access int

// The kinds of access.
const (
	// Looks does not ask for locks.
	Looks Access = iota
	// Changes is refused: with a lease at its first request, and else before its first change.
	Changes
	// Passes goes on, with a warning.
	Passes
)

// NotStartedError says that a host may not be changed, for a cause that lies with its whole rollout.
type NotStartedError struct{ Cause error }

func (e *NotStartedError) Error() string { return e.Cause.Error() }

// lockCheck is what a session knows of its host's locks. The question travels with its first request.
type lockCheck struct {
	answered bool
	refusal  error
	cleared  bool
	// changeIsNext is set once the session is about to change the host.
	changeIsNext bool
}

// run is link.Run, with the question for locks if that is still open.
func (s *Session) run(ctx context.Context, commands ...sshexec.Command) ([]sshexec.Output, error) {
	if s.Access == Looks || s.lock.answered {
		return s.link.Run(ctx, commands...)
	}
	r := s.Job.Locks.Check(s.Node.ID())
	outputs, err := s.link.Run(ctx, append([]sshexec.Command{r.Command()}, commands...)...)
	if err != nil {
		return nil, err
	}
	if err := s.judgeLocks(ctx, r, outputs[0]); err != nil {
		return nil, err
	}
	if s.Lease && s.lock.refusal != nil {
		return nil, s.refuse()
	}
	return outputs[1:], nil
}

// judgeLocks notes what an answer means. Its error is one of the link.
func (s *Session) judgeLocks(ctx context.Context, r lock.Request, out sshexec.Output) error {
	// A job that only looks, or passes, leaves an abandoned lock where it is: it tells others that the host may be in mid-work.
	var takeOver job.Runner
	if s.Access == Changes && (s.Lease || s.lock.changeIsNext) {
		takeOver = s.link
	}
	_, err := s.Job.Locks.Judge(ctx, takeOver, s.Node.ID(), r, out)
	held, isHeld := errors.AsType[*lock.HeldError](err)
	switch {
	case ctx.Err() != nil || IsAway(err) || isA[*sshexec.LeaseError](err):
		return cmp.Or(err, context.Cause(ctx))
	case isA[*lock.LostError](err) && s.From != nil:
		return nil // the host that asks must be able to finish; the next question is only whether another job has this one
	case isA[*lock.LostError](err), isA[*lock.StaleError](err):
		err = &NotStartedError{err}
	case isHeld && s.Access == Passes:
		s.warn("the host is locked " + held.Lock.String() + "; going on all the same")
		err = nil
	case err != nil && s.Access == Passes:
		s.warn(err.Error())
		err = nil
	case err != nil && !isHeld:
		err = &unreadLocksError{err}
	}
	s.lock = lockCheck{answered: true, refusal: err}
	return nil
}

// unreadLocksError says that a host could not tell whether it is locked.
type unreadLocksError struct{ error }

// refuse returns the refusal, and has the next request ask again.
func (s *Session) refuse() error {
	refusal := s.lock.refusal
	s.lock = lockCheck{}
	if s.Lease && !s.fate.Reached {
		// The lock's holder must not find the lease taken.
		_ = s.link.Close() // nothing has run on it
		s.openLink()
	}
	return refusal
}

// mayChange returns nil if no lock keeps the session from changing its host.
func (s *Session) mayChange(ctx context.Context) error {
	if s.Access == Looks || s.lock.cleared {
		return nil
	}
	if s.BeforeChange != nil {
		if err := s.BeforeChange(); err != nil {
			return s.Lose(&NotStartedError{err})
		}
	}
	if s.asksAfterwards() {
		return nil
	}
	if s.lock.refusal != nil {
		s.lock = lockCheck{} // the lock may be one to take over, or gone by now
	}
	err := s.send(ctx, func() error {
		for !s.lock.answered {
			s.lock.changeIsNext = true
			if _, err := s.run(ctx); err != nil {
				return err
			}
		}
		if s.lock.refusal != nil {
			return s.refuse()
		}
		return nil
	})
	s.lock.cleared = err == nil
	return err
}

// ConfirmLock makes sure, as the work on a host ends, that the job still has its lock there.
func (s *Session) ConfirmLock(ctx context.Context) {
	if s.fate.Acted && s.fate.Lost == nil && s.Node.DueReboot() == nil && s.From == nil {
		s.Job.Locks.Confirm(ctx, s.link, s.Node)
	}
}

// asksAfterwards reports whether the answer could only be a warning, so that the question can travel behind a command.
func (s *Session) asksAfterwards() bool {
	return s.Access == Passes && !s.lock.answered && !s.Job.Resumed && s.Job.Locks.Check(s.Node.ID()).Op == lock.Read
}

// runJob is link.RunJob, with the question for locks if that may come afterwards.
func (s *Session) runJob(ctx context.Context, work sshexec.Job) (sshexec.JobResult, error) {
	if !s.asksAfterwards() {
		return s.link.RunJob(ctx, work)
	}
	r, own := s.Job.Locks.Check(s.Node.ID()), len(work.Then)
	work.Then = append(work.Then[:own:own], r.Command())
	done, err := s.link.RunJob(ctx, work)
	if err == nil && len(done.Then) > own {
		_ = s.judgeLocks(ctx, r, done.Then[own]) // the command's result stands
		done.Then = done.Then[:own]
	}
	return done, err
}
