package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type named struct {
	Name string `salt:"name,required" help:"The service, or any systemd unit with its suffix."`
}

type orderArgs struct {
	named
	ordering
}

type sigArgs struct {
	Sig string `salt:"sig" help:"Without systemd: a regular expression for the command line of the service's process, to use instead of its script's status."`
}

type statusArgs struct {
	named
	sigArgs
}

type maskArgs struct {
	named
	Runtime bool `salt:"runtime" help:"The mask that lasts only until the next boot."`
}

func (a maskArgs) isMasked(s *service) bool {
	return (a.Runtime && s.runtimeMasked) || (!a.Runtime && s.masked)
}

func (a maskArgs) command(s *service, v verb) string {
	return s.command(order{verb: v, runtime: a.Runtime})
}

func registerFunctions(r *modules.Registry) {
	const returns = " Returns true, or fails and says why."
	for v, help := range map[verb]string{
		start: "Starts a service.", stop: "Stops a service.", restart: "Restarts a service.",
		reload: "Has a service read its configuration again.", forceReload: "Reloads a service, or restarts it if it cannot reload.",
		enable: "Has a service start at boot.", disable: "Keeps a service from starting at boot.",
	} {
		modules.AddFunction(r, modules.Function[orderArgs]{
			Name: "service." + strings.ReplaceAll(string(v), "-", "_"), Help: help + returns,
			Run: func(ctx context.Context, c *modules.Call, args orderArgs) (modules.Return, error) {
				return give(ctx, c, args.Name, v, func(s *service) []string { return args.commands(s, v) })
			},
		})
	}
	for v, help := range map[verb]string{mask: "Masks a systemd unit, so that nothing can start it.", unmask: "Unmasks a systemd unit."} {
		modules.AddFunction(r, modules.Function[maskArgs]{
			Name: "service." + string(v), Help: help + returns,
			Run: func(ctx context.Context, c *modules.Call, args maskArgs) (modules.Return, error) {
				return give(ctx, c, args.Name, v, func(s *service) []string { return []string{args.command(s, v)} })
			},
		})
	}
	modules.AddFunction(r, modules.Function[struct{}]{
		Name: "service.systemctl_reload", Help: "Has systemd read its unit files again." + returns,
		Run: func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Return, error) {
			return modules.Return{Value: true}, c.Do(ctx, modules.Action{Name: "daemon-reload", Script: daemonReload, Repeatable: true, Keeps: []modules.Thing{unitFiles}})
		},
	})
	registerQuestions(r)
}

// give gives an order for a function.
func give(ctx context.Context, c *modules.Call, name string, v verb, commands func(*service) []string) (modules.Return, error) {
	s, err := find(ctx, c, name)
	if err == nil && (v == mask || v == unmask) {
		err = s.canMask()
	}
	if err != nil {
		return modules.Return{}, err
	}
	out, err := s.send(ctx, v, commands(s))
	if err != nil {
		return modules.Return{}, err
	}
	// Salt's systemd module answers false for these two, and raises an error for the others.
	if out.Err() != nil && (v == stop || v == disable) {
		c.Log(modules.Warning, out.Err().Error())
		return modules.Return{Value: false, Retcode: out.Status}, nil
	}
	return modules.Return{Value: out.Err() == nil}, out.Err()
}

func registerQuestions(r *modules.Registry) {
	for _, q := range []struct {
		name, help string
		answer     func(*service) bool
	}{
		{"available", "Says whether a service exists.", func(s *service) bool { return s.available }},
		{"missing", "Says whether a service does not exist.", func(s *service) bool { return !s.available }},
		{"enabled", "Says whether a service starts at boot.", func(s *service) bool { return s.enabled }},
		{"disabled", "Says whether a service does not start at boot.", func(s *service) bool { return !s.enabled }},
	} {
		modules.AddFunction(r, modules.Function[named]{
			Name: "service." + q.name, Help: q.help,
			Run: func(ctx context.Context, c *modules.Call, args named) (modules.Return, error) {
				s, err := find(ctx, c, args.Name)
				return modules.Return{Value: q.answer(s)}, err
			},
		})
	}
	modules.AddFunction(r, modules.Function[maskArgs]{
		Name: "service.masked", Help: "Says whether a systemd unit is masked.",
		Run: func(ctx context.Context, c *modules.Call, args maskArgs) (modules.Return, error) {
			s, err := find(ctx, c, args.Name)
			return modules.Return{Value: args.isMasked(s)}, err
		},
	})
	modules.AddFunction(r, modules.Function[statusArgs]{
		Name: "service.status", Run: statusFunction, Help: "Says whether a service runs. For a name with wildcards it returns a map.",
	})
	modules.AddFunction(r, modules.Function[struct{}]{
		Name: "service.get_all", Help: "Returns the names of all services.",
		Run: func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Return, error) {
			names, err := allNames(ctx, c)
			return modules.Return{Value: value.Strings(names)}, err
		},
	})
}

func statusFunction(ctx context.Context, c *modules.Call, args statusArgs) (modules.Return, error) {
	if !strings.ContainsAny(args.Name, "*?[") {
		s, err := findRunning(ctx, c, args.Name, args.Sig)
		return modules.Return{Value: s.running}, err
	}
	names, err := allNames(ctx, c)
	if err != nil {
		return modules.Return{}, err
	}
	var probes []modules.Probe
	for _, name := range names {
		if glob.Match(args.Name, name) && isValidName(name) {
			probes = append(probes, modules.Probe{Kind: statusKind, Subject: name})
		}
	}
	answers, err := c.Host.Look(ctx, probes...)
	running := value.NewMap()
	for i, answer := range answers {
		s := &service{name: probes[i].Subject, call: c, mustKnow: true}
		if err := s.read(ctx, answer); err != nil {
			return modules.Return{}, err
		}
		running.Set(s.name, s.running)
	}
	return modules.Return{Value: running}, err
}

// askNames prints "Init=SYSTEM" first. The first release did not.
var askNames = "printf Init=\n" + onEachSystem(driver.list)

func allNames(ctx context.Context, c *modules.Call) ([]string, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "service.list", Script: askNames})
	if err != nil {
		return nil, err
	}
	if err := out.Err(); err != nil {
		return nil, fmt.Errorf("Failed to list the services: %w", err)
	}
	var names []string
	for line := range strings.Lines(out.Stdout) {
		if system, found := strings.CutPrefix(strings.TrimSpace(line), "Init="); found {
			if _, err := driverFor(ctx, c, system); err != nil {
				return nil, err
			}
		} else if words := strings.Fields(line); len(words) > 0 {
			names = append(names, strings.TrimSuffix(words[0], ".service"))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
