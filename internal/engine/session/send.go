package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/engine/watchdog"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

// passingTime is how long a job that has locked a host waits for its lease.
const passingTime = 3 * time.Second

// send makes one request of the host, after any reboot that is due. It waits
// for a lease or a host where the terms say so.
func (s *Session) send(ctx context.Context, request func() error) error {
	if s.fate.Lost != nil {
		return s.fate.Lost
	}
	if err := s.AwaitReboot(ctx); err != nil {
		return err
	}
	for waited := false; ; waited = true {
		err := request()
		switch {
		case err == nil:
			s.fate.Reached = true
			return nil
		case s.Lease && s.From != nil && s.isOwnLease(err):
			// The job holds the machine under another name, perhaps for the very run that waits for this step.
			_ = s.link.Close() // nothing has run on it
			s.Lease = false
			s.openLink()
			continue
		case s.worthWaiting(err):
		case ctx.Err() != nil || IsAway(err) || isRefusal(err) || isA[*NotStartedError](err) || errors.Is(err, watchdog.ErrRefused):
			return s.Lose(err)
		default:
			return err
		}
		if !waited {
			s.Emit(result.Event{Kind: result.Waiting, Text: "the host: " + err.Error()})
		}
		if jid := s.inheritedLease(err); jid != "" {
			s.Job.Others.FreeLease(jid, s.Job.Endpoint(s.Node.Host))
		}
		if err := s.Pause(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (s *Session) isOwnLease(err error) bool {
	held, isHeld := errors.AsType[*sshexec.LeaseError](err)
	return isHeld && held.Job == s.Job.JID
}

// inheritedLease returns the job whose lease is in the way, if this one has taken over its locks.
func (s *Session) inheritedLease(err error) (jid string) {
	if held, isHeld := errors.AsType[*sshexec.LeaseError](err); isHeld && (s.Job.Locks.Inherited(held.Job) || s.Job.Request.Undoes(held.Job)) {
		return held.Job
	}
	return ""
}

// isRefusal reports whether another job keeps the session off its host, or may.
func isRefusal(err error) bool {
	return isA[*sshexec.LeaseError](err) || isA[*lock.HeldError](err) || isA[*unreadLocksError](err)
}

func (s *Session) worthWaiting(err error) bool {
	switch {
	case isA[*sshexec.UnreachableError](err):
		return s.fate.Resumed && !s.fate.Reached && time.Since(s.opened) < min(reattachTime, s.patience())
	case !isA[*sshexec.LeaseError](err) && !isA[*lock.HeldError](err):
		return false
	case s.fate.Reached && isA[*sshexec.LeaseError](err):
		return true // the run is half done, and must not give up
	case s.From != nil && time.Since(s.Asked) < s.patience():
		return true // the host that asks may be out of service until this step is done
	}
	// A job that the lock turns away has the lease for a moment.
	isPassing := s.Job.Locks.Holds(s.Node.ID()) && time.Since(s.opened) < passingTime
	isInherited := s.inheritedLease(err) != "" && time.Since(s.opened) < s.patience()
	return (s.Queue || s.isOwnLease(err) || isPassing || isInherited) && !s.Job.Stopping()
}

// Touch makes sure that the host is there, and takes its lease.
func (s *Session) Touch(ctx context.Context) error {
	if s.fate.Reached || s.Node.IsController {
		return s.fate.Lost
	}
	err := s.send(ctx, func() error {
		_, err := s.run(ctx, sshexec.Command{Script: ":"})
		return err
	})
	if IsAway(err) && s.Tape.HasUncollected() {
		// As merely unreachable, allow_fail would cover the host, and the job could succeed without that result.
		s.NoteUnknown(s.stillAway(fmt.Errorf("the command may still be running; %w", err)))
	}
	if err != nil {
		return s.Lose(err)
	}
	return nil
}

// IsAway reports whether err says that the host does not answer.
func IsAway(err error) bool {
	if unknown, is := errors.AsType[*sshexec.UnknownOutcomeError](err); is {
		return unknown.StillAway
	}
	return isA[*sshexec.UnreachableError](err)
}

func isA[E error](err error) bool {
	_, is := errors.AsType[E](err)
	return is
}
