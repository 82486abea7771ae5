package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

const (
	defaultRebootTimeout = 10 * time.Minute
	// rebootingCommand names the action of a user's command that reboots.
	rebootingCommand = "reboot"
)

func (h *Live) Reboot(ctx context.Context, reboot modules.Reboot) (modules.Output, error) {
	s := h.session
	h.session.Node.MayHaveChanged()
	if err := h.permit(false); err != nil {
		return modules.Output{}, err
	}
	if s.From != nil && s.From != s.Node {
		return modules.Output{}, fmt.Errorf("a step in the state file of %s may not reboot another host, as that would get round the batch size", s.From.ID())
	}
	if err := h.keepFor(ctx, modules.Action{Keeps: []undo.Thing{undo.Cannot("the reboot")}}); err != nil {
		return modules.Output{}, err
	}
	saved, err := h.scope.Reboot()
	if err != nil {
		return modules.Output{}, s.Lose(err)
	}
	if err := s.recordBoot(ctx, saved); err != nil {
		return modules.Output{}, err
	}
	if saved.Output == nil {
		if err := s.beforeReboot(ctx, s.dueReboot(saved, reboot)); err != nil {
			return modules.Output{}, err
		}
	}
	out, err := h.askForReboot(ctx, saved, reboot)
	if err != nil || out.Err() != nil {
		s.rebootFailed(ctx)
		return out, err
	}
	s.fate.Acted, s.fate.Altered = true, true
	if saved.Output != nil && s.Node.HasBootedSince(saved.From) {
		return out, nil // it is played back, and this process has already seen the new boot
	}
	s.Job.SetDueReboot(s.Node, s.dueReboot(saved, reboot))
	if reboot.NoWait {
		s.Job.Record.Sync() // the call's success may be announced next, and later work must still wait
		return out, nil
	}
	return out, s.AwaitReboot(ctx)
}

func (s *Session) dueReboot(saved *record.Reboot, reboot modules.Reboot) *record.DueReboot {
	return &record.DueReboot{
		From: saved.From, At: time.Now().Add(reboot.Delay), Scheduled: reboot.Delay > 0,
		Timeout: cmp.Or(reboot.Timeout, s.Timeout, defaultRebootTimeout),
	}
}

// recordBoot commits the boot that is to end, unless an earlier process has.
func (s *Session) recordBoot(ctx context.Context, saved *record.Reboot) error {
	if saved.From != "" {
		return nil
	}
	from, err := s.Boot(ctx)
	if err == nil {
		err = s.beforeNewAction(ctx, false)
	}
	if err != nil {
		return err
	}
	saved.NoteFrom(from)
	return s.Commit()
}

// Boot asks the host for its boot.
func (s *Session) Boot(ctx context.Context) (boot sshexec.Boot, err error) {
	err = s.send(ctx, func() (err error) {
		boot, err = s.link.Boot(ctx)
		return err
	})
	return boot, err
}

func (h *Live) askForReboot(ctx context.Context, saved *record.Reboot, reboot modules.Reboot) (out modules.Output, err error) {
	s := h.session
	switch {
	case saved.Output != nil:
		if reboot.Command {
			saved.SkipCommand(rebootingCommand)
		}
		return *saved.Output, nil
	case reboot.Command:
		out, err = h.runRebootingCommand(ctx, saved, reboot)
	default:
		out, err = s.sendReboot(ctx, saved, reboot)
	}
	if err != nil {
		return out, err
	}
	// The next request may remove the command's files. If the journal fails, the host must still be waited for.
	saved.NoteOutput(out)
	s.Tape.Save()
	s.Job.Record.Sync()
	return out, nil
}

// sendReboot succeeds only once the command is known to have started. Until then
// nothing says so on the tape, so a resume sends it again, for the same boot.
func (s *Session) sendReboot(ctx context.Context, saved *record.Reboot, reboot modules.Reboot) (modules.Output, error) {
	var sent sshexec.Output
	err := s.send(ctx, func() (err error) {
		sent, err = s.link.Reboot(ctx, sshexec.Reboot{ID: saved.ID, Script: reboot.Script, From: saved.From})
		return err
	})
	if err == nil && sent.Unconfirmed {
		err = s.awaitDue(ctx, s.dueReboot(saved, reboot))
	}
	return moduleOutput(sent), err
}

// runRebootingCommand takes the ways in which a reboot ends a command for success so far.
func (h *Live) runRebootingCommand(ctx context.Context, saved *record.Reboot, reboot modules.Reboot) (modules.Output, error) {
	const killedBySignal = 128
	s, action := h.session, modules.Action{Name: rebootingCommand, Script: reboot.Script, Stdin: reboot.Stdin}
	command, err := h.scope.Action(action.Name, false)
	if err != nil {
		return modules.Output{}, s.Lose(err)
	}
	out, err := h.goOnWith(ctx, command, action)
	if isA[*UnknownError](err) && IsAway(s.fate.Lost) {
		// Being away is what was expected, but the command may as well not have arrived. Ask again once the host answers.
		s.fate.Lost = nil
		if err := s.awaitDue(ctx, s.dueReboot(saved, reboot)); s.fate.Lost != nil {
			return modules.Output{}, err
		}
		s.fate.Down = false
		out, err = h.goOnWith(ctx, command, action)
	}
	if isA[*UnknownError](err) && s.fate.Lost == nil {
		return modules.Output{}, nil
	}
	if out.Status > killedBySignal && out.Status < 2*killedBySignal-1 {
		out.Status = 0
	}
	return out, err
}

// AwaitReboot waits for the reboot that is due, if one is.
func (s *Session) AwaitReboot(ctx context.Context) error {
	due := s.Node.DueReboot()
	if due == nil {
		return nil
	}
	return s.awaitDue(ctx, due)
}

func (s *Session) awaitDue(ctx context.Context, due *record.DueReboot) error {
	// An unconfirmed reboot has been waited for, and announced, once already.
	if !s.Node.HasBootedSince(due.From) || s.link.LastBoot() == due.From {
		s.Emit(result.Event{Kind: result.Rebooting})
	}
	err := s.AwaitBoot(ctx, sshexec.BootWait{From: due.From, Timeout: max(time.Until(due.At), 0) + due.Timeout, Scheduled: due.Scheduled})
	switch {
	case ctx.Err() != nil:
		return s.Lose(context.Cause(ctx))
	case err == nil:
		return nil
	}
	s.Job.SetDueReboot(s.Node, nil)
	if errors.Is(err, sshexec.ErrRebootCancelled) {
		return err
	}
	s.fate.Down = true
	if IsAway(err) {
		return s.Lose(err)
	}
	return err
}

// AwaitBoot waits for a new boot, and announces it once.
func (s *Session) AwaitBoot(ctx context.Context, wait sshexec.BootWait) error {
	boot, err := s.link.AwaitBoot(ctx, wait)
	s.Node.MayHaveChanged()
	if err != nil {
		return err
	}
	s.fate.Reached = true
	if due := s.Node.DueReboot(); due != nil && due.From != boot {
		s.Job.SetDueReboot(s.Node, nil)
	}
	if s.Node.SawBoot(boot) {
		s.Emit(result.Event{Kind: result.Booted})
	}
	return nil
}
