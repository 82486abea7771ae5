package pkg

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/modules"
)

type upgrading struct {
	DistUpgrade bool       `salt:"dist_upgrade" help:"apt, zypper: also install and remove packages, as new dependencies need. A new kernel of Debian or Ubuntu needs this. The other managers always do so."`
	Pkgs        wantedList `salt:"pkgs" help:"Upgrade only these packages, if they are installed."`
	advisories
}

func (u upgrading) Validate() error { return checkNames(namesOf(u.Pkgs.entries)) }

type upgradeArgs struct {
	options
	upgrading
	Name string `salt:"name" help:"Upgrade only this package."`
}

func (a upgradeArgs) names() []string {
	return namesOf(selection{Name: a.Name, Pkgs: a.Pkgs}.packages())
}

func (a upgradeArgs) Validate() error { return checkNames(a.names()) }

type uptodateArgs struct {
	Name string `salt:"name" help:"Any name."`
	options
	upgrading
}

func registerUpgrade(r *modules.Registry) {
	modules.AddFunction(r, modules.Function[upgradeArgs]{
		Name: "pkg.upgrade", Ignores: ignored, Run: upgradeFunction,
		Help: "Upgrades all packages, and returns the old and new version of each that changed. What it leaves behind is named in a warning. Unless refresh is false, it first refreshes the indexes, and fails if a repository is down.",
	})
	modules.AddState(r, modules.State[uptodateArgs]{
		Name: "pkg.uptodate", Undo: undoesPackages, Ignores: ignored, Decide: uptodate,
		Help: "Upgrades all packages. What it leaves behind is named in a warning. It refreshes the indexes only if asked, and then fails if a repository is down.",
	})
}

const (
	upToDate    = "System is already up-to-date"
	allLeft     = "No package can be upgraded, though some have newer versions"
	noneAdvised = "No upgrade of the kind that was asked for is known"
	willUpgrade = "System update will be performed"
	upgraded    = "Upgrade ran successfully"
)

func upgradeFunction(ctx context.Context, c *modules.Call, args upgradeArgs) (modules.Return, error) {
	u, err := newUpgrade(ctx, c, args.options, args.upgrading, args.names())
	if err != nil {
		return modules.Return{}, err
	}
	u.refreshByDefault = true
	if err := u.chooseTargets(ctx, u.some && args.UpdateHolds != nil && *args.UpdateHolds); err != nil {
		return modules.Return{}, err
	}
	outcome, err := u.run(ctx)
	return returned(c, delta{warnings: outcome.Warnings}, outcome.Changes, err)
}

func uptodate(ctx context.Context, c *modules.Call, args uptodateArgs) (modules.Decision, error) {
	u, err := newUpgrade(ctx, c, args.options, args.upgrading, namesOf(args.Pkgs.entries))
	if err == nil {
		err = u.chooseTargets(ctx, false)
	}
	if err != nil {
		return modules.Decision{}, err
	}
	decision := modules.Decision{Outcome: modules.Outcome{Comment: willUpgrade}, Act: u.run}
	// A real run needs no simulation: an upgrade with nothing to do costs the same.
	if !c.Test && (!u.byName || len(u.targets) > 0) {
		return decision, nil
	}
	if !u.byName {
		if err := u.list(ctx); err != nil {
			return modules.Decision{}, err
		}
	}
	left, err := u.leftBehind(ctx, !u.byName)
	if err != nil {
		return modules.Decision{}, err
	}
	if len(u.targets) == 0 {
		decision = settled(u.nothingToDo(left))
	} else {
		decision.Changes, err = u.predict(ctx)
		decision.Keeps = u.forTest(u.reachOfWanted(u.targets, u.options), u.options)
	}
	decision.Warnings = slices.Concat(u.warnings, left)
	return decision, err
}
