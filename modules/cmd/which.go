package cmd

import (
	"cmp"
	"context"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

type whichArgs struct {
	Cmd string `salt:"cmd,required" help:"The program's name."`
}

type whichBinArgs struct {
	Cmds []string `salt:"cmds,required" help:"Programs' names, in order of preference."`
}

func registerWhich(r *modules.Registry) {
	modules.AddFunction(r, modules.Function[whichArgs]{
		Name: "cmd.which", Help: "Returns the path of a program on PATH, or None.",
		Run: func(ctx context.Context, c *modules.Call, args whichArgs) (modules.Return, error) {
			return which(ctx, c, args.Cmd)
		},
	})
	modules.AddFunction(r, modules.Function[whichBinArgs]{
		Name: "cmd.which_bin", Help: "Returns the path of the first of several programs that is on PATH, or None.",
		Run: func(ctx context.Context, c *modules.Call, args whichBinArgs) (modules.Return, error) {
			return which(ctx, c, args.Cmds...)
		},
	})
	modules.AddFunction(r, modules.Function[whichArgs]{
		Name: "cmd.has_exec", Help: "Says whether a program is on PATH.",
		Run: func(ctx context.Context, c *modules.Call, args whichArgs) (modules.Return, error) {
			found, err := which(ctx, c, args.Cmd)
			return modules.Return{Value: found.Value != nil}, err
		},
	})
}

func which(ctx context.Context, c *modules.Call, names ...string) (modules.Return, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "cmd.which", Script: shell.Args(names...) + whichScript.String()})
	if err != nil || out.Stdout == "" {
		return modules.Return{}, cmp.Or(err, out.Err())
	}
	return modules.Return{Value: out.Stdout}, nil
}
