// Package service starts, stops and enables services, with systemd, OpenRC or SysV init scripts.
package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/modules"
)

// Register adds the service functions and states.
func Register(r *modules.Registry) {
	registerFunctions(r)
	registerLists(r)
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

// order is a verb and its flags, which only systemd has.
type order struct {
	verb             verb
	noBlock, runtime bool
}

// service is a service as a host reported it.
type service struct {
	name   string
	call   *modules.Call
	driver driver // nil if the name is impossible
	// sig, if set, tells a running service by its processes where there is no systemd.
	sig string
	// mustKnow makes it an error if the host cannot tell whether the service runs.
	mustKnow bool
	// onWatch is the order that a watch is giving, if that makes a running service read its files again.
	onWatch verb
	status
}

// command returns the sh command that gives an order.
func (s *service) command(o order) string {
	if s.driver == nil {
		return "" // send refuses the name
	}
	return s.driver.command(s, o)
}

// canMask returns an error for a host whose init system has no masks.
func (s *service) canMask() error {
	if s.driver != nil && !s.hasUnits {
		return fmt.Errorf("Service masking needs systemd, and this host's init system is '%s'", s.driver.system())
	}
	return nil
}

// send runs commands in one job until one fails. The job outlives the link, so the service may be the SSH server.
func (s *service) send(ctx context.Context, name verb, commands []string, then ...modules.Probe) (modules.Output, error) {
	if !isValidName(s.name) {
		return modules.Output{}, fmt.Errorf("%.80q is not a service's name", s.name)
	}
	if s.prepare != "" {
		commands = append([]string{s.prepare}, commands...)
	}
	return s.call.Host.Act(ctx, modules.Action{Name: string(name), Script: strings.Join(commands, " &&\n"), Then: then, Keeps: s.keeps(name)})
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
		commands = append(commands, s.command(order{verb: unmask}))
	}
	if o.UnmaskRuntime && s.runtimeMasked {
		commands = append(commands, s.command(order{verb: unmask, runtime: true}))
	}
	return commands
}

func (o ordering) commands(s *service, v verb) []string {
	return append(o.unmasking(s), s.command(order{verb: v, noBlock: o.NoBlock}))
}

// isQueued reports whether orders return before the service has obeyed them.
func (o ordering) isQueued(s *service) bool { return o.NoBlock && s.hasUnits }

// pause returns the command that waits, if any.
func pause(d time.Duration) []string {
	if d == 0 {
		return nil
	}
	return []string{fmt.Sprintf("sleep %d", (d+time.Second-1)/time.Second)}
}
