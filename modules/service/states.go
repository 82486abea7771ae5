package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

type stateArgs struct {
	named
	Enable *bool `salt:"enable" help:"Whether the service starts at boot. By default that is left as it is."`
	sigArgs
	InitDelay   time.Duration `salt:"init_delay" help:"Wait this long after starting or stopping the service, before checking on it."`
	Reload      bool          `salt:"reload" help:"For a watched change, reload instead of restarting."`
	Force       bool          `salt:"force" help:"With reload, restart a service that cannot reload."`
	FullRestart bool          `salt:"full_restart" help:"For a watched change, stop the service and start it again, as two orders."`
	ordering
}

type bootArgs struct {
	named
	ordering
}

func registerStates(r *modules.Registry) {
	// These are for Windows, or are passed by real state files and ignored by Salt.
	ignores := []string{"timeout", "restart", "wait", "skip_verify"}
	modules.AddState(r, modules.State[stateArgs]{
		Name: "service.running", Undo: "whether it runs and starts at boot; what a watch has restarted or reloaded is so again", Ignores: ignores, Decide: up.decide, OnWatch: restartOnWatch,
		Help: "Makes sure that a service runs. A watched change restarts or reloads it, unless this state has just started it.",
	})
	modules.AddState(r, modules.State[stateArgs]{
		Name: "service.dead", Undo: "whether it runs and starts at boot; what a watch has restarted or reloaded is so again", Ignores: ignores, Decide: down.decide, OnWatch: stopOnWatch,
		Help: "Makes sure that a service does not run. One that does not exist counts as dead.",
	})
	ignores = slices.Concat(ignores, []string{"enable", "reload", "sig"})
	modules.AddState(r, modules.State[bootArgs]{
		Name: "service.enabled", Undo: "whether it starts at boot", Ignores: ignores, Decide: bootState(true), Help: "Makes sure that a service starts at boot. It does not start it now.",
	})
	modules.AddState(r, modules.State[bootArgs]{
		Name: "service.disabled", Undo: "whether it starts at boot", Ignores: ignores, Decide: bootState(false), Help: "Makes sure that a service does not start at boot. It does not stop it now.",
	})
	modules.AddState(r, modules.State[maskArgs]{Name: "service.masked", Undo: "the mask", Decide: maskState(mask), Help: "Makes sure that a systemd unit is masked."})
	modules.AddState(r, modules.State[maskArgs]{Name: "service.unmasked", Undo: "the mask", Decide: maskState(unmask), Help: "Makes sure that a systemd unit is not masked."})
}

// goal is what service.running or service.dead wants, and its words.
type goal struct {
	running                     bool
	order                       verb
	condition                   string
	wouldHave, setTo, done, not string
}

var (
	up   = goal{true, start, "running", "started", "Service %s is set to start", "Started service %s", "Service %s failed to start"}
	down = goal{false, stop, "dead", "stopped", "Service %s is set to be killed", "Service %s was killed", "Service %s failed to die"}
)

// isReached takes an unsettled service for neither running nor dead.
func (g goal) isReached(s *service) bool {
	return s.running == g.running && (s.running || !s.unsettled)
}

func comment(format string, args ...any) modules.Outcome {
	return modules.Outcome{Comment: fmt.Sprintf(format, args...)}
}

// absent decides for a service that does not exist. As in Salt, a test run takes it that an earlier state makes it.
func (s *service) absent(wouldHave string, fails bool) (modules.Decision, error) {
	outcome, err := comment("The named service %s is not available", s.name), error(nil)
	if fails {
		outcome, err = modules.Outcome{}, decide.NotReady(modules.Failf("%s", outcome.Comment))
	}
	if !s.call.Test || wouldHave == "" {
		return modules.Decision{Outcome: outcome}, err
	}
	return modules.Decision{
		Outcome: comment("Service %s not present; if created in this state run, it would have been %s", s.name, wouldHave),
		Act:     func(context.Context) (modules.Outcome, error) { return outcome, err },
	}, nil
}

func (g goal) decide(ctx context.Context, c *modules.Call, args stateArgs) (modules.Decision, error) {
	s, err := findRunning(ctx, c, args.Name, args.Sig)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case !s.available:
		return s.absent(g.wouldHave, g.running)
	case !g.isReached(s):
		return modules.Decision{Outcome: comment(g.setTo, s.name), Act: func(ctx context.Context) (modules.Outcome, error) { return g.reach(ctx, s, args) }}, nil
	case args.Enable != nil && *args.Enable != s.enabled:
		return s.setAtBoot(*args.Enable, args.ordering), nil
	case len(args.unmasking(s)) > 0:
		return modules.Decision{Outcome: comment("Service %s would be unmasked", s.name), Act: func(ctx context.Context) (modules.Outcome, error) {
			if err := s.change(ctx, unmask, args.unmasking(s)...); err != nil {
				return modules.Outcome{}, err
			}
			return s.changed("Service %s was unmasked", s.name), nil
		}}, nil
	}
	return modules.Decision{Outcome: comment("The service %s is already %s", s.name, g.condition)}, nil
}

