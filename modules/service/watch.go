package service

import (
	"context"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// reaction is what a watched change does to a service, and its words.
type reaction struct {
	orders   []verb
	do, done string
	goal     goal
}

func (a stateArgs) reaction(s *service) reaction {
	switch {
	case !s.running:
		return reaction{[]verb{start}, "start", "started", up}
	case a.Reload && a.Force:
		return reaction{[]verb{forceReload}, "forcefully reload", "forcefully reloaded", up}
	case a.Reload:
		return reaction{[]verb{reload}, "reload", "reloaded", up}
	case a.FullRestart:
		return reaction{[]verb{stop, start}, "fully restart", "fully restarted", up}
	}
	return reaction{[]verb{restart}, "restart", "restarted", up}
}

func restartOnWatch(ctx context.Context, c *modules.Call, args stateArgs) (modules.Decision, error) {
	s, err := findRunning(ctx, c, args.Name, args.Sig)
	if err != nil {
		return modules.Decision{}, err
	}
	return args.reaction(s).decision(s, args), nil
}

func stopOnWatch(ctx context.Context, c *modules.Call, args stateArgs) (modules.Decision, error) {
	s, err := findRunning(ctx, c, args.Name, args.Sig)
	if err != nil {
		return modules.Decision{}, err
	}
	if down.isReached(s) {
		return decide.Settled("Service is already stopped")
	}
	return reaction{[]verb{stop}, "stop", "stopped", down}.decision(s, args), nil
}

func (r reaction) decision(s *service, args stateArgs) modules.Decision {
	var commands []string
	for _, v := range r.orders {
		commands = append(commands, args.commands(s, v)...)
	}
	return modules.Decision{Outcome: comment("Service is set to be %s", r.done), Act: func(ctx context.Context) (modules.Outcome, error) {
		wasRunning := s.running
		if s.running && r.goal.running {
			s.onWatch = r.orders[0]
		}
		out, err := s.do(ctx, "watch", append(commands, pause(args.InitDelay)...)...)
		if err != nil {
			return modules.Outcome{}, err
		}
		var failure modules.Outcome
		if s.running != wasRunning {
			failure.Changes = modules.MapOf(s.name, s.running)
		}
		switch {
		case out.Err() != nil:
			return failure, modules.Failf("Failed to %s the service: %w", r.do, out.Err())
		case args.isQueued(s):
			return s.changed("Service was told to %s", r.do), nil
		case !r.goal.isReached(s):
			return failure, modules.Failf("Service %s is not %s after the order to %s it", s.name, r.goal.condition, r.do)
		}
		return s.changed("Service %s", r.done), nil
	}}
}
