// Package service starts, stops and enables services, with systemd or, where
// that does not run, with init scripts.
package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// Register adds the service functions and states.
func Register(r *modules.Registry) {
	registerFunctions(r)
	registerStates(r)
}

// verb is an order for a service, as systemctl spells it.
type verb string

const (
	start       verb = "start"
	stop        verb = "stop"
	restart     verb = "restart"
	reload      verb = "reload"
	forceReload verb = "force-reload"
	enable      verb = "enable"
	disable     verb = "disable"
	mask        verb = "mask"
	unmask      verb = "unmask"
)

// service is a service as a host reported it.
type service struct {
	name string
	call *modules.Call
	// sig, if set, tells a running service by its processes where there is no systemd.
	sig string
	status
}

// command returns the sh command that gives an order. The flags are systemctl's.
func (s *service) command(v verb, flags ...string) string {
	if s.systemd {
		unit := unitName(s.name)
		// systemctl will not enable or disable a unit by its alias.
		if (v == enable || v == disable) && s.id != "" {
			unit = s.id
		}
		return "systemctl " + shell.Join(append(flags, string(v), "--", unit)...)
	}
	name := shell.Quote(s.name)
	switch v {
	case enable:
		return fmt.Sprintf(atBoot, "update-rc.d "+name+" defaults && update-rc.d "+name+" enable", "chkconfig "+name+" on", "rc-update add "+name+" default")
	case disable:
		return fmt.Sprintf(atBoot, "update-rc.d "+name+" disable", "chkconfig "+name+" off", "rc-update --all del "+name)
	case mask, unmask:
		return "{ echo 'Service masking needs systemd' >&2; false; }"
	}
	return "service " + name + " " + string(v)
}

const atBoot = "if command -v update-rc.d >/dev/null; then %s; elif command -v chkconfig >/dev/null; then %s; else %s; fi"

// send runs commands in one job until one fails. The job outlives the link, so the service may be the SSH server.
func (s *service) send(ctx context.Context, name verb, commands []string, then ...modules.Probe) (modules.Output, error) {
	if !isValidName(s.name) {
		return modules.Output{}, fmt.Errorf("%.80q is not a service's name", s.name)
	}
	if s.stale {
		commands = append([]string{"systemctl daemon-reload"}, commands...)
	}
	return s.call.Host.Act(ctx, modules.Action{Name: string(name), Script: strings.Join(commands, " &&\n"), Then: then})
}

// do sends commands, and looks at the service again in the same round trip.
func (s *service) do(ctx context.Context, name verb, commands ...string) (modules.Output, error) {
	out, err := s.send(ctx, name, commands, s.probe())
	if err != nil {
		return out, err
	}
	return out, s.look(ctx)
}

// ordering is the arguments of an order that starts or stops a service.
type ordering struct {
	NoBlock       bool `salt:"no_block" help:"systemd: do not wait for the service to start or stop."`
	Unmask        bool `salt:"unmask" help:"systemd: unmask the service first."`
	UnmaskRuntime bool `salt:"unmask_runtime" help:"systemd: remove a runtime mask first."`
}

// unmasking returns the commands that lift the masks, as far as that is wanted.
func (o ordering) unmasking(s *service) []string {
	var commands []string
	if o.Unmask && s.masked {
		commands = append(commands, s.command(unmask))
	}
	if o.UnmaskRuntime && s.runtimeMasked {
		commands = append(commands, s.command(unmask, "--runtime"))
	}
	return commands
}

func (o ordering) commands(s *service, v verb) []string {
	if o.NoBlock {
		return append(o.unmasking(s), s.command(v, "--no-block"))
	}
	return append(o.unmasking(s), s.command(v))
}

// pause returns the command that waits, if any.
func pause(d time.Duration) []string {
	if d == 0 {
		return nil
	}
	return []string{fmt.Sprintf("sleep %d", (d+time.Second-1)/time.Second)}
}
