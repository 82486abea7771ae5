package engine

import (
	"context"
	"path"
	"slices"
	"strconv"

	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

const refusalAdvice = "Nothing was run. Correct the faults above, or pass --lenient to run in spite of them."

// stateRun runs a list of states in a visit. It is the requisite.Runner of that walk.
type stateRun struct {
	*visit
	*requisite.Graph
	view         *view
	scope        string
	declarations []declaration
	lookAhead    *lookAhead
	// depth counts the state runs that this one is inside of. Only the outermost is announced.
	depth int
	// watchers holds, for a plan, the waits whose baseline each step marks.
	watchers map[int][]int
	boots    map[int]baseline
	// catchingUp is set until a resumed plan is back at the step that it left. That step may
	// still be at work, such as a rollback, so no failed step ahead of it is taken up.
	catchingUp bool
}

func (v *visit) newStateRun(view *view, scope string, states []sls.State) *stateRun {
	r := &stateRun{visit: v, Graph: requisite.NewGraph(states), view: view, scope: scope, declarations: make([]declaration, len(states))}
	for i := range states {
		r.declarations[i] = declare(v.job.Registry, &states[i])
	}
	return r
}

// refusals returns the arguments that would be dropped if the states ran.
// Running without a misspelt "unless" or "require" could do real harm.
func (r *stateRun) refusals() []string {
	var messages []string
	for i := range r.declarations {
		for _, unknown := range r.declarations[i].unknown {
			if r.job.options.Lenient {
				r.job.warn(unknown.Error() + " (ignored)")
			} else {
				messages = append(messages, r.job.withExcerpt(faultsOf(unknown, r.States[i].Origin)[0]))
			}
		}
	}
	if r.isPlanOnAHost() && !r.job.options.Lenient {
		messages = append(messages, r.States[0].Origin.File+" has only steps, so it looks like a plan, and each host would run all of it. Use 'plan run'.")
	}
	if len(messages) > 0 {
		messages = append(messages, refusalAdvice)
	}
	return messages
}

func (r *stateRun) isPlanOnAHost() bool {
	return r.job.request.Command == CommandApply && r.from == nil && r.depth == 0 &&
		slices.ContainsFunc(r.States, func(s sls.State) bool { return s.Function == "state" }) &&
		!slices.ContainsFunc(r.States, func(s sls.State) bool { return s.Module != "salt" })
}

func (r *stateRun) run(ctx context.Context) []result.State {
	r.lookAhead = newLookAhead(r)
	r.catchingUp = r.node.isController && r.wasInterrupted()
	if !r.reached && !r.tape.Resumed() {
		// The request that takes the lease can as well bring the first answers.
		if wanted := r.lookAhead.from(ctx, 0); len(wanted) > 0 {
			_ = r.ask(ctx, r.currentAnswers(), wanted) // a state that lacks an answer asks again
		}
	}
	if r.touch(ctx) != nil {
		return nil
	}
	return r.Run(ctx, r)
}

func (r *stateRun) Excerpt(at value.Origin) string { return r.job.tree.Excerpt(at) }

func (r *stateRun) Watches(state int) bool { return r.declarations[state].OnWatch != nil }

func (r *stateRun) FailsHard(state int) bool { return r.declarations[state].failhard && !r.view.test }

func (r *stateRun) Halted() bool {
	return r.lost != nil || r.job.left.Load() || r.node.isController && r.job.admitting.Err() != nil
}

func (r *stateRun) Finished(call requisite.Call, state *result.State) {
	r.declarations[call.State].renderings = nil
	r.announce(call, result.StateFinished, result.StepFinished, *state)
}

func (r *stateRun) announce(call requisite.Call, ofState, ofStep result.Kind, state result.State) {
	switch {
	case r.depth > 0 || call.Mode == requisite.Predict:
	case r.node.isController:
		if state.HighstateOf != "" {
			state.Highstate = nil // each host's return was announced, under that host's own masks
		}
		r.emit(result.Event{Kind: ofStep, Step: r.stepPath(call), State: &state})
	default:
		r.emit(result.Event{Kind: ofState, State: &state, Count: len(r.States)})
	}
}

func (r *stateRun) stepPath(call requisite.Call) string {
	index := call.State
	if call.Mode == requisite.Listen {
		index += len(r.States)
	}
	return path.Join(r.step, strconv.Itoa(index))
}

func (r *stateRun) required(state int) []modules.RequiredState {
	var required []modules.RequiredState
	for _, i := range r.Required(state) {
		s := &r.States[i]
		required = append(required, modules.RequiredState{Function: s.Module + "." + s.Function, Args: s.Args})
	}
	return required
}
