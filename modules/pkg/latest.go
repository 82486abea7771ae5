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
		Name: "pkg.latest", Ignores: ignored, Decide: latest, OnWatch: latest,
		Help: "Makes sure that packages are installed in their newest versions. Unless refresh is false, it first refreshes the indexes, once a run, and fails if a repository is down.",
	})
}

func latest(ctx context.Context, c *modules.Call, args latestArgs) (modules.Decision, error) {
	names := args.names()
	if len(names) == 0 {
		return settled("No packages to install provided"), nil
	}
	s, err := querySystem(ctx, c, names...)
	if err != nil {
		return modules.Decision{}, err
	}
	targets, current, err := s.outdated(ctx, names, args.options)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case len(targets) == 0 && len(current) == 1:
		return settled("Package " + current[0] + " is already up-to-date"), nil
	case len(targets) == 0:
		return settled("All packages are up-to-date (" + strings.Join(current, ", ") + ")."), nil
	}
	report := func(verb string, list []wanted) string {
		comment := "The following packages " + verb + ": " + strings.Join(namesOf(list), ", ")
		if len(current) > 0 {
			comment += "\nThe following packages were already up-to-date: " + strings.Join(current, ", ")
		}
		return comment
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: report("would be installed/upgraded", targets)},
		Act: func(ctx context.Context) (modules.Outcome, error) {
			outcome, failed, err := s.installExact(ctx, targets, args.options)
			if err == nil && len(failed) > 0 {
				return outcome, modules.Failf("%s", report("failed to update", failed))
			}
			outcome.Comment = report("were successfully installed/upgraded", targets)
			return outcome, err
		},
	}, nil
}

// outdated returns the packages that have a newer version, with that version, and the names of the others.
func (s *system) outdated(ctx context.Context, names []string, o options) (targets []wanted, current []string, err error) {
	for i, name := range names {
		names[i] = s.normalize(name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	availabilities, err := s.availabilities(ctx, names, o, true, true)
	if err != nil {
		return nil, nil, err
	}
	var unknown []error
	for _, name := range names {
		switch version, there := s.newer(name, availabilities[name]), s.has(name, record.installed); {
		case version != "" && (there || !o.OnlyUpgrade):
			targets = append(targets, wanted{name: name, version: version})
		case there || o.OnlyUpgrade:
			current = append(current, name)
		default:
			unknown = append(unknown, decide.NotReady(fmt.Errorf("No information found for '%s'.", name)))
		}
	}
	return targets, current, errors.Join(unknown...)
}

// installExact installs exact versions, and returns those that are not there afterwards.
func (s *system) installExact(ctx context.Context, targets []wanted, o options) (outcome modules.Outcome, failed []wanted, err error) {
	o.Refresh = new(false)
	job := &installation{system: s, installing: installing{options: o}}
	d, changes, err := job.run(ctx, targets)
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
