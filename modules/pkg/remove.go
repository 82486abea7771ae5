package pkg

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type removeArgs struct {
	selection
	matching
	options
}

type autoremoveArgs struct {
	ListOnly bool `salt:"list_only" help:"Only return the packages' names."`
	Purge    bool `salt:"purge" help:"apt: delete their configuration files too."`
	lockArgs
}

// removal is "remove" or "purge".
type removal string

const (
	removing removal = "remove"
	purging  removal = "purge"
)

func registerRemove(r *modules.Registry) {
	modules.AddFunction(r, modules.Function[removeArgs]{
		Name: "pkg.remove", Ignores: ignored, Run: removing.function,
		Help: "Removes packages, and returns the old version of each that went.",
	})
	modules.AddFunction(r, modules.Function[removeArgs]{
		Name: "pkg.purge", Ignores: ignored, Run: purging.function,
		Help: "Removes packages with their configuration files. On apt it returns the changes under 'installed' and, for packages that were already removed, 'removed'.",
	})
	modules.AddFunction(r, modules.Function[autoremoveArgs]{
		Name: "pkg.autoremove", Run: autoremove,
		Help: "Removes the packages that were installed as dependencies and are no longer needed.",
	})
	modules.AddState(r, modules.State[removeArgs]{
		Name: "pkg.removed", Undo: undoesPackages, Ignores: ignored, Decide: removing.state, OnWatch: removing.state,
		Help: "Makes sure that packages are not installed; with a version, only if they have that one. A name may hold '*'. Configuration files stay.",
	})
	modules.AddState(r, modules.State[removeArgs]{
		Name: "pkg.purged", Undo: undoesPackages + ", but not the data that a purge deletes", Ignores: ignored, Decide: purging.state, OnWatch: purging.state,
		Help: "As pkg.removed, and on apt deletes the packages' configuration files too.",
	})
}

// concerns reports whether there is anything of a package to take away.
func (how removal) concerns(r record) bool { return r.present() || (how == purging && r.leftOver()) }

// targets returns the named packages that are there, sorted.
func (how removal) targets(s *system, args removeArgs) []item {
	var items []item
	for _, w := range s.normalized(args.packages()) {
		names := []string{w.name}
		if isPattern(w.name) {
			names = s.namesLike(w.name, how.concerns)
		}
		for _, name := range names {
			for _, version := range args.satisfying(s.db, s.versionsIf(name, how.concerns), w.version) {
				// The version is named only where others could be installed, which must stay.
				if w.version == "" || !s.db.severalVersions {
					version = ""
				}
				items = append(items, item{name: name, version: version})
			}
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return strings.Compare(a.name, b.name) })
	return slices.Compact(items)
}

func (how removal) run(ctx context.Context, s *system, items []item, o options, then ...modules.Probe) (delta, *value.Map, error) {
	t := transaction{name: string(how), doing: "removing package(s)", command: s.remove(items, o, how == purging), options: o, reach: s.reachOfRemoval(items, o, how)}
	d, err := s.transact(ctx, t, then...)
	changes := d.changesOf(record.present)
	if how == purging && s.db.keepsConfiguration {
		if removed := d.changesOf(record.leftOver); changes.Len()+removed.Len() > 0 {
			changes = value.MapOf("removed", removed, "installed", changes)
		}
	}
	return d, changes, err
}

func (how removal) function(ctx context.Context, c *modules.Call, args removeArgs) (modules.Return, error) {
	if args.Name == "" && !args.Pkgs.given {
		return modules.Return{}, errors.New("pkg." + string(how) + " needs 'name' or 'pkgs'")
	}
	s, err := querySystem(ctx, c, namesOf(args.packages())...)
	if err != nil {
		return modules.Return{}, err
	}
	items := how.targets(s, args)
	if len(items) == 0 {
		return modules.Return{Value: value.NewMap()}, nil
	}
	d, changes, err := how.run(ctx, s, items, args.options)
	return returned(c, d, changes, err)
}

func (how removal) state(ctx context.Context, c *modules.Call, args removeArgs) (modules.Decision, error) {
	named, with := joined(ctx, c, args.packages())
	args.selection = selection{Pkgs: wantedList{given: true, entries: named}}
	s, err := querySystem(ctx, c, namesOf(args.packages())...)
	if err != nil {
		return modules.Decision{}, err
	}
	items, past := how.targets(s, args), string(how)+"d"
	switch {
	case len(items) == 0 && how == purging:
		return settled("None of the targeted packages are installed or partially installed"), nil
	case len(items) == 0:
		return settled("All specified packages are already absent"), nil
	}
	predicted := value.NewMap()
	for _, it := range items {
		predicted.Set(it.name, change("", past))
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: "The following packages will be " + past + ": " + listItems(items) + ".", Changes: predicted},
		Keeps:   s.forTest(s.reachOfRemoval(items, args.options, how), args.options),
		Act: func(ctx context.Context) (modules.Outcome, error) {
			d, changes, err := how.run(ctx, s, items, args.options, s.probes...)
			s.noteEarly(with, only(itemNames(items), func(name string) bool {
				return len(d.after.versionsIf(name, how.concerns)) < len(d.before.versionsIf(name, how.concerns))
			}), changes)
			if err == nil {
				err = s.lookAgain(ctx)
			}
			outcome := modules.Outcome{Comment: "All targeted packages were " + past + ".", Changes: changes, Warnings: d.warnings}
			if left := how.targets(s, args); err == nil && len(left) > 0 {
				err = modules.Failf("The following packages failed to %s: %s.", how, listItems(left))
			}
			return outcome, err
		},
	}, nil
}

func listItems(items []item) string {
	list := make([]wanted, len(items))
	for i, it := range items {
		list[i] = wanted{name: it.name, version: it.version}
	}
	return describe(list)
}

func autoremove(ctx context.Context, c *modules.Call, args autoremoveArgs) (modules.Return, error) {
	s, err := querySystem(ctx, c)
	if err != nil {
		return modules.Return{}, err
	}
	if args.ListOnly {
		output, err := s.ask(ctx, "the unneeded packages", modules.Probe{Name: "pkg.unneeded", Script: s.unneeded()})
		return modules.Return{Value: value.Strings(slices.Compact(slices.Sorted(strings.FieldsSeq(output))))}, err
	}
	t := transaction{name: "autoremove", doing: "removing package(s)", command: s.autoremove(args.Purge), options: options{lockArgs: args.lockArgs}}
	t.reach = reach{rehearsal: s.unneeded(), purges: args.Purge}
	d, err := s.transact(ctx, t)
	return returned(c, d, d.changes(), err)
}
