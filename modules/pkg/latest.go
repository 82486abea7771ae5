package pkg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

type latestArgs struct {
	Name string     `salt:"name" help:"The package. Not used if 'pkgs' is given."`
	Pkgs wantedList `salt:"pkgs" help:"Several packages, in one transaction."`
	options
}

func (a latestArgs) names() []string {
	return namesOf(selection{Name: a.Name, Pkgs: a.Pkgs}.packages())
}

func (a latestArgs) Validate() error {
	if slices.Contains(a.names(), everything) {
		return errors.New("'*' is not a package's name. To upgrade all packages, use pkg.uptodate")
	}
	return checkNames(a.names())
}

func registerLatest(r *modules.Registry) {
	modules.AddState(r, modules.State[latestArgs]{
		Name: "pkg.latest", Undo: undoesPackages, Ignores: ignored, Decide: latest, OnWatch: latest,
		Help: "Makes sure that packages are installed in their newest versions. Unless refresh is false, it first refreshes the indexes, once a run, and fails if a repository is down.",
	})
}

func latest(ctx context.Context, c *modules.Call, args latestArgs) (modules.Decision, error) {
	named, with := joined(ctx, c, selection{Name: args.Name, Pkgs: args.Pkgs}.packages())
	names := namesOf(named)
	if len(names) == 0 {
		return settled("No packages to install provided"), nil
	}
	s, err := querySystem(ctx, c, names...)
	if err != nil {
		return modules.Decision{}, err
	}
	targets, current, warnings, err := s.outdated(ctx, names, args.options)
	if err != nil {
		return modules.Decision{}, err
	}
	if len(targets) == 0 {
		comment := "All packages are up-to-date (" + strings.Join(current, ", ") + ")."
		if len(warnings) > 0 {
			comment = allLeft
		} else if len(current) == 1 {
			comment = "Package " + current[0] + " is already up-to-date"
		}
		return modules.Decision{Outcome: modules.Outcome{Comment: comment, Warnings: warnings}}, nil
	}
	exact, more, err := s.exactly(args.options).withTestedVersions(ctx, targets)
	if err != nil {
		return modules.Decision{}, err
	}
	warnings = append(warnings, more...)
	report := func(verb string, list []wanted) string {
		comment := "The following packages " + verb + ": " + strings.Join(namesOf(list), ", ")
		if len(current) > 0 {
			comment += "\nThe following packages were already up-to-date: " + strings.Join(current, ", ")
		}
		return comment
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: report("would be installed/upgraded", targets), Warnings: warnings},
		Keeps:   s.forTest(s.reachOfWanted(exact, args.options), args.options),
		Act: func(ctx context.Context) (modules.Outcome, error) {
			outcome, failed, err := s.installExact(ctx, exact, args.options)
			s.noteEarly(with, only(namesOf(targets), func(name string) bool { return outcome.Changes.Has(name) }), outcome.Changes)
			outcome.Warnings = slices.Concat(warnings, outcome.Warnings)
			if err == nil && len(failed) > 0 {
				return outcome, modules.Failf("%s", report("failed to update", failed))
			}
			outcome.Comment = report("were successfully installed/upgraded", targets)
			return outcome, err
		},
	}, nil
}

// outdated returns the packages that have a newer version, with that version, and the names of the others.
func (s *system) outdated(ctx context.Context, names []string, o options) (targets []wanted, current, warnings []string, err error) {
	for i, name := range names {
		names[i] = s.normalize(name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	newest, warnings, err := s.newest(ctx, names, o)
	if err != nil {
		return nil, nil, nil, err
	}
	var unknown []error
	for _, name := range names {
		switch version, there := newest[name], s.has(name, record.installed); {
		case version != "" && (there || !o.OnlyUpgrade):
			targets = append(targets, wanted{name: name, version: version})
		case there || o.OnlyUpgrade:
			current = append(current, name)
		default:
			unknown = append(unknown, decide.NotReady(fmt.Errorf("No information found for '%s'.", name)))
		}
	}
	return targets, current, warnings, errors.Join(unknown...)
}

// newest returns the version that each package would go to, if there is one: the manager's candidate, or the tested one.
func (s *system) newest(ctx context.Context, names []string, o options) (versions map[string]string, warnings []string, err error) {
	availabilities, err := s.availabilities(ctx, names, o, true, true)
	if err != nil || len(names) == 0 {
		return nil, nil, err
	}
	versions = map[string]string{}
	for _, name := range names {
		versions[name] = s.newer(name, availabilities[name])
	}
	t, err := s.exactly(o).keepingToTested(ctx)
	if t == nil || err != nil {
		return versions, nil, err
	}
	chosen, err := t.choose(ctx, names)
	allowed := map[string]string{}
	for _, w := range chosen {
		allowed[w.name] = w.version
	}
	var left []string
	for _, name := range names {
		if allowed[name] == "" && !s.has(name, record.installed) {
			continue // it is no upgrade
		}
		if versions[name] != "" && versions[name] != allowed[name] {
			left = append(left, name)
		}
		versions[name] = allowed[name]
	}
	if len(left) > 0 {
		warnings = []string{notUpgraded(t.untested(), left)}
	}
	return versions, warnings, err
}

// exactly returns an installation of versions that were chosen from the indexes as they are.
func (s *system) exactly(o options) *installation {
	o.Refresh = new(false)
	return &installation{system: s, installing: installing{options: o}}
}

// installExact installs exact versions, and returns those that are not there afterwards.
func (s *system) installExact(ctx context.Context, targets []wanted, o options) (outcome modules.Outcome, failed []wanted, err error) {
	d, changes, err := s.exactly(o).run(ctx, targets)
	outcome = modules.Outcome{Changes: changes, Warnings: d.warnings}
	if err != nil || o.DownloadOnly || len(targets) == 0 {
		return outcome, nil, err
	}
	failed = only(targets, func(w wanted) bool { return !slices.Contains(d.after.versions(w.name), w.version) })
	if len(failed) > 0 {
		// Another program may have done the work while this one waited for the lock.
		err = s.lookAgain(ctx)
		failed = only(failed, func(w wanted) bool { return !slices.Contains(s.versions(w.name), w.version) })
	}
	return outcome, failed, err
}
