package pkg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type installedArgs struct {
	installing
	Hold *bool `salt:"hold" help:"Hold the packages at their versions or, if false, release them."`
}

func registerInstalled(r *modules.Registry) {
	modules.AddState(r, modules.State[installedArgs]{
		Name: "pkg.installed", Undo: undoesPackages, Ignores: ignored, Decide: installed, OnWatch: installed,
		Help: "Makes sure that packages are installed, in the versions asked for. A virtual package counts if an installed one provides it. " +
			"Unless refresh is false, the indexes are refreshed before a run's first installation.",
	})
}

// installedState is a pkg.installed state, with the packages that the host has and lacks.
type installedState struct {
	installation
	wantHold         *bool
	desired          []wanted
	targets, already []wanted
	exact            []wanted // the targets, as the manager gets them
	warnings         []string
	company          company
}

func installed(ctx context.Context, c *modules.Call, args installedArgs) (modules.Decision, error) {
	named, with := joined(ctx, c, args.packages())
	if len(named) == 0 {
		return settled("No packages to install provided"), nil
	}
	// The answer for a pattern has no virtual packages, so the plain names are asked for beside it.
	s := &system{call: c, probes: recordProbes(namesOf(named))}
	if slices.ContainsFunc(namesOf(named), isPattern) {
		s.probes = append(s.probes, probesOf(recordsKind, slices.DeleteFunc(namesOf(named), isPattern))...)
	}
	if err := s.lookAgain(ctx); err != nil {
		return modules.Decision{}, err
	}
	st := &installedState{installation: installation{system: s, installing: args.installing, refreshByDefault: true}, wantHold: args.Hold, company: with}
	st.desired = only(s.normalized(s.expanded(named)), st.admits)
	if slices.Contains(namesOf(named), everything) {
		st.warnings = []string{"'*' stands for the packages that are already installed, so it installs no new one. To upgrade them all, use pkg.uptodate."}
	}
	decision, err := st.decide(ctx)
	decision.Warnings = st.warnings
	if act := decision.Act; act != nil {
		decision.Act = func(ctx context.Context) (modules.Outcome, error) {
			outcome, err := act(ctx)
			outcome.Warnings = slices.Concat(st.warnings, outcome.Warnings)
			return outcome, err
		}
	}
	return decision, err
}

// expanded puts the installed packages that fit a pattern in its place, as Salt does. One that fits none is left to the manager.
func (s *system) expanded(named []wanted) []wanted {
	var list []wanted
	for _, w := range named {
		names := []string{w.name}
		if isPattern(w.name) {
			if matches := s.namesLike(w.name, record.installed); len(matches) > 0 {
				names = matches
			}
		}
		for _, w.name = range names {
			list = append(list, w)
		}
	}
	return list
}

func (st *installedState) decide(ctx context.Context) (modules.Decision, error) {
	if err := st.measure(ctx); err != nil {
		return modules.Decision{}, err
	}
	if len(st.targets) == 0 {
		return st.onlyHolds(ctx)
	}
	var warnings []string
	var err error
	if st.exact, warnings, err = st.withTestedVersions(ctx, st.targets); err != nil {
		return modules.Decision{}, err
	}
	st.warnings = append(st.warnings, warnings...)
	predicted := value.NewMap()
	for _, w := range st.targets {
		predicted.Set(w.name, change("", "installed"))
	}
	comment := "The following packages would be installed/updated: " + strings.Join(namesOf(st.targets), ", ")
	return modules.Decision{Outcome: modules.Outcome{Comment: comment, Changes: predicted}, Act: st.act, Keeps: st.forTest(st.reachOfWanted(st.exact, st.options), st.options)}, nil
}

func settled(comment string) modules.Decision {
	return modules.Decision{Outcome: modules.Outcome{Comment: comment}}
}

// measure sorts the desired packages into targets and those already there.
func (st *installedState) measure(ctx context.Context) error {
	if err := st.resolveLatest(ctx); err != nil {
		return err
	}
	// A name that another package provides may also be a package of its own, which is then what is meant.
	offline := st.options
	offline.Refresh = nil
	availabilities, err := st.availabilities(ctx, only(namesOf(st.desired), st.onlyProvided), offline, false, false)
	if err != nil {
		return err
	}
	for i := range st.desired {
		w := &st.desired[i]
		if w.source != "" && st.has(w.name, record.installed) && !st.Reinstall {
			if w.version, err = st.versionOfFile(ctx, w.source); err != nil {
				return err
			}
		}
		if st.Reinstall || !st.isThere(*w) || availabilities[w.name].candidate != "" {
			st.targets = append(st.targets, *w)
		} else {
			st.already = append(st.already, *w)
		}
	}
	return nil
}

func (st *installedState) resolveLatest(ctx context.Context) error {
	open := only(st.desired, func(w wanted) bool { return w.version == latestVersion })
	newest, warnings, err := st.newest(ctx, namesOf(open), st.options)
	st.warnings = append(st.warnings, warnings...)
	for i, w := range st.desired {
		if w.version != latestVersion {
			continue
		}
		st.desired[i].version = newest[w.name]
		if current := st.versions(w.name); st.desired[i].version == "" && len(current) > 0 {
			st.desired[i].version = current[len(current)-1]
		}
	}
	return err
}

