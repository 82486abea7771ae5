package cmd

import (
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

// searchPath walks PATH itself, as "command -v" would name the shell's built-ins.
const searchPath = `
set -f; IFS=:
found() { if [ -f "$1" ] && [ -x "$1" ]; then printf %s "$1"; exit; fi; }
for name; do
	case $name in
	*/*) found "$name";;
	*) for dir in $PATH; do found "$dir/$name"; done;;
	esac
done`

func which(ctx context.Context, c *modules.Call, names ...string) (modules.Return, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "cmd.which", Script: "set -- " + shell.Join(names...) + searchPath})
	if err != nil || out.Stdout == "" {
		return modules.Return{}, err
	}
	return modules.Return{Value: out.Stdout}, nil
}
