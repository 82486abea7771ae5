package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type functionStep struct {
	Name string `salt:"name" help:"The function, such as cmd.run."`
	Targeting
	Arg    value.Value `salt:"arg" help:"Its arguments by position, as a list."`
	Kwarg  *value.Map  `salt:"kwarg" help:"Its arguments by name."`
	AtTime value.Value `salt:"at_time" help:"Passed on by name, for system.reboot."`
	Judge  string      `salt:"fail_function" help:"A function that gets each host's return, on your machine. The host has failed unless it returns true."`
}

func (a *functionStep) args(registry *modules.Registry) modules.Args {
	declared, _ := registry.Function(a.Name) // an unknown function is each host's result
	args := modules.Args{Positional: value.NewList(), Named: value.NewMap()}
	listed, isList := a.Arg.(*value.List)
	if text, isText := a.Arg.(string); isText {
		listed = value.Strings(strings.Fields(text)) // as Salt's saltmod.function does
	} else if !isList && a.Arg != nil {
		listed = value.NewList(a.Arg)
	}
	for i := range listed.Len() {
		word, _ := listed.Items[i].(string)
		if named, isMap := listed.Items[i].(*value.Map); isMap && get(named, "__kwarg__") == true {
			value.Merge(args.Named, named, false)
			args.Named.Delete("__kwarg__")
		} else if name, text, isNamed := project.SplitNamed(word, declared); isNamed {
			v, at := project.TypedWord(text)
			args.Named.SetAt(name, v, listed.Origin(i), at)
		} else {
			args.Positional.AppendAt(listed.Items[i], listed.Origin(i))
		}
	}
	value.Merge(args.Named, a.Kwarg, false)
	if a.AtTime != nil {
		args.Named.Set("at_time", a.AtTime)
	}
	return args
}

// Forwards tells the job whose arguments these are, as some may be secret.
func (a *functionStep) Forwards(registry *modules.Registry) []signature.Forward {
	args := a.args(registry)
	return []signature.Forward{{Name: a.Name, Positional: args.Positional, Named: args.Named}}
}

func (*functionStep) Kind() staterun.StepKind { return staterun.CallsFunction }

func (a *functionStep) Run(ctx context.Context, c *staterun.StepCall) (staterun.StepResult, error) {
	if c.View.Test {
		return predicted(fmt.Sprintf("Function %s would be executed on target %s", a.Name, value.Str(a.Target.expression))), nil
	}
	if _, err := c.Job().Registry.Function(a.Judge); a.Judge != "" && err != nil {
		return staterun.StepResult{}, fmt.Errorf("fail_function: %w", err)
	}
	done, err := a.rollOut(ctx, c, fanout.Request{Function: a.Name, Args: a.args(c.Job().Registry), FalseFails: true, Judge: a.Judge})
	if err != nil {
		return staterun.StepResult{}, err
	}
	if len(done.Returns) == 0 {
		return a.noHosts(done, "No minions responded", true), nil
	}
	started := slices.DeleteFunc(slices.Clone(done.Returns), func(ret result.Return) bool { return ret.Status == result.NotStarted })
	var hosts []string
	for i := range started {
		hosts = append(hosts, started[i].Host)
	}
	success := fmt.Sprintf("Function ran successfully. Function %s ran on %s.", a.Name, strings.Join(hosts, ", "))
	step := a.conclude(c, done, success, "Running function "+a.Name+" failed on minions: ")
	if len(started) > 0 {
		step.Changes = value.MapOf("ret", result.ByHost(started))
	}
	if _, isText := a.Arg.(string); isText {
		step.Warnings = []string{"'arg' should be a list; it was split at spaces."}
	}
	return step, nil
}

func (a *functionStep) Check(ctx context.Context, c Checker, declared *sls.State) Outline {
	outline := c.Match(ctx, a.Targeting, declared.Args.Origin("tgt"), true)
	if outline.Runs = declared.Name; fanout.OnlyLooks(a.Name) {
		outline.Policy.AtMost, outline.Window.Groups, outline.Rounds = nil, nil, nil
	}
	registry := c.Project().Registry
	if _, err := registry.Function(a.Judge); a.Judge != "" && err != nil {
		c.Refuse(diag.Locate(err, declared.Args.Origin("fail_function")))
	}
	function, err := registry.Function(a.Name)
	if err != nil {
		c.Report(diag.Locate(err, cmp.Or(declared.Args.Origin("name"), declared.Origin)))
		return outline
	}
	args := a.args(registry)
	if err := function.Check(args.Positional, args.Named); err != nil {
		if fault := diag.Locate(err, declared.Origin); fault.Code == diag.UnknownArgument || fault.Code == diag.BadArgument {
			c.Refuse(fault)
		} else {
			c.Report(fault)
		}
		return outline
	}
	c.CheckCall(ctx, outline, function, args, declared.Origin)
	return outline
}
