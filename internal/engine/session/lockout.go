package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/watchdog"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

// revertTime is how long a host may take, once its time is up, to put things back and let a login in again.
const revertTime = 15 * time.Second

var errLockedOut = errors.New("The host was not rebooted, as no fresh login confirmed its changes")

// Lockout says that no fresh login confirmed a run.
type Lockout struct {
	// Reason is whole sentences.
	Reason string
	// Reverted is set if the host is known to have put its changes back, and Earlier if this process came only after that.
	Reverted, Earlier bool
}

// watch is a session's part in --undo-on-lockout.
type watch struct {
	watchdog.Watchdog
	// life is the session's context, which outlasts that of a call.
	life  context.Context
	stage record.Watch
	// link is the session's, while its host has a watchdog.
	link       *watchedLink
	endsAtBoot bool
	// refusal is why the first of the latest fresh logins failed.
	refusal error
	lockout *Lockout
}

func (s *Session) lockoutLimit() time.Duration {
	if s.Node.IsController {
		return 0
	}
	return s.Undo.Lockout()
}

// lockoutPatience is the least wait for a host that may be about to revert. The lease keeps other jobs off it for as long.
func (s *Session) lockoutPatience() time.Duration {
	if s.lockoutLimit() == 0 {
		return 0
	}
	return s.lockoutLimit() + revertTime
}

// BeginWatch has the host put the session's changes back by itself, unless a fresh login confirms them.
// In a resumed try it first asks what has become of the earlier process's watchdog. EndWatch must follow.
func (s *Session) BeginWatch(ctx context.Context) {
	if s.lockoutLimit() == 0 {
		return
	}
	s.watch = &watch{Watchdog: watchdog.Watchdog{Store: s.Kept(), Run: s.JID, ID: s.Tape.WatchID(), Limit: s.lockoutLimit()}, life: ctx, stage: s.Tape.Watch()}
	if s.watch.stage == record.NotWatched {
		return
	}
	err := s.resumeWatch(ctx)
	if err == nil {
		return
	}
	if IsAway(err) && s.Tape.HasUncollected() {
		s.NoteUnknown(s.stillAway(fmt.Errorf("the command may still be running; %w", err)))
	} else if !IsAway(err) && ctx.Err() == nil {
		err = &NotResumedError{fmt.Errorf("it cannot tell whether it has put its changes back: %w", err)}
	}
	_ = s.Lose(err)
}

func (s *Session) resumeWatch(ctx context.Context) error {
	w := s.watch
	if err := s.AwaitReboot(ctx); s.fate.Lost != nil {
		return err
	}
	status, err := s.logInAnew(ctx, watchdog.Renew)
	switch {
	case err != nil:
		return err
	case status.State == watchdog.Reverted || w.stage == record.WatchReverted:
		status.State = watchdog.Reverted
		w.lockout = &Lockout{Reverted: true, Earlier: true, Reason: w.revertedReason("No fresh login confirmed the run", status)}
		s.startWatching(status)
	case status.State == watchdog.Armed:
		s.noteWatch(record.WatchArmed)
		s.startWatching(status)
	case status.State == watchdog.None && w.stage == record.WatchArmed:
		return errors.New("the watchdog's files are gone, or belong to another login")
	case status.State == watchdog.Confirmed:
		s.noteWatch(record.WatchConfirmed)
	}
	if s.Tape.HasUncollected() && w.link == nil { // a job that never arrived is started as it is attached
		return s.armWatchdog(ctx)
	}
	return nil
}

func (s *Session) noteWatch(stage record.Watch) {
	if s.watch.stage != stage {
		s.watch.stage = stage
		s.Tape.NoteWatch(stage)
	}
}

func (s *Session) startWatching(status watchdog.Status) {
	w := s.watch
	w.link = newWatchedLink(w.life, s.link, w.Watchdog, status)
	s.link = w.link
}

// moveWatch puts a link that was opened anew under the watch of the one before.
func (s *Session) moveWatch() {
	if w := s.watch; w != nil && w.link != nil {
		earlier := w.link
		earlier.stopRenewing()
		s.startWatching(watchdog.Status{Folder: earlier.folder})
		w.link.reverted = earlier.reverted
	}
}

func (s *Session) stopWatching() {
	if w := s.watch; w != nil && w.link != nil {
		w.link.stopRenewing()
		s.link, w.link = w.link.Link, nil
	}
}

