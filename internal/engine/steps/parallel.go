package steps

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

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

func (a *parallelStep) checkRunners(p *project.Project) error {
	for i, runner := range a.Runners.calls {
		if err := runner.checkRunners(p); err != nil {
			return fmt.Errorf("%s: %w", a.Runners.labels[i], err)
		}
	}
	return nil
}

func (*parallelStep) Kind() staterun.StepKind { return staterun.CallsRunners }

// Run predicts in a test run, where Salt would run the runners for real.
func (a *parallelStep) Run(ctx context.Context, c *staterun.StepCall) (staterun.StepResult, error) {
	switch {
	case !c.Session.Node.IsController:
		return staterun.StepResult{}, errRunnerOnHost
	case c.View.Test:
		return predicted(listing("Runners ", a.Runners.labels, " would be executed.")), nil
	}
	returns, plans := make([]modules.Return, len(a.Runners.calls)), make([]*result.Return, len(a.Runners.calls))
	var running sync.WaitGroup
	for i, runner := range a.Runners.calls {
		running.Go(func() { returns[i], plans[i] = runner.call(ctx, c, strconv.Itoa(i)) })
	}
	running.Wait()
	return parallelOutcome(a.Runners.labels, returns, plans), nil
}

func (a *parallelStep) Check(ctx context.Context, c Checker, declared *sls.State) Outline {
	outline := Outline{Runs: strings.Join(a.Runners.labels, ", ")}
	for _, runner := range a.Runners.calls {
		outline.Steps = append(outline.Steps, runner.Check(ctx, c, declared).Steps...)
	}
	return outline
}

func parallelOutcome(labels []string, returns []modules.Return, plans []*result.Return) staterun.StepResult {
	outcome := staterun.StepResult{Outcome: modules.Outcome{Comment: "All runner functions executed successfully.", Changes: value.NewMap()}}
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
