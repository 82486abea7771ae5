package session

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

const unknownPrefix = "Outcome unknown: "

// UnknownError says that an action may or may not have been done.
type UnknownError struct{ Why string }

// UnknownFrom undoes [UnknownError.Error], for a message from the record.
func UnknownFrom(message string) *UnknownError {
	return &UnknownError{strings.TrimPrefix(message, unknownPrefix)}
}

func (e *UnknownError) Error() string { return unknownPrefix + e.Why }

// PausedError stops the run of a host that answers: the journal is full, or the target of its nested step is away.
type PausedError struct{ Cause error }

func (e *PausedError) Error() string { return e.Cause.Error() }

// NotResumedError says that a run which was left at work cannot be taken up, as when its pillar no longer renders.
type NotResumedError struct{ Cause error }

func (e *NotResumedError) Error() string { return e.Cause.Error() }

// Fate is what became of a session's link and actions, whatever its function made of that.
type Fate struct {
	// Resumed is set if an earlier process had begun the work, and Nested if a host's state file asks for it.
	Resumed, Nested bool
	// Reached is set once the host has answered, and Acted once an action may have run.
	Reached, Acted bool
	// Altered is set once it has come to an action that is not harmless.
	Altered bool
	// Down is set if the host was sent to reboot, and has not come back.
	Down bool
	// Unconfirmed is set if the host may yet put its changes back, or have done so, for want of a fresh login.
	Unconfirmed bool
	// Lost is why the session could not go on.
	Lost error
	// Unknown is why the outcome of an action is not known.
	Unknown *UnknownError
}

// Verdict is what a Fate means for the host's return, for its rollout and for a resume.
type Verdict struct {
	// Status replaces the function's own, unless it is "". Cause then says why.
	Status result.Status
	Cause  string
	// Ending is what goes on record. Without one, a resume takes the host up where it stopped.
	Ending record.Ending
	// KeepsSlot is set if the host may be down or at work, and so still counts toward the batch.
	KeepsSlot bool
}

// Verdict judges a session whose function succeeded or not.
func (f Fate) Verdict(succeeded bool) Verdict {
	switch {
	case f.Lost != nil:
		v := f.lostVerdict()
		if f.Unknown != nil {
			v.Status, v.Cause = result.Unknown, f.Unknown.Why
		}
		return v
	case f.Unconfirmed && f.Unknown != nil:
		return Verdict{Status: result.Unknown, Cause: f.Unknown.Why, KeepsSlot: true}
	case f.Unconfirmed:
		return Verdict{KeepsSlot: true}
	case f.Unknown != nil:
		return Verdict{Status: result.Unknown, Cause: f.Unknown.Why, Ending: record.EndedUnknown, KeepsSlot: f.Down}
	case succeeded:
		return Verdict{Ending: record.EndedSucceeded, KeepsSlot: f.Down}
	}
	return Verdict{Ending: record.EndedFailed, KeepsSlot: f.Down}
}

func (f Fate) lostVerdict() Verdict {
	const notTakenUp = "It was left at work, and could not be taken up: "
	cause, begun := f.Lost.Error(), f.Resumed || f.Reached || f.Acted || f.Down
	held, busy := errors.AsType[*sshexec.LeaseError](f.Lost)
	if busy && !f.Nested {
		cause += fmt.Sprintf("; if that job is yours and was stopped, go on with 'plan resume %s'. "+
			"Else try again later, or wait for it with queue=True (in a step, 'queue: true')", held.Job)
	}
	notStarted := isA[*NotStartedError](f.Lost)
	if notStarted || (!busy && isRefusal(f.Lost)) { // a lock lets it look, and no more
		busy, begun = true, f.Resumed || f.Acted || f.Down
	}
	v := Verdict{Status: result.Unreachable, Cause: cause, KeepsSlot: begun}
	if !begun {
		v.Ending = record.EndedUnreached
	}
	switch {
	case isA[*record.DepartureError](f.Lost):
		v.Status, v.Ending = result.Unknown, record.EndedDeparted
	case isA[*NotResumedError](f.Lost):
		v.Status, v.Cause, v.Ending = result.Unknown, notTakenUp+cause, record.EndedDeparted
	case busy && f.Resumed:
		v.Status, v.Cause = result.Unknown, notTakenUp+cause
	case isA[*PausedError](f.Lost), busy && f.Nested:
		v.Status = result.Paused
	case notStarted:
		v.Status = result.NotStarted
	case busy:
		v.Status = result.Failed
	}
	return v
}

// Apply lays the verdict over what the function returned.
func (v Verdict) Apply(ret result.Return) result.Return {
	switch {
	case v.Status == "":
		return ret
	case v.Status == result.Failed:
		return result.Refused(ret.Host, ret.Function, v.Cause)
	case len(ret.States) == 0:
		return result.Absent(ret.Host, ret.Function, v.Status, v.Cause)
	}
	ret.Status, ret.Cause, ret.Retcode = v.Status, v.Cause, cmp.Or(ret.Retcode, result.RetcodeError)
	return ret
}
