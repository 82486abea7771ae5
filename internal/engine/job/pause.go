package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
)

// PauseError is why a job stops to wait for a person. It keeps its locks.
type PauseError struct {
	Why           string
	NeedsApproval bool
}

func (e *PauseError) Error() string { return e.Why }

// PauseCode returns the code of the events of a job that has stopped for a cause.
func PauseCode(cause error) diag.Code {
	switch pause, is := errors.AsType[*PauseError](cause); {
	case !is:
		return diag.Other
	case pause.NeedsApproval:
		return diag.AwaitsApproval
	}
	return diag.Paused
}

// holds is how the job's pauses and bakes stand, in this process and those before.
type holds struct {
	mu   sync.Mutex
	byID map[record.HoldID]record.Hold
}

func (j *Job) hold(id record.HoldID) record.Hold {
	j.holds.mu.Lock()
	defer j.holds.mu.Unlock()
	return j.holds.byID[id]
}

func (j *Job) setHold(id record.HoldID, hold record.Hold) {
	j.holds.mu.Lock()
	j.holds.byID[id] = hold
	j.holds.mu.Unlock()
	j.Record.SaveHold(id, hold)
	j.Record.Sync()
}

// AwaitApproval returns who has approved, and asks the operator if nobody has. Without an approval it pauses the job, and returns "".
func (j *Job) AwaitApproval(id record.HoldID, question string) (approver string) {
	hold := j.hold(id)
	if hold.ApprovedBy != "" || j.Stopping() {
		return hold.ApprovedBy
	}
	if hold.Question == "" {
		j.setHold(id, record.Hold{Question: question})
	}
	if j.Confirm != nil {
		j.Emit(j.Secrets, result.Event{Kind: result.Waiting, Text: "approval of " + question, Code: diag.AwaitsApproval})
		if j.Confirm(question) && !j.Stopping() {
			return j.approve(id, question)
		}
	}
	j.Stop(&PauseError{Why: "approval is needed for " + question, NeedsApproval: true})
	return ""
}

// approve announces first: a record that lacked the event could not say who approved once the job has succeeded.
func (j *Job) approve(id record.HoldID, question string) (approver string) {
	j.Emit(j.Secrets, result.Event{Kind: result.Approved, Text: Owner() + " approved " + question})
	j.SyncEvents()
	j.setHold(id, record.Hold{Question: question, ApprovedBy: Owner()})
	return Owner()
}

// SettlePauses deals with the pauses at which earlier processes stopped: it approves them, or else
// asks again. It reports whether there were any. Pauses that come later need approvals of their own.
func (j *Job) SettlePauses(approve bool) (wereAny bool) {
	earlier := j.Record.Holds()
	for _, id := range slices.Sorted(maps.Keys(earlier)) {
		hold := earlier[id]
		if hold.Question == "" || hold.ApprovedBy != "" {
			continue
		}
		if wereAny = true; approve {
			j.approve(id, hold.Question)
		} else {
			j.AwaitApproval(id, hold.Question)
		}
	}
	return wereAny
}

// BakeEnd returns when a bake ends. It began when a process first came to it.
func (j *Job) BakeEnd(id record.HoldID, length time.Duration) time.Time {
	hold := j.hold(id)
	if hold.Until.IsZero() {
		hold.Until = time.Now().Add(length)
		j.setHold(id, hold)
	}
	return hold.Until
}

// Sleep waits, and reports whether ctx has lasted.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