// armWatchdog comes before each change. If it fails, the change must not be made.
func (s *Session) armWatchdog(ctx context.Context) error {
	w := s.watch
	if w == nil {
		return nil
	}
	if w.link == nil {
		if err := s.sendWatchdog(ctx); err != nil {
			return err
		}
	}
	if w.link.reverted {
		return s.Lose(watchdog.ErrRefused)
	}
	return nil
}

func (s *Session) sendWatchdog(ctx context.Context) error {
	s.noteWatch(record.WatchSent)
	if err := s.Commit(); err != nil {
		return err
	}
	var outputs []sshexec.Output
	err := s.send(ctx, func() (err error) {
		outputs, err = s.link.Run(ctx, s.watch.Arm())
		return err
	})
	if err != nil {
		return err
	}
	status, err := watchdog.Parse(outputs[0])
	if err == nil && status.State == watchdog.None {
		err = errors.New("its files are gone")
	}
	if err != nil {
		return fmt.Errorf("Nothing was changed, as the host cannot run the watchdog of --undo-on-lockout: %w", err)
	}
	s.startWatching(status)
	s.watch.link.reverted, s.watch.endsAtBoot = status.State != watchdog.Armed, status.EndsAtBoot
	s.noteWatch(record.WatchArmed)
	return s.Commit()
}

// logInAnew asks the watchdog over fresh logins, until it has an answer that stands or would have reverted.
// The pauses grow, as hosts ban an address for many failed logins.
func (s *Session) logInAnew(ctx context.Context, op watchdog.Op) (status watchdog.Status, err error) {
	w, began, pause := s.watch, time.Now(), time.Second
	timeUp := began.Add(w.Limit + 2*time.Second)
	for attempt := 1; ; attempt++ {
		var out sshexec.Output
		if out, err = s.link.RunFresh(ctx, w.Command(op)); err == nil {
			status, err = watchdog.Parse(out)
		}
		giveUp, next := timeUp.Add(revertTime), pause
		switch {
		case ctx.Err() != nil:
			return status, context.Cause(ctx)
		case err != nil:
			pause = min(2*pause, 8*time.Second)
		case status.State == watchdog.Reverting:
			err, giveUp, next = errors.New("it is still putting its changes back"), timeUp.Add(s.patience()), time.Second
		case status.State == watchdog.Armed && op == watchdog.Confirm:
			err = errors.New("a command of the run has not ended")
		default:
			return status, nil
		}
		if time.Now().After(giveUp) {
			return status, err
		}
		if attempt == 1 {
			s.Emit(result.Event{Kind: result.Waiting, Text: "a fresh login: " + err.Error()})
		}
		if w.refusal = cmp.Or(w.refusal, awayOnly(err)); time.Now().Before(timeUp) {
			next = min(next, time.Until(timeUp))
		}
		if err := s.Pause(ctx, next); err != nil {
			return status, err
		}
	}
}

func awayOnly(err error) error {
	if IsAway(err) {
		return err
	}
	return nil
}

// proveLogin sets the watch's lockout, unless a fresh login finds that the host has not reverted.
func (s *Session) proveLogin(ctx context.Context, op watchdog.Op) {
	w := s.watch
	defer w.link.pauseRenewals()()
	w.refusal = nil
	status, err := s.logInAnew(ctx, op)
	if IsAway(err) {
		// The run's own connection may have outlived the change, and else this waits out an outage.
		if outputs, lost := w.link.Link.Run(ctx, w.Command(watchdog.Ask)); lost == nil {
			status, _ = watchdog.Parse(outputs[0]) // without an answer, it is not known to have reverted
			if out, refused := s.link.RunFresh(ctx, w.Command(op)); refused == nil {
				status, err = watchdog.Parse(out)
			}
		}
	}
	cause := "No fresh login confirmed the run"
	if w.refusal != nil {
		cause = fmt.Sprintf("A fresh login failed (%v), and none confirmed the run", w.refusal)
	}
	switch {
	case ctx.Err() != nil:
		_ = s.Lose(context.Cause(ctx))
	case status.State == watchdog.Reverted:
		w.lockout = &Lockout{Reverted: true, Reason: w.revertedReason(cause, status)}
		if err != nil {
			w.lockout.Reason += fmt.Sprintf("\nA fresh login still fails: %v", err)
			s.fate.Down = true
		}
	case err == nil && status.State == watchdog.None:
		w.lockout = s.unconfirmed(errors.New("the watchdog's files are gone"))
	case err != nil || status.State == watchdog.Reverting || (status.State == watchdog.Armed && op == watchdog.Confirm):
		w.lockout = s.unconfirmed(cmp.Or(err, w.refusal))
	}
}

