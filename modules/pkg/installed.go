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
		Name: "pkg.installed", Ignores: ignored, Decide: installed, OnWatch: installed,
		Help: "Makes sure that packages are installed, in the versions asked for. A virtual package counts if an installed one provides it. " +
			"Unless refresh is false, the indexes are refreshed before a run's first installation.",
	})
}

// gap is how a host differs from what pkg.installed wants.
type gap struct {
	installation
	wantHold         *bool
	desired          []wanted
	targets, already []wanted
}

func installed(ctx context.Context, c *modules.Call, args installedArgs) (modules.Decision, error) {
	named := args.packages()
	if len(named) == 0 {
		return settled("No packages to install provided"), nil
	}
	s, err := survey(ctx, c, namesOf(named)...)
	if err != nil {
		return modules.Decision{}, err
	}
	g := &gap{installation: installation{system: s, installing: args.installing, refreshByDefault: true}, wantHold: args.Hold}
	g.desired = only(s.normalized(named), g.admits)
	if err := g.measure(ctx); err != nil {
		return modules.Decision{}, err
	}
	if len(g.targets) == 0 {
		return g.onlyHolds(ctx)
	}
	predicted := value.NewMap()
	for _, w := range g.targets {
		predicted.Set(w.name, change("", "installed"))
	}
	comment := "The following packages would be installed/updated: " + strings.Join(namesOf(g.targets), ", ")
	return modules.Decision{Outcome: modules.Outcome{Comment: comment, Changes: predicted}, Act: g.close}, nil
}

func settled(comment string) modules.Decision {
	return modules.Decision{Outcome: modules.Outcome{Comment: comment}}
}

// measure sorts the desired packages into targets and those already there.
func (g *gap) measure(ctx context.Context) error {
	if err := g.resolveLatest(ctx); err != nil {
		return err
	}
	// A name that another package provides may also be a package of its own, which is then what is meant.
	offline := g.options
	offline.Refresh = nil
	stocks, err := g.stocks(ctx, only(namesOf(g.desired), g.onlyProvided), offline, false, false)
	if err != nil {
		return err
	}
	for i := range g.desired {
		w := &g.desired[i]
		if w.source != "" && g.has(w.name, record.installed) && !g.Reinstall {
			if w.version, err = g.versionOfFile(ctx, w.source); err != nil {
				return err
			}
		}
		if g.Reinstall || !g.isThere(*w) || stocks[w.name].candidate != "" {
			g.targets = append(g.targets, *w)
		} else {
			g.already = append(g.already, *w)
		}
	}
	return nil
}

func (g *gap) resolveLatest(ctx context.Context) error {
	open := only(g.desired, func(w wanted) bool { return w.version == latestVersion })
	stocks, err := g.stocks(ctx, namesOf(open), g.options, true, true)
	for i, w := range g.desired {
		if w.version != latestVersion {
			continue
		}
		g.desired[i].version = g.newer(w.name, stocks[w.name])
		if current := g.versions(w.name); g.desired[i].version == "" && len(current) > 0 {
			g.desired[i].version = current[len(current)-1]
		}
	}
	return err
}

func (g *gap) versionOfFile(ctx context.Context, url string) (string, error) {
	onHost, err := g.fetch(ctx, url)
	if err != nil {
		return "", err
	}
	version, err := g.ask(ctx, "the version of a package file", modules.Probe{Name: "pkg.file_version", Script: g.db.fileVersion + " " + shell.Quote(onHost)})
	return strings.TrimSpace(version), err
}

func (g *gap) onlyProvided(name string) bool {
	return len(g.virtuals[name]) > 0 && !g.has(name, record.installed)
}

func (g *gap) isThere(w wanted) bool {
	if g.onlyProvided(w.name) {
		return w.version == "" && w.source == ""
	}
	how := g.matching
	how.AllowUpdates = how.AllowUpdates && w.source == ""
	return len(how.satisfying(g.db, g.versions(w.name), w.version)) > 0
}

// holdable returns the desired packages, with their providers for the virtual ones.
func (g *gap) holdable() []wanted {
	var packages []wanted
	for _, w := range g.desired {
		names := []string{w.name}
		if g.onlyProvided(w.name) {
			names = g.virtuals[w.name]
		}
		for _, name := range names {
			packages = append(packages, wanted{name: name})
		}
	}
	return packages
}

// onlyHolds decides for packages that are all there.
func (g *gap) onlyHolds(ctx context.Context) (modules.Decision, error) {
	comment := "All specified packages are already installed"
	if slices.ContainsFunc(g.desired, func(w wanted) bool { return w.version != "" && w.source == "" }) {
		comment += " and are at the desired version"
	}
	if g.wantHold == nil {
		return settled(comment), nil
	}
	steps, err := g.planHolds(ctx, g.holdable(), *g.wantHold)
	if err != nil {
		return modules.Decision{}, err
	}
	return g.holdDecision(steps, g.patience, func(done bool) modules.Outcome {
		outcome := modules.Outcome{Comment: comment + ".", Changes: value.NewMap()}
		for _, step := range steps {
			outcome.Comment += "\n" + step.comment(done)
			if step.due && done {
				outcome.Changes.Set(step.name, step.changes(g.db))
			}
		}
		return outcome
	}), nil
}

// close installs the targets, and checks that they are then there.
func (g *gap) close(ctx context.Context) (modules.Outcome, error) {
	d, changes, err := g.run(ctx, g.targets, g.probes...)
	outcome := modules.Outcome{Changes: changes, Warnings: d.warnings}
	if err == nil {
		err = g.lookAgain(ctx)
	}
	if err != nil {
		return outcome, err
	}
	failed := slices.DeleteFunc(slices.Clone(g.targets), g.isThere)
	outcome.Failed, outcome.Comment = len(failed) > 0, summarize(failed, only(g.targets, g.isThere), g.already)
	if g.wantHold != nil && !outcome.Failed {
		err = g.holdAfterwards(ctx, &outcome)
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

func (g *gap) holdAfterwards(ctx context.Context, outcome *modules.Outcome) error {
	steps, err := g.planHolds(ctx, g.holdable(), *g.wantHold)
	if err == nil {
		err = g.applyHolds(ctx, steps, g.patience)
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
		merged := step.changes(g.db)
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
