package cmd

import (
	"context"
	"errors"

	"github.com/sshplan/sshplan/modules"
)

type runArgs struct {
	Cmd commandLine `salt:"cmd,required" help:"The command: shell text, or a list of words."`
	settings
	RaiseErr bool `salt:"raise_err" help:"Make an error of a non-zero exit status."`
}

// form is one of the shapes in which a function returns a command's outcome.
type form struct {
	name, help  string
	aliases     []string
	mergeStderr bool
	background  bool
	statusOnly  bool
	pick        func(outcome) modules.Value
}

func stdoutOf(o outcome) modules.Value  { return o.stdout }
func stderrOf(o outcome) modules.Value  { return o.stderr }
func retcodeOf(o outcome) modules.Value { return o.retcode }
func allOf(o outcome) modules.Value     { return o.value() }
func pidOf(o outcome) modules.Value     { return modules.MapOf("pid", o.pid) }

func registerFunctions(r *modules.Registry) {
	for _, f := range []form{
		{name: "cmd.run", aliases: []string{"cmd.shell"}, mergeStderr: true, pick: stdoutOf, help: "Runs a command and returns its stdout and stderr together."},
		{name: "cmd.run_all", pick: allOf, help: "Runs a command and returns its pid, retcode, stdout and stderr."},
		{name: "cmd.run_stdout", pick: stdoutOf, help: "Runs a command and returns its stdout."},
		{name: "cmd.run_stderr", pick: stderrOf, help: "Runs a command and returns its stderr."},
		{name: "cmd.retcode", mergeStderr: true, statusOnly: true, pick: retcodeOf, help: "Runs a command and returns its exit status."},
		{name: "cmd.run_bg", background: true, pick: pidOf, help: "Starts a command in the background and returns its pid."},
	} {
		modules.AddFunction(r, modules.Function[runArgs]{Name: f.name, Aliases: f.aliases, Help: f.help, Ignores: ignored, Run: f.runCommand})
	}
	for _, f := range []form{
		{name: "cmd.script", pick: allOf, help: "Runs a script from the file roots, the host or a URL, and returns its pid, retcode, stdout and stderr."},
		{name: "cmd.script_retcode", pick: retcodeOf, help: "Runs a script as cmd.script does, and returns its exit status."},
	} {
		modules.AddFunction(r, modules.Function[scriptArgs]{Name: f.name, Help: f.help, Ignores: ignored, Run: f.runScript})
	}
}

func (f form) runCommand(ctx context.Context, c *modules.Call, args runArgs) (modules.Return, error) {
	args.RedirectStderr = args.RedirectStderr || f.mergeStderr
	args.Background = args.Background || f.background
	command, err := args.command(ctx, c, string(args.Cmd))
	if err != nil {
		return modules.Return{}, err
	}
	command.statusOnly = f.statusOnly && !args.RaiseErr
	result, err := command.run(ctx, c)
	if err != nil {
		return modules.Return{}, err
	}
	ret := f.shape(result, args.settings)
	if args.RaiseErr && ret.Retcode != 0 {
		return modules.Return{}, errors.New(result.stdout + result.stderr)
	}
	return ret, nil
}

func (f form) runScript(ctx context.Context, c *modules.Call, args scriptArgs) (modules.Return, error) {
	result, err := args.run(ctx, c, false, nil)
	return f.shape(result, args.settings), err
}

func (f form) shape(result outcome, s settings) modules.Return {
	ret := modules.Return{Value: f.pick(result)}
	if !s.IgnoreRetcode {
		ret.Retcode = result.retcode
	}
	return ret
}
