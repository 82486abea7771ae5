package service

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// A driver speaks to one init system.
type driver interface {
	system() platform.Init
	// ask returns sh that prints lines "NAME Key=value" about services. "$@" holds each one's name and unit.
	ask(names []string) string
	// read makes sense of one service's lines.
	read(is properties) status
	// list returns sh that prints a line for each service, which starts with its name.
	list() string
	// command returns sh that gives an order, as one command.
	command(s *service, o order) string
}

var drivers = []driver{systemd{}, openRC{}, sysv{}}

// onEachSystem returns sh that prints the name of the host's init system, and runs its driver's script.
// Choosing on the host saves a round trip.
func onEachSystem(script func(driver) string) string {
	var text strings.Builder
	text.WriteString(platform.DetectInit + linkedScript.String() + "echo \"$init\"\ncase $init in\n")
	for _, d := range drivers {
		text.WriteString(string(d.system()) + ")\n" + script(d) + "\n;;\n")
	}
	return text.String() + "esac\n"
}

// driverFor returns the driver of an init system, or refuses the host.
func driverFor(ctx context.Context, c *modules.Call, system string) (driver, error) {
	if system == "" {
		return sysv{}, nil // a check has no host to ask
	}
	for _, d := range drivers {
		if string(d.system()) == system {
			return d, nil
		}
	}
	host, err := platform.Of(ctx, c)
	if err != nil {
		return nil, err
	}
	return nil, host.Unsupported("init system", system, "systemd", "OpenRC", "SysV init scripts")
}

// listInitScripts prints the names of the scripts in /etc/init.d.
const listInitScripts = `for script in /etc/init.d/*; do if [ -f "$script" ] && [ -x "$script" ]; then printf '%s\n' "${script##*/}"; fi; done`
