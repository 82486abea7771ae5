package pkg

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type pendingArgs struct {
	Refresh bool `salt:"refresh" default:"true" help:"Refresh the package indexes first."`
	lockArgs
}

func registerPending(r *modules.Registry) {
	modules.AddFunction(r, modules.Function[pendingArgs]{
		Name: "pkg.pending", Run: pendingPatches,
		Help: "Returns what a host is waiting for: 'upgrades' and 'security' (None if the host cannot tell) with their versions, " +
			"the 'held' and 'kept_back' packages, 'running_kernel', 'newest_kernel' and 'reboot_required'. It installs nothing.",
	})
}

func pendingPatches(ctx context.Context, c *modules.Call, args pendingArgs) (modules.Return, error) {
	// With NoBest, dnf names an upgrade whose dependencies are broken, instead of failing.
	u, err := newUpgrade(ctx, c, options{Refresh: &args.Refresh, NoBest: true, lockArgs: args.lockArgs}, upgrading{}, nil)
	if err != nil {
		return modules.Return{}, err
	}
	held, keptBack, err := u.survey(ctx)
	if err != nil {
		return modules.Return{}, err
	}
	insecure, err := u.insecure(ctx, u.options)
	if err != nil {
		return modules.Return{}, err
	}
	var security modules.Value
	if insecure != nil {
		security = versionsOf(only(u.targets, func(w wanted) bool { return insecure[w.name] }))
	}
	kernels, err := c.Run(ctx, "system.kernels", modules.Args{})
	if err != nil {
		return modules.Return{}, err
	}
	required, err := c.Run(ctx, "system.reboot_required", modules.Args{})
	if err != nil {
		return modules.Return{}, err
	}
	releases, _ := kernels.Value.(*value.Map)
	running, _ := releases.Get("running")
	newest, _ := releases.Get("newest")
	return modules.Return{Value: value.MapOf(
		"upgrades", versionsOf(u.targets), "security", security, "held", value.Strings(held), "kept_back", value.Strings(keptBack),
		"running_kernel", running, "newest_kernel", newest, "reboot_required", required.Value,
	)}, nil
}

// survey sets the targets as pkg.list_upgrades has them. It returns the held packages, and the others that a plain upgrade leaves out.
func (u *upgrade) survey(ctx context.Context) (held, keptBack []string, err error) {
	if err := u.list(ctx); err != nil {
		return nil, nil, err
	}
	left, err := u.findLeftovers(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	if u.habits().keepsBack {
		u.scope.dist, u.targets = true, nil
		if err := u.list(ctx); err != nil {
			return nil, nil, err
		}
	}
	if held, err = u.allHeld(ctx); err != nil {
		return nil, nil, err
	}
	for name := range left {
		if !slices.Contains(held, name) {
			keptBack = append(keptBack, name)
		}
	}
	slices.Sort(keptBack)
	return held, keptBack, nil
}

// allHeld returns every held package, sorted. Without the plugin for holds, dnf and yum have none.
func (s *system) allHeld(ctx context.Context) ([]string, error) {
	if s.holds() == "" {
		err := s.lookAtAll(ctx)
		return s.namesIf(record.held), err
	}
	out, err := s.call.Look(ctx, s.holdsProbe())
	if err != nil || lineWith(out, "No such command") != "" {
		return nil, err
	}
	return slices.Compact(slices.Sorted(slices.Values(s.parseHolds(out.Stdout)))), out.Err()
}

func versionsOf(list []wanted) *value.Map {
	versions := value.NewMap()
	for _, w := range list {
		versions.Set(w.name, w.version)
	}
	return versions
}
