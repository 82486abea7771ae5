package cmd

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

// reporting are the arguments that only states have.
type reporting struct {
	Stateful      stateful `salt:"stateful" help:"The command reports its own changes, as a JSON object or a last line such as changed=yes comment='...'. As a list, '- test_name: COMMAND' is run in its place in a test run."`
	IgnoreTimeout bool     `salt:"ignore_timeout" help:"Count a timeout as success."`
	User          string   `salt:"user" help:"Has no effect, as in Salt, and draws a warning. Use runas."`
	Undo          string   `salt:"undo" help:"A command that takes this one back, if the job is undone. It runs at most once, with the same runas, cwd, env and shell, also if this one has failed."`
}

type runState struct {
	Name string `salt:"name,required" help:"The command."`
	settings
	reporting
}

type scriptState struct {
	Name   string      `salt:"name,required" help:"The script's source. With 'source', any name; words after the first are then the default for 'args'."`
	Source []string    `salt:"source" help:"The script: a salt:// URL, an http(s) URL or a path on the host. Of a list, the first that exists."`
	Args   commandLine `salt:"args" help:"The script's arguments: shell text, or a list of words."`
	settings
	scriptOptions
	reporting
}

func registerStates(r *modules.Registry) {
	// Real state files pass these arguments, which Salt ignores.
	ignores := slices.Concat(ignored, []string{"mode", "makedirs"})
	modules.AddState(r, modules.State[runState]{
		Name: "cmd.run", Ignores: ignores, Undo: undoesByCommand, Decide: decideRun, OnWatch: decideRun, Grouped: true,
		Help: "Runs a command, every time: limit that with creates, unless, onlyif or onchanges. The changes are its pid, retcode, stdout and stderr.",
	})
	modules.AddState(r, modules.State[runState]{
		Name: "cmd.wait", Aliases: []string{"cmd.watch"}, Ignores: ignores, Undo: undoesByCommand, Decide: wait[runState], OnWatch: decideRun,
		Help: "Runs a command only if a state that it watches has changed.",
	})
	modules.AddState(r, modules.State[scriptState]{
		Name: "cmd.script", Ignores: ignores, Undo: undoesByCommand, Decide: decideScript, OnWatch: decideScript,
		Help: "Runs a script through the interpreter on its first line, every time.",
	})
	modules.AddState(r, modules.State[scriptState]{
		Name: "cmd.wait_script", Ignores: ignores, Undo: undoesByCommand, Decide: wait[scriptState], OnWatch: decideScript,
		Help: "Runs a script only if a state that it watches has changed.",
	})
}

func wait[A any](context.Context, *modules.Call, A) (modules.Decision, error) {
	return modules.Decision{}, nil
}

func decideRun(ctx context.Context, c *modules.Call, args runState) (modules.Decision, error) {
	name := args.Stateful.nameFor(c, args.Name)
	keeps, err := args.keeps(ctx, c, name, args.settings)
	if err != nil {
		return modules.Decision{}, err
	}
	decision, err := args.decide(ctx, c, `Command "`+name+`"`, func(ctx context.Context, harmless bool) (outcome, error) {
		command, err := args.command(ctx, c, name)
		if err != nil {
			return outcome{}, err
		}
		command.harmless, command.stateful, command.keeps = harmless, args.Stateful.on, keeps
		return command.run(ctx, c)
	})
	return keepingLate(c, decision, keeps), err
}

func decideScript(ctx context.Context, c *modules.Call, args scriptState) (modules.Decision, error) {
	name := args.Stateful.nameFor(c, args.Name)
	first, rest, _ := strings.Cut(name, " ")
	script := scriptArgs{Source: args.Source, Args: cmp.Or(args.Args, commandLine(rest)), settings: args.settings, scriptOptions: args.scriptOptions}
	if len(script.Source) == 0 {
		script.Source = []string{first}
	}
	keeps, err := args.keeps(ctx, c, name, args.settings)
	if err != nil {
		return modules.Decision{}, err
	}
	decision, err := args.decide(ctx, c, "Command '"+name+"'", func(ctx context.Context, harmless bool) (outcome, error) {
		return script.run(ctx, c, harmless, keeps)
	})
	return keepingLate(c, decision, keeps), err
}

// decide predicts a run. Only a stateful command's test_name runs here.
func (r reporting) decide(ctx context.Context, c *modules.Call, subject string, run func(ctx context.Context, harmless bool) (outcome, error)) (modules.Decision, error) {
	act := func(ctx context.Context) (modules.Outcome, error) {
		if r.User != "" {
			c.Log(modules.Warning, "'user' has no effect on a command, as in Salt: use 'runas'")
		}
		result, err := run(ctx, c.Test)
		if err != nil {
			return modules.Outcome{}, err
		}
		return r.report(subject, result)
	}
	switch {
	case !r.Stateful.on:
		return modules.Decision{Outcome: modules.Outcome{Comment: subject + " would have been executed"}, Act: act}, nil
	case !c.Test || r.Stateful.testName == "":
		return modules.Decision{Act: act}, nil
	}
	predicted, err := act(ctx)
	if err != nil || predicted.Changes.Len() == 0 {
		act = nil
	}
	return modules.Decision{Outcome: predicted, Act: act}, err
}

func (r reporting) report(subject string, result outcome) (modules.Outcome, error) {
	if result.missing != "" {
		return modules.Outcome{Changes: result.value()}, modules.Failf("%s", result.missing)
	}
	if result.timedOut && r.IgnoreTimeout {
		result.retcode = 0
	}
	if r.Stateful.on {
		return reinterpret(result)
	}
	return result.judge(modules.Outcome{Comment: subject + " run", Changes: result.value()})
}

// judge fails a state for its command's exit status. As in Salt, the comment stays: it says only that the command ran, or what that reported.
func (o outcome) judge(state modules.Outcome) (modules.Outcome, error) {
	if o.retcode != 0 {
		return state, modules.Failf("%s", state.Comment)
	}
	return state, nil
}