func (w *watch) revertedReason(cause string, status watchdog.Status) string {
	reason := fmt.Sprintf("%s within %v, so the host has put back what it can by itself.", cause, w.Limit)
	return strings.Join(append([]string{reason}, status.Report...), "\n")
}

func (s *Session) unconfirmed(cause error) *Lockout {
	return &Lockout{Reason: fmt.Sprintf("No fresh login has confirmed the run: %v\nThe host is set to put its changes back once it has been idle for %v. "+
		"Whether it has is not known; 'plan resume %s' asks it.", cause, s.watch.Limit, s.Job.JID)}
}

// beforeReboot makes sure that the host lets a fresh login in, and stops the timer for the reboot.
func (s *Session) beforeReboot(ctx context.Context, due *record.DueReboot) error {
	w := s.watch
	if err := s.armWatchdog(ctx); err != nil || w == nil {
		return err
	}
	if s.proveLogin(ctx, watchdog.Renew); w.lockout != nil || s.fate.Lost != nil {
		return s.Lose(errLockedOut)
	}
	if w.endsAtBoot {
		s.warn("nothing starts the watchdog of --undo-on-lockout at this host's boot, so a lock-out that the reboot brings is not undone")
	}
	return s.send(ctx, func() error {
		outputs, err := s.link.Run(ctx, w.Reprieve(time.Until(due.At)+due.Timeout))
		if err == nil {
			_, err = watchdog.Parse(outputs[0])
		}
		return err
	})
}

// rebootFailed starts the timer again.
func (s *Session) rebootFailed(ctx context.Context) {
	if s.watch != nil && s.fate.Lost == nil {
		_, _ = s.link.Run(ctx, s.watch.Reprieve(0)) // at worst a revert comes late
	}
}

// EndWatch confirms the session's changes with a fresh login. It returns nil if that worked, or was not needed.
func (s *Session) EndWatch(ctx context.Context) *Lockout {
	w := s.watch
	if w == nil {
		return nil
	}
	if w.link != nil && w.lockout == nil {
		s.confirmRun(ctx)
	}
	s.stopWatching()
	s.watch = nil
	if w.lockout != nil {
		s.settleLockout(w)
	}
	if (w.stage == record.WatchConfirmed || w.stage == record.WatchReverted) && s.fate.Lost == nil && s.commit() == nil {
		if _, err := s.link.Run(ctx, w.Command(watchdog.Remove)); err != nil {
			s.warn("the watchdog's files may be left: " + err.Error())
		}
	}
	return w.lockout
}

func (s *Session) confirmRun(ctx context.Context) {
	w := s.watch
	// The boot may be what shuts the door. One that is only scheduled may be hours away.
	if due := s.Node.DueReboot(); due != nil && !due.Scheduled && s.fate.Lost == nil {
		if err := s.AwaitReboot(ctx); err != nil {
			_ = s.Lose(err)
		}
	}
	switch {
	case ctx.Err() != nil:
		_ = s.Lose(context.Cause(ctx))
	case IsAway(s.fate.Lost):
		w.lockout = s.unconfirmed(errors.New("the host is out of reach"))
	default:
		if s.proveLogin(ctx, watchdog.Confirm); w.lockout == nil && ctx.Err() == nil {
			s.noteWatch(record.WatchConfirmed)
		}
	}
}

// settleLockout makes the fate that of a host which has failed, or which a resume must ask first.
func (s *Session) settleLockout(w *watch) {
	lost := s.fate.Lost
	isReplaced := w.lockout.Reverted && (isA[*record.DepartureError](lost) || isA[*NotResumedError](lost))
	if errors.Is(lost, watchdog.ErrRefused) || errors.Is(lost, errLockedOut) || isReplaced {
		s.fate.Lost = nil
	}
	if s.fate.Unconfirmed = !w.lockout.Reverted; w.lockout.Reverted && s.fate.Lost == nil {
		w.stage = record.WatchReverted
		s.Tape.NoteWatch(w.stage)
	}
}
