// Package steps has the steps of a plan (salt.state, salt.function, salt.runner,
// salt.parallel_runners, salt.wait_for_event and plan.pause), the runners that they call, and
// the functions that ask other hosts.
package steps

import (
	"context"
	"errors"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
)

// Step is a staterun.Step that can also be checked without hosts.
type Step interface {
	staterun.Step
	// Check reports the step's faults, and outlines it.
	Check(ctx context.Context, c Checker, declared *sls.State) Outline
}

// Checker is what a step is checked with.
type Checker interface {
	Project() *project.Project
	// Report notes a fault. Refuse notes one with which no step may run.
	Report(fault *diag.Diagnostic)
	Refuse(fault *diag.Diagnostic)
	// Match finds what the inventory alone says of a target.
	Match(ctx context.Context, t Targeting, at value.Origin, expectsHosts bool) Outline
	// CheckStates checks state files for the hosts of an outline, and reports whether they are sure to fail on all.
	CheckStates(ctx context.Context, hosts Outline, o call.RenderOptions, request sls.Request, at value.Origin) bool
	// CheckCall checks the states that a function such as state.apply would run on the hosts of an outline.
	CheckCall(ctx context.Context, hosts Outline, function *modules.Signature, args modules.Args, at value.Origin)
	// CheckPlan checks a plan that a step runs.
	CheckPlan(ctx context.Context, args PlanArgs, at value.Origin) []Outline
}

// Outline is what can be told of a step without connecting.
type Outline struct {
	ID, Function string
	// Runs is what the step runs on its hosts, and Target is "" if it has none.
	Runs, Target string
	// Hosts match for sure. Whether the Undecided ones do, only they can tell.
	Hosts, Undecided []string
	// Matcher is the parsed target.
	Matcher *inventory.Target
	// Policy is the step's over the command line's, and Window what that comes to for its hosts.
	Policy rollout.Policy
	Window rollout.Window
	// Rounds holds the hosts that would start together, in order. It is nil if they all would, or if only they can tell.
	Rounds [][]string
	// Steps are those of a plan that the step runs.
	Steps []Outline
	// Fails is set if the step is sure to fail.
	Fails bool
}

// Register adds the steps, and the functions that stand in for Salt's agent.
func Register(r *modules.Registry) {
	// These choose a transport or a returner. There is only SSH, and the journal.
	ignored := []string{"ssh", "ret", "ret_config", "ret_kwargs", "orchestration_jid"}
	addStep[stateStep](r, "salt.state", "Apply state files on the hosts of a target.", ignored...)
	addStep[functionStep](r, "salt.function", "Call a function on the hosts of a target.", append(ignored, "expect_minions")...)
	addStep[waitStep](r, "salt.wait_for_event",
		"Wait until hosts have booted anew since the step that this one requires (or the step ahead of it) began.", "node")
	addStep[runnerStep](r, "salt.runner", "Call a runner on the controller, such as state.orchestrate for another plan.")
	addStep[parallelStep](r, "salt.parallel_runners", "Call several runners at once.")
	addStep[pauseStep](r, "plan.pause", "Wait for approval: on the terminal, or else by 'plan resume --approve'.")
	addAgentFunctions(r)
}

// addStep declares a step's arguments, for checks and for the reference. A run calls the Step, and never Decide.
func addStep[A any, _ interface {
	*A
	Step
}](r *modules.Registry, name, help string, ignores ...string) {
	modules.AddState(r, modules.State[A]{
		Name: name, Help: help, Ignores: ignores,
		Decide: func(context.Context, *modules.Call, A) (modules.Decision, error) {
			return modules.Decision{}, errors.New(name + " can only be run from a plan or a state file")
		},
	})
}

func predicted(comment string) staterun.StepResult {
	return staterun.StepResult{Outcome: modules.Outcome{Comment: comment}, Predicted: true}
}

// listing returns the hosts between two texts, or "" if there are none.
func listing(before string, hosts []string, after string) string {
	if len(hosts) == 0 {
		return ""
	}
	return before + strings.Join(hosts, ", ") + after
}

func get(m *value.Map, key string) value.Value {
	v, _ := m.Get(key)
	return v
}
