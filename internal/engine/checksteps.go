package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
)

// preflightSample is for how many of a step's hosts its files are checked before a run.
// Each host's own run checks its arguments again.
const preflightSample = 16

// preflight makes the checks of "plan check" before a plan touches a host, and returns why it may not run.
//
// A step that is sure to fail stops the plan here if others would go ahead
// without it. Otherwise it runs, so that its failure is reported as Salt does.
func (j *job) preflight(ctx context.Context, plan *stateRun) []string {
	c := newChecker(j.workspace, false)
	defer c.job.close()
	c.checkSteps(ctx, plan, 0)
	// A command on the controller may make the files that later steps need.
	makesFiles := slices.ContainsFunc(plan.States, func(s sls.State) bool { return s.Module == "cmd" })
	refused := c.doomed > 0 && c.sound > 0 && !makesFiles || slices.ContainsFunc(c.Faults, func(f Fault) bool { return f.dropsArgument })
	var messages []string
	for _, fault := range c.Faults {
		if refused && !j.options.Lenient {
			messages = append(messages, j.withExcerpt(fault))
		} else {
			j.warn(fault.String())
		}
	}
	if len(messages) > 0 {
		messages = append(messages, refusalAdvice)
	}
	return messages
}

func (c *checker) checkSteps(ctx context.Context, plan *stateRun, depth int) []Step {
	order, cyclic := plan.Order()
	var steps []Step
	failing, halted := make([]bool, len(plan.States)), false
	for _, i := range order {
		state := &plan.States[i]
		step := Step{ID: state.ID, Function: state.Module + "." + state.Function}
		faults := plan.declarationFaults(i, cyclic)
		err := plan.stepFault(i)
		if err != nil {
			faults = append(faults, faultsOf(err, state.Origin)...)
		}
		c.report(faults...)
		fails := len(faults) > 0
		if err == nil && state.Module == "salt" {
			var failsOnHosts bool
			step, failsOnHosts = c.checkStep(ctx, plan, i, depth)
			fails = fails || failsOnHosts
		}
		blocked := halted || plan.FailsWith(i, failing)
		failing[i] = blocked || fails && (!plan.mayBeSkipped(i) || len(faults) > 0)
		halted = halted || failing[i] && plan.declarations[i].failhard
		switch {
		case blocked:
		case failing[i] && !plan.Handled(i):
			c.doomed++
		case !fails && len(step.Hosts)+len(step.Undecided) > 0:
			c.sound++
		}
		steps = append(steps, step)
	}
	return steps
}

// checkStep checks a salt.* step whose arguments are sound, and reports whether it is sure to fail.
func (c *checker) checkStep(ctx context.Context, run *stateRun, i, depth int) (step Step, fails bool) {
	state := &run.States[i]
	step = Step{ID: state.ID, Function: "salt." + state.Function, Runs: state.Name}
	declared, _ := c.job.Registry.State(step.Function)
	decode := func(into any) { _ = declared.Decode(into, nil, run.declarations[i].own) } // it was decoded once already
	switch state.Function {
	case "state":
		var a stateStep
		decode(&a)
		c.outline(ctx, &step, &a.targeting, run, i, a.ExpectMinions)
		return step, c.checkStateStep(ctx, &step, &a, run, i)
	case "function":
		var a functionStep
		decode(&a)
		c.outline(ctx, &step, &a.targeting, run, i, true)
		c.checkFunctionStep(&a, state)
	case "wait_for_event":
		var a waitStep
		decode(&a)
		if err := c.job.checkKnown(a.Hosts.names); err != nil && c.job.noInventory == nil {
			c.report(faultsOf(err, state.Args.Origin("id_list"))...)
			return step, true
		}
	case "runner":
		var a runnerStep
		decode(&a)
		step.Steps = c.checkRunner(ctx, a, state.Origin, depth)
	case "parallel_runners":
		var a parallelStep
		decode(&a)
		step.Runs = strings.Join(a.Runners.labels, ", ")
		for _, call := range a.Runners.calls {
			step.Steps = append(step.Steps, c.checkRunner(ctx, call, state.Origin, depth)...)
		}
	}
	return step, false
}

