package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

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
		case ctx.Err() != nil || IsAway(err) || isA[*sshexec.LeaseError](err):
			return s.Lose(err)
		default:
			return err
		}
		if !waited {
			s.Emit(result.Event{Kind: result.Waiting, Text: "the host: " + err.Error()})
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

func (s *Session) worthWaiting(err error) bool {
	switch {
	case isA[*sshexec.UnreachableError](err):
		return s.fate.Resumed && !s.fate.Reached && time.Since(s.opened) < min(reattachTime, s.patience())
	case !isA[*sshexec.LeaseError](err):
		return false
	case s.fate.Reached:
		return true // the run is half done, and must not give up
	case s.From != nil && time.Since(s.Asked) < s.patience():
		return true // the host that asks may be out of service until this step is done
	}
	return (s.Queue || s.isOwnLease(err)) && !s.Job.Stopping()
}

// Touch makes sure that the host is there, and takes its lease.
func (s *Session) Touch(ctx context.Context) error {
	if s.fate.Reached || s.Node.IsController {
		return s.fate.Lost
	}
	err := s.send(ctx, func() error {
		_, err := s.link.Run(ctx, sshexec.Command{Script: ":"})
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
