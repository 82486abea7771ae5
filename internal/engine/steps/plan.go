package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

// PlanArgs are the arguments of state.orchestrate.
type PlanArgs struct {
	Mods staterun.Names `salt:"mods,required" help:"The plan's SLS name or path."`
	call.RenderOptions
	Test    bool        `salt:"test" help:"Only predict the changes."`
	Exclude value.Value `salt:"exclude" help:"SLS names to leave out, or a list of 'sls:' and 'id:' entries."`
}

// PlanOf returns the plan that the command "run" names.
func PlanOf(p *project.Project) (args PlanArgs, err error) {
	declared, err := Runners().Function(project.OrchestrateRunner)
	if err != nil {
		return args, err
	}
	err = declared.Decode(&args, p.Command.Args.Positional, p.Command.Args.Named)
	if filepath.IsAbs(p.Request.Subject) {
		args.Mods = staterun.Names{p.Request.Subject} // a path may hold a comma
	}
	args.Pillar, args.Test = p.Command.Pillar, p.Command.Test
	return args, err
}

// CompilePlan compiles a plan in a session with the controller.
func CompilePlan(ctx context.Context, s *session.Session, args PlanArgs) (*staterun.Run, error) {
	compiler := call.Unrecorded(s).Compiler(s.Tape.Steps(), args.RenderOptions, args.Test)
	compiled, err := compiler.Compile(ctx, sls.Request{SLS: args.Mods, Exclude: args.Exclude})
	if err != nil {
		return nil, err
	}
	return staterun.New(compiler, compiled.States, staterun.Options{Outermost: true}), nil
}

// Preflight checks a plan before it touches a host, and returns why it may not run.
type Preflight func(ctx context.Context, plan *staterun.Run) []string

// RunPlan runs a plan in a session with the controller. If it does not compile, the code of its first fault is returned too.
func RunPlan(ctx context.Context, s *session.Session, args PlanArgs, preflight Preflight) (result.Return, diag.Code) {
	refused := func(messages []string) result.Return {
		return result.FromErrors(result.Controller, project.OrchestrateRunner, messages, result.RetcodeError)
	}
	run, err := CompilePlan(ctx, s, args)
	if err != nil {
		return refused(call.Failure("", "", err).Errors), diag.Split(err, value.Origin{})[0].Code
	}
	if len(run.States) == 0 {
		s.Job.Warn(strings.Join(args.Mods, ", ") + " has no steps")
	}
	refusals := append(planFaults(run), run.Refusals()...)
	// A plan that has begun was checked then, and what its finished steps name need not be there any more.
	if len(refusals) == 0 && preflight != nil && !s.Tape.Steps().HasCalls() {
		refusals = preflight(ctx, run)
	}
	if len(refusals) > 0 {
		return refused(refusals), diag.Other
	}
	steps := run.Execute(ctx)
	if departure, is := errors.AsType[*record.DepartureError](s.Fate().Lost); is {
		s.Job.Stop(fmt.Errorf("the plan no longer follows its record: %s. Resume with its files as they were, or start a new job", departure.What))
	}
	return run.Return(result.Controller, project.OrchestrateRunner, steps), diag.Other
}

// planFaults returns what is wrong with the steps themselves.
func planFaults(plan *staterun.Run) []string {
	p := plan.Session.Job.Project
	var messages []string
	for i := range plan.States {
		if _, targets := plan.Declarations[i].Step.(targeted); targets && p.NoInventory != nil && plan.Declarations[i].Invalid == nil {
			return []string{p.NoInventory.Error()} // once, and not as a fault of the file
		}
		if fault := Fault(plan, i); fault != nil {
			messages = append(messages, p.Tree.WithExcerpt(fault).Error())
		}
	}
	return messages
}

// targeted is a step with a Targeting.
type targeted interface{ parseTarget(*project.Project) error }

// Fault returns why a state cannot be a step of a plan, or nil.
func Fault(plan *staterun.Run, i int) *diag.Diagnostic {
	p, state, d := plan.Session.Job.Project, &plan.States[i], &plan.Declarations[i]
	runsHere := d.Traits.RunsCommands || callsOnlyPython(plan, i)
	switch {
	case runsHere && !d.Local && !p.Options.AllowLocal:
		return diag.Errorf(state.Origin, "'%s' would run %s on this machine. If that is meant, add 'local: true' or pass --allow-local; "+
			"to run it on hosts, use salt.function or 'plan apply'", state.ID, d.Name).About(diag.OnController, d.Name)
	case d.Exists && d.Traits.EditsFiles && NeedsHost(plan, i):
		return diag.Errorf(state.Origin, "'%s' is a state for hosts (%s), and a plan would run it on this machine. "+
			"Use 'plan apply TARGET %s', or a salt.state step; if this machine is meant, add 'local: true' or pass --allow-local",
			state.ID, d.Name, strings.TrimSuffix(state.SLS, ".init")).About(diag.OnController, d.Name)
	case d.Exists && !runsHere && NeedsHost(plan, i):
		return diag.Errorf(state.Origin, "'%s' is a state for hosts (%s), and a plan would run it on this machine. "+
			"Use 'plan apply TARGET %s', or a salt.state step", state.ID, d.Name, strings.TrimSuffix(state.SLS, ".init")).About(diag.OnController, d.Name)
	case d.Invalid != nil:
		return d.Invalid
	}
	if step, calls := d.Step.(interface{ checkRunners(*project.Project) error }); calls {
		if err := step.checkRunners(p); err != nil {
			return diag.Locate(err, state.Origin)
		}
	}
	if step, targets := d.Step.(targeted); targets && p.NoInventory == nil {
		if err := step.parseTarget(p); err != nil {
			return diag.Locate(err, cmp.Or(d.Own.Origin("tgt"), state.Origin))
		}
	}
	return nil
}

// NeedsHost reports whether a state works on the machine that it runs on. Files that the operator lets a plan edit do not count.
func NeedsHost(plan *staterun.Run, i int) bool {
	d := &plan.Declarations[i]
	allowed := d.Local || plan.Session.Job.Options.AllowLocal
	if !d.Traits.CallsFunctions {
		return d.Step == nil && !d.Traits.NeedsNoHost && !d.Traits.SendsRequests && (!d.Traits.EditsFiles || !allowed)
	}
	// Plans pause between steps with module.run of test.sleep.
	return slices.ContainsFunc(functionsOf(plan, i), func(name string) bool {
		traits := plan.Session.Job.Registry.Traits(name)
		return !traits.NeedsNoHost && (!traits.EditsFiles || !allowed)
	})
}

// functionsOf returns those that a state such as module.run calls.
func functionsOf(plan *staterun.Run, i int) []string {
	if functions := signature.FunctionKeys(plan.Declarations[i].Own); len(functions) > 0 {
		return functions
	}
	return []string{plan.States[i].Name}
}

// callsOnlyPython reports whether a state calls a tree's own functions, and no others.
func callsOnlyPython(plan *staterun.Run, i int) bool {
	isBuiltin := func(name string) bool { return !plan.Session.Job.Registry.Traits(name).UsersCode }
	return plan.Declarations[i].Traits.CallsFunctions && !slices.ContainsFunc(functionsOf(plan, i), isBuiltin)
}
