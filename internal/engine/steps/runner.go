package steps

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

var errRunnerOnHost = errors.New("a runner step belongs in a plan, not in a host's state file")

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

// checkRunners finds a fault of the call. It is no Validate, as the runners differ from tree to tree.
func (a *runnerStep) checkRunners(p *project.Project) error {
	declared, err := p.Python.Runners.Function(a.Name)
	if err != nil {
		return &diag.Diagnostic{Code: diag.NoSuchRunner, Name: a.Name, Message: "the runner " + err.Error()}
	}
	if p.Python.Runners.Traits(a.Name).UsersCode && !p.Options.AllowLocal {
		return diag.Errorf(value.Origin{}, "the runner '%s' is Python that would run on this machine. If that is meant, pass --allow-local", a.Name).About(diag.OnController, a.Name)
	}
	args := a.args()
	return declared.Check(args.Positional, args.Named)
}

// planArgs returns the arguments of the plan that the runner runs, if it is one that does.
func (a *runnerStep) planArgs() (args PlanArgs, runsPlan bool) {
	declared, err := Runners().Function(a.Name)
	if err != nil || declared.Name != project.OrchestrateRunner {
		return args, false
	}
	given := a.args()
	return args, declared.Decode(&args, given.Positional, given.Named) == nil // checkRunners has passed them
}

func (*runnerStep) Kind() staterun.StepKind { return staterun.CallsRunners }

func (a *runnerStep) Run(ctx context.Context, c *staterun.StepCall) (staterun.StepResult, error) {
	switch {
	case !c.Session.Node.IsController:
		return staterun.StepResult{}, errRunnerOnHost
	case c.View.Test:
		return predicted(fmt.Sprintf("Runner function '%s' would be executed.", a.Name)), nil
	}
	ret, _ := a.call(ctx, c, "")
	outcome := modules.Outcome{Comment: fmt.Sprintf("Runner function '%s' executed.", a.Name), Changes: value.MapOf("return", ret.Value)}
	if ret.Retcode != 0 {
		outcome.Comment = fmt.Sprintf("Runner function '%s' failed.", a.Name)
	}
	return staterun.StepResult{Outcome: outcome, Failed: ret.Retcode != 0, JID: journal.NewJID()}, nil
}

// call calls the runner in a session of its own, so that several can run at once. For a plan, it also returns the steps.
func (a *runnerStep) call(ctx context.Context, c *staterun.StepCall, branch string) (modules.Return, *result.Return) {
	outer := c.Session
	s := session.Open(outer.Job, outer.Node, session.Terms{
		Step: path.Join(c.Path, branch), Tape: c.Record.Branch(branch), Secrets: outer.Secrets.Child(),
		Redo: c.Redo, OnAct: c.OnAct, PlanDepth: outer.PlanDepth + 1, InHandler: c.Handler,
	})
	defer s.Close()
	ret, plan, err := a.callIn(ctx, s)
	if err != nil {
		ret = modules.Return{Value: "ERROR: " + err.Error(), Retcode: result.RetcodeError}
	}
	outer.AddDoubts(s.Doubts())
	outer.Tape.CommitHidden(outer.Secrets.Absorb(s.Secrets))
	return ret, plan
}

func (a *runnerStep) callIn(ctx context.Context, s *session.Session) (modules.Return, *result.Return, error) {
	args, runsPlan := a.planArgs()
	if !runsPlan {
		host := s.Live(s.Tape.Runner(), nil)
		host.Allow(session.Rights{Act: true, Local: true})
		frame := &call.Frame{Session: s, Host: host, View: &call.View{}}
		ret, err := s.Job.Python.Runners.Run(ctx, frame.Module(), a.Name, a.args())
		return ret, nil, err
	}
	if s.PlanDepth > call.MaxDepth {
		return modules.Return{}, nil, fmt.Errorf("plans are nested more than %d deep", call.MaxDepth)
	}
	ret, _ := RunPlan(ctx, s, args, nil)
	if s.Job.Stopping() {
		ret.Retcode = result.RetcodeError // it may have steps left, so a resumed job must come back here
	}
	return modules.Return{Value: result.Orchestration(ret), Retcode: min(ret.Retcode, 1)}, &ret, nil
}

func (a *runnerStep) Check(ctx context.Context, c Checker, declared *sls.State) Outline {
	outline := Outline{Runs: declared.Name}
	if args, runsPlan := a.planArgs(); runsPlan {
		outline.Steps = c.CheckPlan(ctx, args, declared.Origin)
	}
	return outline
}
