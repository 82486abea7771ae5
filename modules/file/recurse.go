package file

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

func registerRecurse(r *modules.Registry) {
	addState(r, modules.State[recurseArgs]{
		Name: "file.recurse", Help: "Keeps a copy of a directory of the file roots. Each file is kept as by file.managed.",
		Ignores: ignoring("keep_source", "makedirs", "sym_mode", "env", "recurse", "force"), Decide: decideRecurse,
	})
}

type recurseArgs struct {
	Name string `salt:"name,required" help:"The directory's absolute path."`
	treeArgs
	ownerArgs
	DirMode  hostfile.Mode `salt:"dir_mode" help:"The permissions of directories, in octal."`
	FileMode sourceMode    `salt:"file_mode" help:"The permissions of files, in octal, or keep for those of the source."`
	templateArgs
	Clean         bool       `salt:"clean" help:"Remove what the source does not have, but for exclude_pat and the files of the states that this one requires."`
	Replace       bool       `salt:"replace" default:"true" help:"If false, existing files keep their contents."`
	ForceSymlinks bool       `salt:"force_symlinks" help:"With keep_symlinks, remove what is in a link's way."`
	ShowChanges   bool       `salt:"show_changes,alias=show_diff" default:"true" help:"If false, the changes hold no diffs."`
	Backup        backupMode `salt:"backup" help:"minion keeps each replaced file below /var/cache/salt/minion/file_backup."`
}

var treeSignature = signature.New(reflect.TypeFor[treeArgs](), "file.recurse", nil, "", nil)

// recursePaths returns the paths that another file.recurse state keeps.
func recursePaths(c *modules.Call, dir string, args *modules.Map) ([]string, error) {
	known := value.NewMap()
	for key, v := range args.All() {
		if treeSignature.Declares(value.Str(key)) {
			known.Set(key, v)
		}
	}
	var a treeArgs
	if err := treeSignature.Decode(&a, nil, known); err != nil {
		return nil, err
	}
	items, err := a.list(c, dir)
	return pathsOf(items), err
}

type recurseState struct {
	c    *modules.Call
	path string
	recurseArgs
}

// part is the decision about one path of a tree.
type part struct {
	path string
	modules.Decision
}

func decideRecurse(ctx context.Context, c *modules.Call, a recurseArgs) (modules.Decision, error) {
	path, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	r := recurseState{c, trimSlashes(path), a}
	items, err := a.list(c, r.path)
	if err != nil {
		return modules.Decision{}, err
	}
	top, err := look(ctx, c, r.path, r.probes(items)...)
	if err != nil {
		return modules.Decision{}, err
	}
	if top.Exists() && !top.IsDir() {
		return modules.Decision{}, fmt.Errorf("The path %s exists and is not a directory", r.path)
	}
	if err := checkOwner(ctx, c, a.owner()); err != nil {
		return modules.Decision{}, err
	}
	if err := r.askForDiffs(ctx, items); err != nil {
		return modules.Decision{}, err
	}
	parts, err := r.parts(ctx, items)
	if err != nil {
		return modules.Decision{}, err
	}
	var unwanted cleaning
	if a.Clean {
		if unwanted, err = planCleaning(ctx, c, r.path, pathsOf(items), a.ExcludePat); err != nil {
			return modules.Decision{}, err
		}
	}
	if top.Exists() && parts == nil && unwanted.all == nil {
		return decide.Settled("The directory %s is in the correct state", r.path)
	}
	return modules.Decision{Outcome: predictParts(r.path, parts, unwanted), Act: func(ctx context.Context) (modules.Outcome, error) {
		if !top.Exists() {
			if err := run(ctx, c, "mkdir", hostfile.MakeDirs(r.path, a.owner(), a.DirMode)); err != nil {
				return modules.Outcome{}, err
			}
		}
		return r.apply(ctx, parts, unwanted, !top.Exists())
	}}, nil
}

func (r recurseState) probes(items []treeItem) []modules.Probe {
	probes := hostfile.Accounts(r.owner())
	for _, item := range items {
		probes = append(probes, hostfile.Stat(item.path))
		if item.url != "" && r.Replace {
			probes = append(probes, hostfile.Hash(item.path))
		}
	}
	if r.Clean {
		probes = append(probes, hostfile.Tree(r.path, ""))
	}
	return probes
}