func (c *checker) outline(ctx context.Context, step *Step, a *targeting, run *stateRun, i int, expectsHosts bool) {
	step.Target = value.Str(a.Target.expression)
	at := run.States[i].Args.Origin("tgt")
	if c.job.noInventory != nil {
		c.note("There is no inventory, so targets were not matched.")
		return
	}
	target, err := c.job.parseTarget(a.Target.expression, a.TargetType)
	if err != nil {
		c.report(faultsOf(err, at)...)
		return
	}
	step.Hosts, step.Undecided = c.matchOffline(ctx, c.job.allHosts(), target)
	if len(step.Hosts)+len(step.Undecided) == 0 && expectsHosts {
		c.report(Fault{At: at, Message: fmt.Sprintf("the target '%s' matches no host", step.Target)})
	}
	f := fanout{pace: pace{batch: a.Batch.Batch}}
	if !run.node.isController {
		f.from = run.node
	} else if c.job.limit != nil {
		sure, unsure := c.matchOffline(ctx, step.Hosts, c.job.limit)
		perhaps, unsureTwice := c.matchOffline(ctx, step.Undecided, c.job.limit)
		step.Hosts, step.Undecided = sure, slices.Concat(unsure, perhaps, unsureTwice)
	}
	step.Batch = c.job.batchFor(f).Sizes(len(step.Hosts) + len(step.Undecided))
}

func (c *checker) matchOffline(ctx context.Context, hosts []string, target *inventory.Target) (sure, undecided []string) {
	for _, id := range hosts {
		if matches, err := c.job.matchesOffline(ctx, id, target); err != nil {
			undecided = append(undecided, id)
		} else if matches {
			sure = append(sure, id)
		}
	}
	return sure, undecided
}

func (c *checker) checkStateStep(ctx context.Context, step *Step, a *stateStep, run *stateRun, i int) (fails bool) {
	state := &run.States[i]
	request := sls.Request{SLS: a.SLS, Exclude: a.Exclude}
	at := cmp.Or(state.Args.Origin("sls"), state.Origin)
	switch function, _ := a.call(); function {
	case "":
		c.report(Fault{At: state.Origin, Message: "salt.state needs 'sls', 'top' or 'highstate'"})
		return true
	case "state.sls":
		step.Runs = strings.Join(a.SLS, ", ")
	default:
		step.Runs, request.SLS = "the top file", nil
		if !a.Highstate {
			request.Top = a.Top
		}
	}
	hosts := slices.Concat(step.Hosts, step.Undecided)
	if c.job.noInventory != nil {
		hosts = []string{"host"}
	} else if !c.thorough {
		hosts = hosts[:min(len(hosts), preflightSample)]
	}
	depth := 0
	if !run.node.isController {
		depth = 1
	}
	var unsure []Fault
	failing := 0
	for n, host := range hosts {
		states, faults := c.compileStates(ctx, host, a.renderOptions, request, at)
		if n < len(step.Hosts) {
			c.report(faults...)
		} else {
			unsure = append(unsure, faults...)
		}
		if len(faults) > 0 || states != nil && c.checkHostStates(ctx, states, depth) {
			failing++
		}
	}
	// A host that may not match need not be able to render the files, but one of them must.
	if fails = failing > 0 && failing == len(hosts); fails {
		c.report(unsure...)
	}
	return fails && len(step.Hosts)+len(step.Undecided) > a.AllowFail+len(a.FailMinions)
}

func (c *checker) checkFunctionStep(a *functionStep, state *sls.State) {
	declared, err := c.job.Registry.Function(a.Name)
	if err != nil {
		c.report(faultsOf(err, cmp.Or(state.Args.Origin("name"), state.Origin))...)
		return
	}
	args := a.args(c.job.Registry)
	if err := declared.Check(args.Positional, args.Named); err != nil {
		fault := faultsOf(err, state.Origin)[0]
		fault.dropsArgument = isA[*signature.Error](err)
		c.report(fault)
	}
}

func (c *checker) checkRunner(ctx context.Context, a runnerStep, at value.Origin, depth int) []Step {
	declared, err := Runners().Function(a.Name)
	if err != nil || declared.Name != orchestrateRunner {
		return nil
	}
	if depth >= maxNesting {
		c.note(fmt.Sprintf("Plans nested more than %d deep were not checked.", maxNesting))
		return nil
	}
	var args orchestrateArgs
	given := a.args()
	_ = declared.Decode(&args, given.Positional, given.Named) // the step's Validate has checked them
	plan, faults := c.compilePlan(ctx, args, at)
	if c.report(faults...); plan == nil {
		return nil
	}
	return c.checkSteps(ctx, plan, depth+1)
}
