package staterun

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
)

// Step is a state that works on other machines than its own. Its arguments are
// declared like any state's, and a pointer to their struct is the Step.
type Step interface {
	Kind() StepKind
	// Run does the step, or in a test run predicts it. An error fails it.
	Run(ctx context.Context, c *StepCall) (StepResult, error)
}

// StepKind says what a step does.
type StepKind int

// The kinds. Only the first two may be in a host's state file.
const (
	AppliesStates StepKind = iota
	CallsFunction
	CallsRunners
	WaitsForBoots
	WaitsForApproval
)

// Measured is a step that compares hosts with how they were before another step.
type Measured interface {
	Step
	// Measure is called before each step that it requires or, with none, before the step ahead of it.
	Measure(ctx context.Context, s *session.Session, index int)
}

// StepCall is what a step is given.
type StepCall struct {
	*call.Frame
	// Index is the step's in its run, and Path places it in the job's plan.
	Index  int
	Path   string
	Record *record.Attempt
	// Redo says which results of an earlier process stand.
	Redo record.Redo
	// Handler is set if a failure has fired the step, or the plan that it is in.
	Handler bool
	// MayRepeat is set if another attempt can follow, also on hosts that succeed.
	MayRepeat bool
	// OnAct, if set, must be called before anything is tried anew. Any goroutine may call it.
	OnAct func()
}

// StepResult is what a step has to say.
type StepResult struct {
	modules.Outcome
	// Failed is set if the step's hosts or runners have failed. Its Comment then says which.
	Failed bool
	// Predicted is set if the step ran as a test, and would change something.
	Predicted bool
	// JID, Highstate and HighstateOf are those of a result.State.
	JID         string
	Highstate   []result.Return
	HighstateOf string
	// Excused is set if it failed only for hosts that --skip or --skip-unreachable went on without.
	Excused bool
	// Paused is set by a nested step whose target is away or busy. Unless
	// it is tried again, its host stops there, and a resume comes back to it.
	Paused error
}

// measureBefore lets the steps that are measured from a step read how hosts are before it.
func (r *Run) measureBefore(ctx context.Context, c requisite.Call) {
	if r.View.Test || c.Mode != requisite.Apply {
		return
	}
	for _, index := range r.plan.measured[c.State] {
		r.Declarations[index].Step.(Measured).Measure(ctx, r.Session, index)
	}
}

// findMeasured returns, for each step, the steps that are measured from it.
func (r *Run) findMeasured(order []int) map[int][]int {
	isMeasured := func(state int) bool {
		_, is := r.Declarations[state].Step.(Measured)
		return is
	}
	measured := map[int][]int{}
	for position, state := range order {
		if !isMeasured(state) || r.Declarations[state].Invalid != nil {
			continue
		}
		var from []int
		for _, needs := range r.Needs(state) {
			from = append(from, needs.States...)
		}
		from = slices.DeleteFunc(from, isMeasured)
		// Waits in a row are all for the step ahead of the first.
		for ahead := position - 1; len(from) == 0 && ahead >= 0; ahead-- {
			if !isMeasured(order[ahead]) {
				from = []int{order[ahead]}
			}
		}
		for _, step := range from {
			measured[step] = append(measured[step], state)
		}
	}
	return measured
}