// askForDiffs fetches in one request what deciding would fetch file by file: the old text of
// files that will change, and the hashes of large ones.
func (r recurseState) askForDiffs(ctx context.Context, items []treeItem) error {
	var probes []modules.Probe
	for _, item := range items {
		if item.url == "" || !r.Replace {
			continue
		}
		old, err := hostfile.Lookup(ctx, r.c, item.path)
		if err != nil {
			return err
		}
		if !old.IsFile() {
			continue
		}
		if old.Size > hostfile.SmallSize {
			if from, err := source.Resolve(ctx, r.c, source.Spec{Sources: []string{item.url}, HashLater: true}); err == nil && from.Size == old.Size {
				probes = append(probes, hostfile.SumProbe(old.Entry, hostfile.SHA256))
			}
			continue
		}
		wanted, err := r.file(item).contents(ctx)
		if err != nil {
			return err
		}
		if same, err := wanted.IsHeldBy(ctx, r.c, old.Entry); err != nil {
			return err
		} else if !same && r.ShowChanges {
			probes = append(probes, hostfile.Content(item.path))
		}
	}
	_, err := r.c.Host.Look(ctx, probes...)
	return err
}

func (r recurseState) file(item treeItem) wholeFile {
	file := wholeFile{c: r.c, path: item.path, replace: r.Replace, writeArgs: writeArgs{
		ownerArgs: r.ownerArgs, Mode: r.FileMode, DirMode: r.DirMode, ShowChanges: r.ShowChanges, Backup: r.Backup,
		MakeDirs: true, Create: true, FollowSymlinks: true,
	}}
	file.useSource(source.Spec{Sources: []string{item.url}}, r.templateArgs)
	return file
}

// parts returns the decisions that change something, parents first.
func (r recurseState) parts(ctx context.Context, items []treeItem) ([]part, error) {
	var parts []part
	for _, item := range items {
		old, err := hostfile.Lookup(ctx, r.c, item.path)
		if err != nil {
			return nil, err
		}
		decision, err := r.decideItem(ctx, item, old)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", item.path, err)
		}
		if decision.Act != nil {
			parts = append(parts, part{item.path, decision})
		}
	}
	return parts, nil
}

func (r recurseState) decideItem(ctx context.Context, item treeItem, old hostfile.Info) (modules.Decision, error) {
	switch {
	case item.link != "":
		return symlink{r.c, item.path, symlinkArgs{Target: item.link, ownerArgs: r.ownerArgs, MakeDirs: true, Mode: r.DirMode, Force: r.ForceSymlinks}}.decide(ctx)
	case item.url == "":
		args := directoryArgs{ownerArgs: r.ownerArgs, DirMode: r.DirMode, MakeDirs: true, AllowSymlink: true, Force: r.Clean && !old.IsDir()}
		return directory{r.c, item.path, args}.decideFrom(ctx, old)
	case !old.IsDir() || !r.Clean || !r.Replace:
		return r.file(item).decideFrom(ctx, old)
	}
	decision, err := r.file(item).decideFrom(ctx, hostfile.Info{})
	create := decision.Act
	decision.Act = func(ctx context.Context) (modules.Outcome, error) {
		if err := run(ctx, r.c, "remove", removal(item.path)); err != nil {
			return modules.Outcome{}, err
		}
		return create(ctx)
	}
	return decision, err
}

func predictParts(dir string, parts []part, unwanted cleaning) modules.Outcome {
	changes := value.NewMap()
	var sections []string
	for _, part := range parts {
		if part.Changes.Len() > 0 {
			changes.Set(part.path, part.Changes)
		}
		sections = append(sections, fmt.Sprintf("#### %s ####\n%s", part.path, strings.TrimSpace(part.Comment)))
	}
	if unwanted.all != nil {
		sections = append(sections, "#### removed ####\n"+strings.Join(unwanted.all, "\n"))
	}
	if sections == nil {
		return decide.Outcome(nil, "The directory %s is set to be created", dir)
	}
	return modules.Outcome{Changes: changes, Comment: strings.Join(sections, "\n\n")}
}

// apply stops at the first failure. So nothing is cleaned away from a tree that is not whole.
func (r recurseState) apply(ctx context.Context, parts []part, unwanted cleaning, topIsNew bool) (modules.Outcome, error) {
	done := decide.Outcome(value.NewMap(), "Recursively updated %s", r.path)
	for _, part := range parts {
		if topIsNew && part.path == r.path {
			continue
		}
		result, err := part.Act(ctx)
		if err != nil {
			return modules.Outcome{Changes: done.Changes}, fmt.Errorf("%s: %w", part.path, err)
		}
		done.Changes.Set(part.path, result.Changes)
	}
	if unwanted.topmost != nil {
		if err := run(ctx, r.c, "clean", removal(unwanted.topmost...)); err != nil {
			return modules.Outcome{Changes: done.Changes}, err
		}
		done.Changes.Set("removed", value.Strings(unwanted.topmost))
	}
	return done, nil
}
