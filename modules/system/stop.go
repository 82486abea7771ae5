package system

import (
	"context"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

type stopArgs struct {
	AtTime shutdownTime `salt:"at_time" help:"Minutes to wait, or a time of the host's day as 'hh:mm'. By default, in a few seconds."`
}

func registerStops(r *modules.Registry) {
	const caveat = " Success means that this was scheduled: a host that is off cannot be told from one that is cut off."
	modules.AddFunction(r, modules.Function[stopArgs]{
		Name: "system.shutdown", Aliases: []string{"system.poweroff"}, Help: "Powers the host off." + caveat, Run: stop("poweroff", "-P"),
	})
	modules.AddFunction(r, modules.Function[stopArgs]{Name: "system.halt", Help: "Halts the host." + caveat, Run: stop("halt", "-H")})
}

func stop(program, shutdownFlag string) func(context.Context, *modules.Call, stopArgs) (modules.Return, error) {
	return func(ctx context.Context, c *modules.Call, args stopArgs) (modules.Return, error) {
		script := mayStopScript.With(shell.Vars{"program": program}) + stopScript.String()
		if !args.AtTime.isNow() {
			script = args.AtTime.script("-h "+shutdownFlag, program)
		}
		out, err := c.Host.Act(ctx, modules.Action{Name: program, Script: script})
		return returnOf(out), err
	}
}
