package engine

import (
	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/result"
)

// savedCall is the result of a state that need not be called again.
type savedCall struct {
	State   result.State `json:"state"`
	Calls   int          `json:"calls"`
	Excused bool         `json:"excused,omitempty"`
	Unknown string       `json:"unknown,omitempty"`
}

// recorded returns a call's key on the tape, what earlier runs noted there, and whether the last of that stands.
// A host's results stand until the whole host starts over. A failed step is taken up again.
func (r *stateRun) recorded(call requisite.Call, key string) (string, []savedCall, bool) {
	saved := replay.All[savedCall](r.tape, key)
	if !r.node.isController {
		return key, saved, len(saved) > 0
	}
	succeeded := func() bool { return len(saved) > 0 && !saved[len(saved)-1].State.Failed() }
	held := r.catchingUp && !r.job.report.InProgress(r.stepPath(call))
	// A step that is taken up and fails has failed anew, so what its handler did before does not count.
	for r.IsHandler(call.State) && succeeded() {
		later := replay.All[savedCall](r.tape, key+"+")
		if held && len(later) == 0 {
			break
		}
		key, saved = key+"+", later
	}
	return key, saved, succeeded() || held && len(saved) > 0
}

// wasInterrupted reports whether an earlier run of this plan ended in the middle of a step.
func (r *stateRun) wasInterrupted() bool {
	for state := range r.States {
		if r.job.report.InProgress(r.stepPath(requisite.Call{State: state})) {
			return true
		}
	}
	return false
}

func (r *stateRun) replayed(saved savedCall, reloadsGrains bool) requisite.Result {
	if saved.Unknown != "" {
		r.unknown = unknownError{saved.Unknown}
	}
	if saved.State.Changed() || reloadsGrains {
		r.node.setGrains(nil) // they may be from the tape, and so from before this state's reboot
	}
	if jid := saved.State.HighstateOf; jid != "" {
		saved.State.Highstate = result.Highstate(r.job.report.Returns(jid))
	}
	return requisite.Result{State: saved.State, Calls: saved.Calls, Excused: saved.Excused}
}