func (st *installedState) versionOfFile(ctx context.Context, url string) (string, error) {
	onHost, err := st.fetch(ctx, url)
	if err != nil {
		return "", err
	}
	version, err := st.ask(ctx, "the version of a package file", modules.Probe{Name: "pkg.file_version", Script: shell.Args(onHost) + st.db.fileVersion})
	version = strings.TrimSpace(version)
	return version[strings.LastIndex(version, " ")+1:], err
}

func (st *installedState) onlyProvided(name string) bool {
	return len(st.virtuals[name]) > 0 && !st.has(name, record.installed)
}

func (st *installedState) isThere(w wanted) bool {
	if isPattern(w.name) {
		return slices.ContainsFunc(st.expanded([]wanted{w}), func(match wanted) bool { return !isPattern(match.name) && st.isThere(match) })
	}
	if st.onlyProvided(w.name) {
		return w.version == "" && w.source == ""
	}
	how := st.matching
	how.AllowUpdates = how.AllowUpdates && w.source == ""
	return len(how.satisfying(st.db, st.versions(w.name), w.version)) > 0
}

// holdable returns the desired packages, with their providers for the virtual ones.
func (st *installedState) holdable() []wanted {
	var packages []wanted
	for _, w := range st.expanded(st.desired) {
		names := []string{w.name}
		if st.onlyProvided(w.name) {
			names = st.virtuals[w.name]
		}
		for _, name := range names {
			packages = append(packages, wanted{name: name})
		}
	}
	return packages
}

// onlyHolds decides for packages that are all there.
func (st *installedState) onlyHolds(ctx context.Context) (modules.Decision, error) {
	comment := "All specified packages are already installed"
	if slices.ContainsFunc(st.desired, func(w wanted) bool { return w.version != "" && w.source == "" }) {
		comment += " and are at the desired version"
	}
	if st.wantHold == nil {
		return settled(comment), nil
	}
	steps, err := st.planHolds(ctx, st.holdable(), *st.wantHold)
	if err != nil {
		return modules.Decision{}, err
	}
	return st.holdDecision(steps, st.lockArgs, func(done bool) modules.Outcome {
		outcome := modules.Outcome{Comment: comment + ".", Changes: value.NewMap()}
		for _, step := range steps {
			outcome.Comment += "\n" + step.comment(done)
			if step.due && done {
				outcome.Changes.Set(step.name, step.changes(st.db))
			}
		}
		return outcome
	}), nil
}

// act installs the targets, and checks that they are then there.
func (st *installedState) act(ctx context.Context) (modules.Outcome, error) {
	d, changes, err := st.run(ctx, st.exact, st.probes...)
	outcome := modules.Outcome{Changes: changes, Warnings: d.warnings}
	if err == nil {
		err = st.lookAgain(ctx)
	}
	// The changes name the provider of a virtual package, and a failure leaves only them to go by.
	came := only(st.targets, func(w wanted) bool { return changes.Has(w.name) || (changes.Len() > 0 && st.isThere(w)) })
	st.noteEarly(st.company, namesOf(came), changes)
	if err != nil {
		return outcome, err
	}
	failed := slices.DeleteFunc(slices.Clone(st.targets), st.isThere)
	summary := summarize(failed, only(st.targets, st.isThere), st.already)
	if len(failed) > 0 {
		return outcome, modules.Failf("%s", summary)
	}
	if outcome.Comment = summary; st.wantHold != nil {
		err = st.holdAfterwards(ctx, &outcome)
	}
	return outcome, err
}

func summarize(failed, done, already []wanted) string {
	const longestList, mostNames = 19, 20
	var lines []string
	if len(failed) > 0 {
		lines = append(lines, "The following packages failed to install/update: "+describe(failed))
	}
	switch list := describe(done); {
	case len(done) == 0:
	case len(list) <= longestList || len(done) == 1:
		lines = append(lines, "The following packages were installed/updated: "+list)
	default:
		lines = append(lines, fmt.Sprintf("%d targeted packages were installed/updated.", len(done)))
	}
	if len(already) > mostNames {
		lines = append(lines, fmt.Sprintf("%d targeted packages were already installed", len(already)))
	} else if len(already) > 0 {
		lines = append(lines, "The following packages were already installed: "+describe(already))
	}
	return strings.Join(lines, "\n")
}

func (st *installedState) holdAfterwards(ctx context.Context, outcome *modules.Outcome) error {
	steps, err := st.planHolds(ctx, st.holdable(), *st.wantHold)
	if err == nil {
		err = st.applyHolds(ctx, steps, st.lockArgs)
	}
	if err != nil {
		return err
	}
	for _, step := range steps {
		outcome.Comment += "\n" + step.comment(true)
		if !step.due {
			continue
		}
		// Salt's pkg.installed adds the selection as a second line of each version.
		earlier, _ := outcome.Changes.Get(step.name)
		versions, _ := earlier.(*value.Map)
		merged := step.changes(st.db)
		for key, version := range versions.All() {
			selection, _ := merged.Get(key)
			merged.Set(key, strings.Trim(value.Str(version)+"\n"+value.Str(selection), "\n"))
		}
		if versions == nil {
			merged.Delete("old")
		}
		outcome.Changes.Set(step.name, merged)
	}
	return nil
}
