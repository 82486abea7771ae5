package fanout

import (
	"context"

	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/undo"
)

// confirmOrUndo ends a host's work as the flags of undo ask. undone names the states whose changes are gone.
func (r *run) confirmOrUndo(ctx context.Context, s *session.Session, own result.Return) (_ result.Return, undone map[string]bool, _ *session.Lockout) {
	hasFailed := own.Status != result.Succeeded && s.Fate().Lost == nil
	own, undone = r.undoIfFailed(ctx, s, own)
	lockout := s.EndWatch(ctx)
	if lockout == nil {
		return own, undone, nil
	}
	if own = withLockout(own, lockout); !lockout.Reverted || s.Fate().Down {
		return own, undone, lockout
	}
	if !hasFailed { // what a host cannot put back by itself is left for --undo-on-failure
		own, _ = r.undoIfFailed(ctx, s, own)
	}
	return own, undoneStates(ctx, s), lockout
}

// undoneStates asks the host. If it cannot tell, the next try shows those changes too.
func undoneStates(ctx context.Context, s *session.Session) map[string]bool {
	undone := map[string]bool{}
	out, err := s.Script(ctx, s.Kept().Survey(s.JID))
	if err != nil {
		return undone
	}
	entries, _ := undo.ParseSurvey(out.Stdout)
	for _, e := range entries {
		wasUndone, seen := undone[e.Label.Key]
		undone[e.Label.Key] = (wasUndone || !seen) && (e.Stands == undo.Done || e.Stands == undo.Idle) && e.Cannot == ""
	}
	return undone
}

// withLockout fails a return that no fresh login has confirmed, and says why.
func withLockout(ret result.Return, lockout *session.Lockout) result.Return {
	if ret.Shape != result.OfStates {
		return result.FromValue(ret.Host, ret.Function, "ERROR: "+lockout.Reason, result.RetcodeError)
	}
	const name = "undo on lockout"
	failed := result.State{Module: "plan", ID: name, Name: name, Function: "confirmed", Verdict: result.False, Comment: lockout.Reason}
	return result.FromStates(ret.Host, ret.Function, result.AppendState(ret.States, failed))
}

// lockoutStop is the reason for which no host starts after that one.
func lockoutStop(host string) string { return "no fresh login confirmed the run on " + host }

// afterRevert ends a try that reverted while no process was at work on it, and returns the member that starts over.
func (r *run) afterRevert(m member, s *session.Session, lockout *session.Lockout, changes *carry.Set) member {
	s.Emit(result.Event{Kind: result.Warned, Text: lockout.Reason + "\nIt starts over."})
	m.try.SaveChanges(changes, false)
	m.try.Tape.Release()
	m.next, m.try.Ending = startOver, record.EndedFailed
	return m
}
