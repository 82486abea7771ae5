package pkg

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type upgrading struct {
	DistUpgrade bool       `salt:"dist_upgrade" help:"apt, zypper: also install and remove packages, as new dependencies need. A new Debian kernel needs this."`
	Pkgs        wantedList `salt:"pkgs" help:"Upgrade only these packages, if they are installed."`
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
		Help: "Upgrades all packages, and returns the old and new version of each that changed. Unless refresh is false, it first refreshes the indexes, and fails if a repository is down.",
	})
	modules.AddState(r, modules.State[uptodateArgs]{
		Name: "pkg.uptodate", Ignores: ignored, Decide: uptodate,
		Help: "Upgrades all packages. It refreshes the indexes only if asked, and then fails if a repository is down.",
	})
}

func upgradeFunction(ctx context.Context, c *modules.Call, args upgradeArgs) (modules.Return, error) {
	s, err := querySystem(ctx, c, args.names()...)
	if err != nil {
		return modules.Return{}, err
	}
	if args.Name == "" && !args.Pkgs.given {
		d, changes, err := s.upgradeAll(ctx, args.options, true, args.DistUpgrade)
		return returned(c, d, changes, err)
	}
	var targets []wanted
	if args.OnlyUpgrade = true; args.UpdateHolds != nil && *args.UpdateHolds {
		targets, _, err = s.outdated(ctx, args.names(), args.options)
	} else {
		targets, err = s.upgradableOf(ctx, args.names(), args.options, true, args.DistUpgrade)
	}
	if err != nil {
		return modules.Return{}, err
	}
	outcome, _, err := s.installExact(ctx, targets, args.options)
	return returned(c, delta{}, outcome.Changes, err)
}

func (s *system) upgradeAll(ctx context.Context, o options, refreshByDefault, dist bool) (delta, *value.Map, error) {
	due := s.dueRefresh(o, refreshByDefault, true)
	d, err := s.transact(ctx, transaction{name: "upgrade", doing: "upgrading packages", command: s.upgrade(o, dist), options: o, refresh: due})
	return d, d.changes(), err
}

const (
	upToDate    = "System is already up-to-date"
	willUpgrade = "System update will be performed"
	upgraded    = "Upgrade ran successfully"
)

func uptodate(ctx context.Context, c *modules.Call, args uptodateArgs) (modules.Decision, error) {
	s, err := querySystem(ctx, c, namesOf(args.Pkgs.entries)...)
	if err != nil {
		return modules.Decision{}, err
	}
	act := func(ctx context.Context) (modules.Outcome, error) {
		d, changes, err := s.upgradeAll(ctx, args.options, false, args.DistUpgrade)
		comment := upgraded
		if changes.Len() == 0 && !args.DownloadOnly {
			comment = upToDate
		}
		return modules.Outcome{Comment: comment + keptBack(d.log), Changes: changes, Warnings: d.warnings}, err
	}
	// A real run needs no simulation: an upgrade with nothing to do costs the same.
	if !c.Test && !args.Pkgs.given {
		return modules.Decision{Outcome: modules.Outcome{Comment: willUpgrade}, Act: act}, nil
	}
	targets, err := s.upgradable(ctx, args)
	if err != nil || len(targets) == 0 {
		return settled(upToDate), err
	}
	if args.Pkgs.given {
		act = func(ctx context.Context) (modules.Outcome, error) {
			args.OnlyUpgrade = true
			outcome, failed, err := s.installExact(ctx, targets, args.options)
			if outcome.Comment = upgraded; outcome.Failed {
				outcome.Comment = "The following package(s) failed to update: " + strings.Join(namesOf(failed), ", ")
			}
			return outcome, err
		}
	}
	predicted := value.NewMap()
	for _, w := range targets {
		predicted.Set(w.name, change(s.version(w.name), w.version))
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: willUpgrade, Changes: predicted}, Act: act}, nil
}

// upgradable returns what the state would install, and looks up the installed versions of that.
func (s *system) upgradable(ctx context.Context, args uptodateArgs) ([]wanted, error) {
	if args.Pkgs.given {
		return s.upgradableOf(ctx, namesOf(args.Pkgs.entries), args.options, false, args.DistUpgrade)
	}
	targets, err := s.pending(ctx, args.options, false, args.DistUpgrade)
	if err != nil || len(targets) == 0 {
		return nil, err
	}
	s.probes = recordProbes(namesOf(targets))
	return targets, s.lookAgain(ctx)
}

// upgradableOf returns those of the named packages that an upgrade would change. An upgrade leaves held ones alone.
func (s *system) upgradableOf(ctx context.Context, names []string, o options, refreshByDefault, dist bool) ([]wanted, error) {
	// Installing a package by name brings its new dependencies, as only apt's dist-upgrade does.
	targets, err := s.pending(ctx, o, refreshByDefault, dist || s.db == dpkg)
	return only(targets, func(w wanted) bool {
		return s.has(w.name, record.present) && slices.ContainsFunc(names, func(name string) bool { return glob.Match(s.normalize(name), w.name) })
	}), err
}

// keptBack names the upgrades that apt left out, of which "up-to-date" alone would say nothing.
func keptBack(log string) string {
	_, rest, _ := strings.Cut(log, "The following packages have been kept back:\n")
	var names []string
	for line := range strings.Lines(rest) {
		if !strings.HasPrefix(line, " ") {
			break
		}
		names = append(names, strings.Fields(line)...)
	}
	if len(names) == 0 {
		return ""
	}
	return "\nKept back (held, or in need of dist_upgrade): " + strings.Join(names, ", ")
}
