package pkg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/pins"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// upgrade is the upgrade of all packages, or of some.
type upgrade struct {
	*system
	options          options
	scope            scope
	refreshByDefault bool
	some             bool
	names            []string // patterns, if some

	// byName is set if the targets are installed by name and version, in place of the manager's own upgrade.
	byName  bool
	targets []wanted // what is to be installed, if that was asked
	// lackingFixes limits the upgrade to its packages, unless it is nil.
	lackingFixes map[string]bool
	spared       map[string]string // why packages stay behind, though the manager would upgrade them
	warnings     []string
	log          string // the manager's words on the upgrade, or on its simulation
}

func newUpgrade(ctx context.Context, c *modules.Call, o options, how upgrading, names []string) (*upgrade, error) {
	s, err := querySystem(ctx, c, names...)
	if err != nil {
		return nil, err
	}
	u := &upgrade{system: s, options: o, scope: scope{how.DistUpgrade, how.advisories}, names: names, some: how.Pkgs.given || len(names) > 0}
	// A host must not get every upgrade where only a few were asked for.
	others := how.advisories
	others.Security = false
	if _, advises := s.driver.(advisor); how.Security && !advises {
		return nil, fmt.Errorf("The repositories of %s do not mark security fixes, so 'security' cannot be used on this host.", s.program)
	} else if others.given() && !s.habits().knowsAdvisories {
		return nil, errors.New("Only dnf and yum can limit an upgrade by bugfix, advisory or cve.")
	}
	return u, nil
}

// covers reports whether the upgrade is about a package.
func (u *upgrade) covers(name string) bool {
	named := func(pattern string) bool { return glob.Match(u.normalize(pattern), name) }
	return (u.lackingFixes == nil || u.lackingFixes[name]) && (!u.some || (u.has(name, record.present) && slices.ContainsFunc(u.names, named)))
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
	if err == nil {
		err = u.findFixes(ctx)
	}
	u.targets = only(u.asTargets(offers), func(w wanted) bool { return u.covers(w.name) })
	return err
}

// findFixes limits the upgrade to security fixes, if it is to be and the manager does not do that itself.
func (u *upgrade) findFixes(ctx context.Context) error {
	if !u.scope.Security {
		return nil
	}
	names, err := u.insecure(ctx, u.options)
	if err == nil && names == nil {
		u.warnings, names = append(u.warnings, unmarkedFixes), map[string]bool{}
	}
	if !u.habits().knowsAdvisories {
		u.lackingFixes = names
	}
	return err
}

// chooseTargets sets the targets, if the manager's own upgrade would do too much. With evenHeld, holds do not count.
func (u *upgrade) chooseTargets(ctx context.Context, evenHeld bool) (err error) {
	u.byName = u.some || pins.From(ctx) != nil || (u.scope.Security && !u.habits().knowsAdvisories)
	if !u.byName {
		return nil
	}
	u.options.OnlyUpgrade = true
	// Installing a package by name brings its new dependencies.
	u.scope.dist = u.scope.dist || u.habits().keepsBack
	if evenHeld && !u.scope.given() {
		if u.targets, _, u.warnings, err = u.outdated(ctx, slices.Clone(u.names), u.options); err != nil {
			return err
		}
		var more []string
		u.targets, more, err = u.exactly(u.options).withTestedVersions(ctx, u.targets)
		u.warnings = append(u.warnings, more...)
		return err
	}
	if err := u.list(ctx); err != nil {
		return err
	}
	return u.keepToTested(ctx)
}

// keepToTested puts the tested versions in the place of the newest ones, if the job has such.
func (u *upgrade) keepToTested(ctx context.Context) error {
	t, err := u.exactly(u.options).keepingToTested(ctx)
	if t == nil || err != nil {
		return err
	}
	newest := map[string]string{}
	for _, w := range only(u.targets, func(w wanted) bool { return u.has(w.name, record.installed) }) {
		newest[w.name] = w.version
	}
	chosen, err := t.choose(ctx, only(slices.Sorted(maps.Keys(t.set.Versions)), func(name string) bool {
		inScope := u.covers(name) && (newest[name] != "" || !u.scope.given())
		return inScope && u.has(name, record.installed) && !u.has(name, record.held)
	}))
	if err != nil {
		return err
	}
	// Where the database does not tell holds, the list of upgrades does: it leaves those packages out.
	chosen = only(chosen, func(w wanted) bool { return newest[w.name] != "" || u.holds() == "" })
	var warnings []string
	if u.targets, warnings, err = t.complete(ctx, chosen); err != nil {
		return err
	}
	u.warnings, u.spared = append(u.warnings, warnings...), map[string]string{}
	for name, version := range newest {
		if !slices.Contains(u.targets, wanted{name: name, version: version}) && !slices.Contains(t.dragged, name) {
			u.spared[name] = t.untested()
		}
	}
	return nil
}

// predict returns the changes of the targets, and of the packages that they bring along.
func (u *upgrade) predict(ctx context.Context) (*value.Map, error) {
	if err := u.lookAtAll(ctx); err != nil {
		return nil, err
	}
	steps := u.targets
	if u.byName || !u.habits().listsDependencies {
		simulated, out, err := u.exactly(u.options).simulated(ctx, u.targets)
		if err != nil {
			return nil, err
		}
		if out.Err() != nil {
			u.warnings = append(u.warnings, "The upgrade may fail, as its simulation did: "+lastLines(out.Err().Error()))
		} else if len(simulated) > 0 {
			steps = simulated
		}
	}
	changes := value.NewMap()
	for _, w := range steps {
		changes.Set(w.name, change(u.version(w.name), w.version))
	}
	return changes, nil
}

// run upgrades the targets, or all packages. It returns what changed also with an error.
func (u *upgrade) run(ctx context.Context) (outcome modules.Outcome, err error) {
	if u.byName {
		var failed []wanted
		if outcome, failed, err = u.installExact(ctx, u.targets, u.options); err == nil && len(failed) > 0 {
			err = modules.Failf("The following package(s) failed to update: %s", strings.Join(namesOf(failed), ", "))
		}
	} else {
		outcome, err = u.runWhole(ctx)
	}
	outcome.Warnings = slices.Concat(u.warnings, outcome.Warnings)
	if err != nil {
		return outcome, err
	}
	left, err := u.leftBehind(ctx, false)
	outcome.Comment, outcome.Warnings = u.nothingToDo(left), append(outcome.Warnings, left...)
	if outcome.Changes.Len() > 0 || u.options.DownloadOnly {
		outcome.Comment = upgraded
	}
	return outcome, err
}

func (u *upgrade) runWhole(ctx context.Context) (modules.Outcome, error) {
	t := transaction{name: "upgrade", doing: "upgrading packages", command: u.upgrade(u.options, u.scope), options: u.options}
	t.refresh, t.reach = u.dueRefresh(u.options, u.refreshByDefault, true), reach{rehearsal: u.upgrades(u.options, u.scope)}
	d, err := u.transact(ctx, t, u.leftoverProbes(false)...)
	u.log = d.log + "\n" + d.stderr
	if err == nil {
		err = u.findFixes(ctx)
	}
	return modules.Outcome{Changes: d.changes(), Warnings: d.warnings}, err
}

func (u *upgrade) nothingToDo(left []string) string {
	switch {
	case len(left) > 0:
		return allLeft
	case u.scope.given():
		return noneAdvised
	}
	return upToDate
}