// reach starts or stops a service, and sets what it does at boot, in one job.
func (g goal) reach(ctx context.Context, s *service, args stateArgs) (modules.Outcome, error) {
	wasEnabled := s.enabled
	commands := append(args.commands(s, g.order), pause(args.InitDelay)...)
	setsBoot := args.Enable != nil && *args.Enable != wasEnabled
	if setsBoot {
		commands = append(commands, s.command(order{verb: bootVerb(*args.Enable)}))
	}
	out, err := s.do(ctx, g.order, commands...)
	if err != nil {
		return modules.Outcome{}, err
	}
	queued := !g.isReached(s) && args.isQueued(s) && out.Status == 0
	var outcome modules.Outcome
	if s.enabled != wasEnabled {
		outcome.Changes = modules.MapOf(s.name, true)
	} else if g.isReached(s) || queued {
		outcome.Changes = modules.MapOf(s.name, g.running)
	}
	switch {
	case !g.isReached(s) && !queued:
		return outcome, modules.Failf("%w", errors.Join(fmt.Errorf(g.not, s.name), out.Err()))
	case out.Err() != nil && setsBoot:
		return outcome, modules.Failf("Service %s is %s, but was not %sd: %w", s.name, g.condition, bootVerb(*args.Enable), out.Err())
	case out.Err() != nil:
		return outcome, modules.Failf("Service %s is %s, but the order to %s it failed: %w", s.name, g.condition, g.order, out.Err())
	}
	outcome.Comment = g.describe(s, queued, s.enabled != wasEnabled)
	if setsBoot && s.enabled == wasEnabled {
		why, err := s.unmovedAtBoot(bootVerb(*args.Enable))
		if err != nil {
			return outcome, err
		}
		outcome.Comment += "\n" + why
	}
	if args.InitDelay > 0 {
		outcome.Comment += fmt.Sprintf("\nDelayed return for %v seconds", args.InitDelay.Seconds())
	}
	return outcome, nil
}

// describe says what an order that succeeded has done.
func (g goal) describe(s *service, queued, bootChanged bool) string {
	switch {
	case queued && bootChanged:
		return fmt.Sprintf("Service %s has been %sd, and was told to %s", s.name, bootVerb(s.enabled), g.order)
	case queued:
		return fmt.Sprintf("Service %s was told to %s", s.name, g.order)
	case bootChanged:
		return fmt.Sprintf("Service %s has been %sd, and is %s", s.name, bootVerb(s.enabled), g.condition)
	}
	return fmt.Sprintf(g.done, s.name)
}

// unmovedAtBoot explains an order to enable or disable that succeeded, and had no effect.
func (s *service) unmovedAtBoot(v verb) (string, error) {
	if s.fixedAtBoot {
		return fmt.Sprintf("Service %s cannot be %sd: it has no say in whether it starts at boot", s.name, v), nil
	}
	return "", modules.Failf("Service %s is still %sd after the order to %s it", s.name, bootVerb(s.enabled), v)
}

// change runs the commands that carry out an order.
func (s *service) change(ctx context.Context, v verb, commands ...string) error {
	out, err := s.do(ctx, v, commands...)
	if err == nil && out.Err() != nil {
		return modules.Failf("Failed to %s service %s: %w", v, s.name, out.Err())
	}
	return err
}

// changed is a success, with Salt's changes.
func (s *service) changed(format string, args ...any) modules.Outcome {
	return decide.Outcome(modules.MapOf(s.name, true), format, args...)
}

func bootVerb(enabled bool) verb {
	if enabled {
		return enable
	}
	return disable
}

func bootState(enabled bool) func(context.Context, *modules.Call, bootArgs) (modules.Decision, error) {
	return func(ctx context.Context, c *modules.Call, args bootArgs) (modules.Decision, error) {
		s, err := find(ctx, c, args.Name)
		switch {
		case err != nil:
			return modules.Decision{}, err
		case !s.available && enabled:
			return s.absent("enabled", true)
		case !s.available:
			return s.absent("", false)
		case s.enabled == enabled:
			return modules.Decision{Outcome: comment("Service %s is already %sd, and is in the desired state", s.name, bootVerb(enabled))}, nil
		}
		return s.setAtBoot(enabled, args.ordering), nil
	}
}

func (s *service) setAtBoot(enabled bool, o ordering) modules.Decision {
	v := bootVerb(enabled)
	return modules.Decision{Outcome: comment("Service %s set to be %sd", s.name, v), Act: func(ctx context.Context) (modules.Outcome, error) {
		if err := s.change(ctx, v, append(o.unmasking(s), s.command(order{verb: v}))...); err != nil {
			return modules.Outcome{}, err
		}
		if s.enabled != enabled {
			why, err := s.unmovedAtBoot(v)
			return modules.Outcome{Comment: why}, err
		}
		return s.changed("Service %s has been %sd, and is in the desired state", s.name, v), nil
	}}
}

func maskState(v verb) func(context.Context, *modules.Call, maskArgs) (modules.Decision, error) {
	return func(ctx context.Context, c *modules.Call, args maskArgs) (modules.Decision, error) {
		s, err := find(ctx, c, args.Name)
		kind, wanted := "", v == mask
		if args.Runtime {
			kind = "runtime "
		}
		if err != nil {
			return modules.Decision{}, err
		}
		if args.isMasked(s) == wanted {
			return decide.Settled("Service %s is already %s%sed", args.Name, kind, v)
		}
		if err := s.canMask(); err != nil {
			return modules.Decision{}, err
		}
		report := func(tense string) modules.Outcome {
			outcome := comment("Service %s %s %s%sed", s.name, tense, kind, v)
			outcome.Changes = modules.MapOf(kind+"masked", modules.MapOf("old", !wanted, "new", wanted))
			return outcome
		}
		return modules.Decision{Outcome: report("would be"), Act: func(ctx context.Context) (modules.Outcome, error) {
			if err := s.change(ctx, v, args.command(s, v)); err != nil {
				return modules.Outcome{}, err
			}
			if args.isMasked(s) != wanted {
				return modules.Outcome{}, modules.Failf("Failed to %s service %s", v, s.name)
			}
			return report("was"), nil
		}}, nil
	}
}
