package pkg

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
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
		Name: "pkg.uptodate", Ignores: ignored, Decide: uptodate,
		Help: "Upgrades all packages. What it leaves behind is named in a warning. It refreshes the indexes only if asked, and then fails if a repository is down.",
	})
}

// upgrade is the upgrade of all packages, or of some.
type upgrade struct {
	*system
	options          options
	scope            scope
	refreshByDefault bool
	some             bool
	names            []string // patterns, if some

	targets []wanted // what is yet to be installed, if that was asked
	log     string   // the manager's words on the upgrade, or on its simulation
}

func newUpgrade(ctx context.Context, c *modules.Call, o options, how upgrading, names []string) (*upgrade, error) {
	s, err := querySystem(ctx, c, names...)
	if err != nil {
		return nil, err
	}
	u := &upgrade{system: s, options: o, scope: scope{how.DistUpgrade, how.advisories}, names: names, some: how.Pkgs.given || len(names) > 0}
	if u.some {
		u.options.OnlyUpgrade = true
		// Installing a package by name brings its new dependencies.
		u.scope.dist = u.scope.dist || s.habits().keepsBack
	}
	return u, u.checkScope()
}

// checkScope keeps a host from getting every upgrade where only a few were asked for.
func (u *upgrade) checkScope() error {
	if u.scope.given() && !u.habits().knowsAdvisories {
		return errors.New("Only dnf and yum can limit an upgrade by security, bugfix, advisory or cve.")
	}
	return nil
}

// covers reports whether the upgrade is about a package.
func (u *upgrade) covers(name string) bool {
	named := func(pattern string) bool { return glob.Match(u.normalize(pattern), name) }
	return !u.some || (u.has(name, record.present) && slices.ContainsFunc(u.names, named))
}

// list refreshes the indexes if that is due, and sets the targets, sorted. Held packages are not among them.
func (u *upgrade) list(ctx context.Context) (err error) {
	probe := modules.Probe{Name: "pkg.upgrades", Script: u.upgrades(u.options, u.scope)}
	if _, err := u.dueRefresh(u.options, u.refreshByDefault, true).run(ctx, u.system, probe); err != nil {
		return err
	}
	if u.log, err = u.ask(ctx, "upgrades", probe); err != nil {
		return err
	}
	offers, err := u.parseUpgrades(u.log)
	versions := map[string]string{}
	for _, o := range offers {
		versions[u.key(o.name, o.arch)] = o.version
	}
	for _, name := range only(slices.Sorted(maps.Keys(versions)), u.covers) {
		u.targets = append(u.targets, wanted{name: name, version: versions[name]})
	}
	return err
}

// run upgrades the targets, or all packages. It returns what changed also with an error.
func (u *upgrade) run(ctx context.Context) (outcome modules.Outcome, err error) {
	if u.some {
		var failed []wanted
		if outcome, failed, err = u.installExact(ctx, u.targets, u.options); err == nil && len(failed) > 0 {
			err = modules.Failf("The following package(s) failed to update: %s", strings.Join(namesOf(failed), ", "))
		}
	} else {
		t := transaction{name: "upgrade", doing: "upgrading packages", command: u.driver.upgrade(u.options, u.scope), options: u.options}
		t.refresh = u.dueRefresh(u.options, u.refreshByDefault, true)
		var d delta
		d, err = u.transact(ctx, t, u.leftoverProbes(false)...)
		outcome, u.log = modules.Outcome{Changes: d.changes(), Warnings: d.warnings}, d.log+"\n"+d.stderr
	}
	if err != nil {
		return outcome, err
	}
	u.targets = nil
	left, err := u.leftBehind(ctx, false)
	outcome.Comment, outcome.Warnings = nothingToDo(left), append(outcome.Warnings, left...)
	if outcome.Changes.Len() > 0 || u.options.DownloadOnly {
		outcome.Comment = upgraded
	}
	return outcome, err
}

const (
	upToDate    = "System is already up-to-date"
	allLeft     = "No package can be upgraded, though some have newer versions"
	willUpgrade = "System update will be performed"
	upgraded    = "Upgrade ran successfully"
)

func nothingToDo(left []string) string {
	if len(left) > 0 {
		return allLeft
	}
	return upToDate
}

func upgradeFunction(ctx context.Context, c *modules.Call, args upgradeArgs) (modules.Return, error) {
	u, err := newUpgrade(ctx, c, args.options, args.upgrading, args.names())
	if err != nil {
		return modules.Return{}, err
	}
	u.refreshByDefault = true
	if u.some && args.UpdateHolds != nil && *args.UpdateHolds {
		u.targets, _, err = u.outdated(ctx, args.names(), u.options)
	} else if u.some {
		err = u.list(ctx)
	}
	if err != nil {
		return modules.Return{}, err
	}
	outcome, err := u.run(ctx)
	return returned(c, delta{warnings: outcome.Warnings}, outcome.Changes, err)
}

func uptodate(ctx context.Context, c *modules.Call, args uptodateArgs) (modules.Decision, error) {
	u, err := newUpgrade(ctx, c, args.options, args.upgrading, namesOf(args.Pkgs.entries))
	if err != nil {
		return modules.Decision{}, err
	}
	decision := modules.Decision{Outcome: modules.Outcome{Comment: willUpgrade}, Act: u.run}
	// A real run needs no simulation: an upgrade with nothing to do costs the same.
	if !c.Test && !u.some {
		return decision, nil
	}
	if err := u.list(ctx); err != nil {
		return modules.Decision{}, err
	}
	if c.Test || len(u.targets) == 0 {
		if decision.Warnings, err = u.leftBehind(ctx, !u.some); err != nil {
			return modules.Decision{}, err
		}
	}
	if len(u.targets) == 0 {
		return modules.Decision{Outcome: modules.Outcome{Comment: nothingToDo(decision.Warnings), Warnings: decision.Warnings}}, nil
	}
	if !u.some {
		u.probes = recordProbes(namesOf(u.targets))
		if err := u.lookAgain(ctx); err != nil {
			return modules.Decision{}, err
		}
	}
	decision.Changes = value.NewMap()
	for _, w := range u.targets {
		decision.Changes.Set(w.name, change(u.version(w.name), w.version))
	}
	return decision, nil
}
