package service

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/modules"
)

func restartOnWatch(ctx context.Context, c *modules.Call, args stateArgs) (modules.Decision, error) {
	s, err := find(ctx, c, args.Name, args.Sig)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case !s.running:
		return args.onWatch(s, "started", start), nil
	case args.Reload && args.Force:
		return args.onWatch(s, "forcefully reloaded", forceReload), nil
	case args.Reload:
		return args.onWatch(s, "reloaded", reload), nil
	case args.FullRestart:
		return args.onWatch(s, "fully restarted", stop, start), nil
	}
	return args.onWatch(s, "restarted", restart), nil
}

func stopOnWatch(ctx context.Context, c *modules.Call, args stateArgs) (modules.Decision, error) {
	s, err := find(ctx, c, args.Name, args.Sig)
	if err != nil || down.isReached(s) {
		return modules.Decision{Outcome: comment("Service is already stopped")}, err
	}
	return args.onWatch(s, "stopped", stop), nil
}

func (a stateArgs) onWatch(s *service, done string, orders ...verb) modules.Decision {
	var commands []string
	for _, v := range orders {
		commands = append(commands, a.commands(s, v)...)
	}
	return modules.Decision{Outcome: comment("Service is set to be %s", done), Act: func(ctx context.Context) (modules.Outcome, error) {
		outcome, err := s.change(ctx, "watch", "Service "+done, append(commands, pause(a.InitDelay)...))
		last := orders[len(orders)-1]
		switch {
		case err != nil:
			return outcome, fmt.Errorf("Failed to %s the service: %w", last, err)
		case last != stop && !s.running && !a.NoBlock:
			return outcome, fmt.Errorf("Service %s was %s, but is not running", s.name, done)
		}
		return outcome, nil
	}}
}
