package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

var errRunnerOnHost = errors.New("a runner step belongs in a plan, not in a host's state file")

func addRunnerSteps(r *modules.Registry) {
	modules.AddState(r, modules.State[runnerStep]{
		Name: "salt.runner", Help: "Call a runner on the controller, such as state.orchestrate for another plan.", Decide: decideRunnerStep,
	})
	modules.AddState(r, modules.State[parallelStep]{
		Name: "salt.parallel_runners", Help: "Call several runners at once.", Decide: decideParallelStep,
	})
}

type runnerStep struct {
	Name    string      `salt:"name" help:"The runner."`
	Arg     value.Value `salt:"arg" help:"Its arguments by position, as a list."`
	Kwarg   *value.Map  `salt:"kwarg" help:"Its arguments by name."`
	Saltenv string      `salt:"saltenv" help:"The environment of a plan that it runs."`
	Others  *value.Map  `salt:",kwargs" help:"More of its arguments by name."`
}

func (a *runnerStep) args() modules.Args {
	args := modules.Args{Named: value.NewMap()}
	if list, isList := a.Arg.(*value.List); isList {
		args.Positional = list
	} else if a.Arg != nil {
		args.Positional = value.NewList(a.Arg)
	}
	value.Merge(args.Named, a.Others, false)
	value.Merge(args.Named, a.Kwarg, false)
	if declared, err := Runners().Function(a.Name); err == nil && declared.Declares("saltenv") && a.Saltenv != "" {
		args.Named.Set("saltenv", a.Saltenv)
	}
	return args
}

func (a *runnerStep) Validate() error {
	declared, err := Runners().Function(a.Name)
	if err != nil {
		return fmt.Errorf("the runner %w", err)
	}
	args := a.args()
	return declared.Check(args.Positional, args.Named)
}

func decideRunnerStep(_ context.Context, c *modules.Call, a runnerStep) (modules.Decision, error) {
	t := turnOf(c)
	if !t.node.isController {
		return modules.Decision{}, errRunnerOnHost
	}
	prediction := modules.Outcome{Comment: fmt.Sprintf("Runner function '%s' would be executed.", a.Name)}
	return modules.Decision{Outcome: prediction, Act: func(ctx context.Context) (modules.Outcome, error) {
		ret, _ := t.callRunner(ctx, "", a)
		t.stepResult = &stepResult{jid: journal.NewJID()}
		outcome := modules.Outcome{Comment: fmt.Sprintf("Runner function '%s' executed.", a.Name), Changes: value.MapOf("return", ret.Value)}
		if ret.Retcode != 0 {
			outcome.Failed, outcome.Comment = true, fmt.Sprintf("Runner function '%s' failed.", a.Name)
		}
		return outcome, nil
	}}, nil
}

// callRunner calls a runner in a visit of its own, so that several can run at once.
// For a plan, it also returns the steps.
func (t *turn) callRunner(ctx context.Context, branch string, a runnerStep) (modules.Return, *result.Return) {
	v := t.job.openVisit(t.job.controller, visitTerms{
		step: path.Join(t.stepPath, branch), tape: t.job.log.Tape(digest(t.tape.Name(), t.stepKey, branch)), privacy: t.privacy.child(),
	})
	defer v.close()
	v.nesting = t.nesting + 1
	own := v.newTurn(newView(nil, t.view.test), "runner")
	own.mayAct, own.mayActLocally, own.direct = true, true, true
	ret, err := Runners().Run(ctx, own.call(), a.Name, a.args())
	if err != nil {
		ret = modules.Return{Value: "ERROR: " + err.Error(), Retcode: result.RetcodeError}
	}
	if v.unknown != nil || v.doubts.Load() > 0 {
		t.doubts.Add(1)
	}
	if added := t.privacy.absorb(v.privacy); len(added) > 0 {
		t.tape.Note(hiddenKey, added)
	}
	return ret, own.stateReturn
}

type parallelStep struct {
	Name    string      `salt:"name" help:"Any text."`
	Runners runnerCalls `salt:"runners,required" help:"A map from a label to a runner's 'name' and 'kwarg'."`
}

type runnerCalls struct {
	labels []string
	calls  []runnerStep
}

var runnerStepSignature = signature.New(reflect.TypeFor[runnerStep](), "a runner", nil, "", nil)

func (r *runnerCalls) DecodeArg(v value.Value, _ value.Origin) error {
	if name, isName := v.(string); isName {
		v = value.MapOf(name, nil)
	}
	byLabel, err := signature.Map(v)
	if err != nil {
		return err
	}
	for key, settings := range byLabel.All() {
		label := value.Text(key, byLabel.KeyOrigin(key))
		named := value.MapOf("name", label)
		if settings != nil {
			given, err := signature.Map(settings)
			if err != nil {
				return fmt.Errorf("%s: %w", label, err)
			}
			value.Merge(named, given, false)
		}
		var call runnerStep
		if err := runnerStepSignature.Decode(&call, nil, named); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		r.labels, r.calls = append(r.labels, label), append(r.calls, call)
	}
	return nil
}

// decideParallelStep predicts in a test run, where Salt would run the runners for real.
func decideParallelStep(_ context.Context, c *modules.Call, a parallelStep) (modules.Decision, error) {
	t := turnOf(c)
	if !t.node.isController {
		return modules.Decision{}, errRunnerOnHost
	}
	prediction := modules.Outcome{Comment: listing("Runners %s would be executed.", a.Runners.labels)}
	return modules.Decision{Outcome: prediction, Act: func(ctx context.Context) (modules.Outcome, error) {
		returns, plans := make([]modules.Return, len(a.Runners.calls)), make([]*result.Return, len(a.Runners.calls))
		var running sync.WaitGroup
		for i, call := range a.Runners.calls {
			running.Go(func() { returns[i], plans[i] = t.callRunner(ctx, strconv.Itoa(i), call) })
		}
		running.Wait()
		return parallelOutcome(a.Runners.labels, returns, plans), nil
	}}, nil
}

func parallelOutcome(labels []string, returns []modules.Return, plans []*result.Return) modules.Outcome {
	outcome := modules.Outcome{Comment: "All runner functions executed successfully.", Changes: value.NewMap()}
	var failures []string
	byLabel := value.NewMap()
	for i, label := range labels {
		byLabel.Set(label, returns[i].Value)
		if returns[i].Retcode != 0 {
			failures = append(failures, "Runner "+label+" failed."+whyFailed(plans[i]))
		}
		if steps := changedSteps(plans[i]); steps.Len() > 0 {
			outcome.Changes.Set(label, value.MapOf(result.Controller, steps))
		}
	}
	if slices.Contains(plans, nil) {
		outcome.Changes = value.MapOf("ret", byLabel)
	}
	if len(failures) > 0 {
		outcome.Failed, outcome.Comment = true, strings.Join(failures, "\n")
	}
	return outcome
}

func changedSteps(plan *result.Return) *value.Map {
	steps := value.NewMap()
	for i := 0; plan != nil && i < len(plan.States); i++ {
		if step := &plan.States[i]; len(step.Highstate) > 0 {
			steps.Set(step.Key(), result.ByHost(step.Highstate))
		} else if step.Changed() {
			steps.Set(step.Key(), step.Changes)
		}
	}
	return steps
}

func whyFailed(plan *result.Return) string {
	if plan == nil {
		return ""
	}
	lines := append([]string{""}, plan.Errors...)
	for _, step := range plan.States {
		if step.Failed() {
			lines = append(lines, step.ID+": "+step.Comment)
		}
	}
	return strings.Join(lines, "\n  ")
}
