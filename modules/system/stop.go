package system

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/modules"
)

type stopArgs struct {
	AtTime moment `salt:"at_time" help:"Minutes to wait, or a time of the host's day as 'hh:mm'. By default, in a few seconds."`
}

// stopSoon leaves time for the answer to come back first. It checks what it can
// beforehand, since nobody will see the command fail.
const stopSoon = `[ "$(id -u)" = 0 ] || { echo "Only root can stop a host: set 'sudo: true' for it" >&2; exit 1; }
command -v %[1]s >/dev/null || { echo '%[1]s: not found' >&2; exit 127; }
(trap '' HUP; sleep 3; exec %[1]s) </dev/null >/dev/null 2>&1 &
`

func registerStops(r *modules.Registry) {
	const caveat = " Success means that this was scheduled: a host that is off cannot be told from one that is cut off."
	modules.AddFunction(r, modules.Function[stopArgs]{
		Name: "system.shutdown", Aliases: []string{"system.poweroff"}, Help: "Powers the host off." + caveat, Run: stop("poweroff", "-P"),
	})
	modules.AddFunction(r, modules.Function[stopArgs]{Name: "system.halt", Help: "Halts the host." + caveat, Run: stop("halt", "-H")})
}

func stop(program, shutdownFlag string) func(context.Context, *modules.Call, stopArgs) (modules.Return, error) {
	return func(ctx context.Context, c *modules.Call, args stopArgs) (modules.Return, error) {
		script := fmt.Sprintf(stopSoon, program)
		if !args.AtTime.isNow() {
			script = "shutdown -h " + shutdownFlag + " " + args.AtTime.String()
		}
		out, err := c.Host.Act(ctx, modules.Action{Name: program, Script: script})
		return returnOf(out), err
	}
}
