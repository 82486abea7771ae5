package file

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/undo"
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
	treeItem
	modules.Decision
	old hostfile.Info
	// wanted is a file's contents, if deciding needed them.
	wanted *source.Source
	// done holds the changes, once they are made.
	done *modules.Map
}

// replacedBy returns the paths at which parts put a link, a directory in the place of something else, or a file in that of a directory.
func replacedBy(parts []part) map[string]bool {
	replaced := map[string]bool{}
	for _, p := range parts {
		if isDir := p.url == ""; p.old.Self.Exists() && (p.link != "" || isDir != p.old.IsDir()) {
			replaced[p.path] = true
		}
	}
	return replaced
}

// The answers about this many paths, or this much text, stay well below the cap on a command's output.
const (
	pathsPerRequest = 20_000
	textPerRequest  = 16 << 20
)

func decideRecurse(ctx context.Context, c *modules.Call, a recurseArgs) (modules.Decision, error) {
	dir, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	r := recurseState{c, trimSlashes(dir), a}
	items, err := a.list(c, r.path)
	if err != nil {
		return modules.Decision{}, err
	}
	if r.Replace {
		source.HashAhead(ctx, c, urlsOf(items))
	}
	mayBatch := hostfile.MayBatch(c, r.path)
	if mayBatch {
		var forget func()
		r.c, forget = hostfile.Remembering(c)
		defer forget()
	}
	top, err := r.survey(ctx, items, mayBatch)
	if err != nil {
		return modules.Decision{}, err
	}
	if top.Exists() && !top.IsDir() {
		return modules.Decision{}, fmt.Errorf("The path %s exists and is not a directory", r.path)
	}
	if err := checkOwner(ctx, r.c, a.owner()); err != nil {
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
		if unwanted, err = planCleaning(ctx, c, r.path, ownTree{items, replacedBy(parts)}, a.ExcludePat); err != nil {
			return modules.Decision{}, err
		}
	}
	if top.Exists() && parts == nil && unwanted.all == nil {
		return decide.Settled("The directory %s is in the correct state", r.path)
	}
	var batch *treeBatch
	if mayBatch && !c.Test {
		if batch, err = r.batch(ctx, parts, !top.Exists()); err != nil {
			return modules.Decision{}, err
		}
	}
	keeps := keepsOfTree(r.path, !top.Exists(), parts, unwanted)
	return modules.Decision{Outcome: predictParts(r.path, parts, unwanted), Keeps: keeps, Act: func(ctx context.Context) (modules.Outcome, error) {
		return r.apply(ctx, batch, parts, unwanted, !top.Exists())
	}}, nil
}

// survey asks all that is needed if nothing is to change, and tells what is at the tree's own path.
func (r recurseState) survey(ctx context.Context, items []treeItem, mayBatch bool) (hostfile.Info, error) {
	probes := hostfile.Accounts(r.owner())
	if r.Clean {
		probes = append(probes, hostfile.Tree(r.path, ""))
	}
	var paths []string
	if mayBatch {
		probes = append(probes, hostfile.Stat(r.path))
		paths = slices.DeleteFunc(directoriesTo(path.Clean(r.path), items), func(dir string) bool {
			_, isItem := slices.BinarySearchFunc(items, dir, func(item treeItem, dir string) int { return strings.Compare(item.path, dir) })
			return isItem
		})
	}
	for i, item := range items {
		if item.link != "" { // its result names whoever owns it
			probes = append(probes, hostfile.Stat(item.path))
		} else {
			paths = append(paths, item.path)
		}
		if item.url != "" && r.Replace {
			probes = append(probes, hostfile.Hash(item.path))
		}
		if (i+1)%pathsPerRequest == 0 {
			if err := hostfile.Survey(ctx, r.c, r.owner(), paths, probes); err != nil {
				return hostfile.Info{}, err
			}
			paths, probes = nil, nil
		}
	}
	if err := hostfile.Survey(ctx, r.c, r.owner(), paths, probes); err != nil {
		return hostfile.Info{}, err
	}
	return hostfile.Lookup(ctx, r.c, r.path)
}

// askForDiffs fetches in one request what deciding would fetch file by file: the old text of
// files that will change, and the hashes of large ones.
func (r recurseState) askForDiffs(ctx context.Context, items []treeItem) error {
	var probes []modules.Probe
	var text int64
	for _, item := range items {
		if text > textPerRequest {
			if _, err := r.c.Host.Look(ctx, probes...); err != nil {
				return err
			}
			probes, text = nil, 0
		}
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
			const headers = 200
			probes, text = append(probes, hostfile.Content(item.path)), text+old.Size+int64(len(item.path))+headers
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
		p := part{treeItem: item, old: old}
		if p.Decision, err = r.decideItem(ctx, &p); err != nil {
			return nil, fmt.Errorf("%s: %w", item.path, err)
		}
		if p.Act != nil {
			parts = append(parts, p)
		}
	}
	return parts, nil
}

func (r recurseState) decideItem(ctx context.Context, p *part) (modules.Decision, error) {
	item, old := p.treeItem, p.old
	switch {
	case item.link != "":
		args := symlinkArgs{Target: item.link, ownerArgs: r.ownerArgs, MakeDirs: true, Mode: r.DirMode, Force: r.ForceSymlinks}
		return symlink{r.c, item.path, args, "force_symlinks"}.decide(ctx)
	case item.url == "":
		args := directoryArgs{ownerArgs: r.ownerArgs, DirMode: r.DirMode, MakeDirs: true, AllowSymlink: true, Force: r.Clean && !old.IsDir()}
		return directory{r.c, item.path, args}.decideFrom(ctx, old)
	}
	file := r.file(item)
	contents := file.contents
	file.contents = func(ctx context.Context) (_ *source.Source, err error) {
		p.wanted, err = contents(ctx)
		return p.wanted, err
	}
	if !old.IsDir() || !r.Clean || !r.Replace {
		return file.decideFrom(ctx, old)
	}
	decision, err := file.decideFrom(ctx, hostfile.Info{})
	create := decision.Act
	decision.Keeps = undo.All(undo.Tree, item.path)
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
func (r recurseState) apply(ctx context.Context, batch *treeBatch, parts []part, unwanted cleaning, topIsNew bool) (modules.Outcome, error) {
	if topIsNew {
		parts = withoutTop(parts, r.path)
	}
	err := r.applyParts(ctx, batch, parts, topIsNew)
	done := decide.Outcome(value.NewMap(), "Recursively updated %s", r.path)
	for _, part := range parts {
		if part.done != nil {
			done.Changes.Set(part.path, part.done)
		}
	}
	if err != nil {
		return modules.Outcome{Changes: done.Changes}, err
	}
	if unwanted.topmost != nil {
		if err := run(ctx, r.c, "clean", removal(unwanted.remaining...)); err != nil {
			return modules.Outcome{Changes: done.Changes}, err
		}
		done.Changes.Set("removed", value.Strings(unwanted.topmost))
	}
	return done, nil
}

// withoutTop leaves out the tree's own directory, which sorts first. Salt reports no change for making that.
func withoutTop(parts []part, top string) []part {
	if len(parts) > 0 && parts[0].path == top {
		return parts[1:]
	}
	return parts
}

func (r recurseState) applyParts(ctx context.Context, batch *treeBatch, parts []part, makeTop bool) error {
	if batch != nil {
		whole, err := r.write(ctx, batch)
		if err != nil {
			return err
		}
		makeTop = makeTop && !whole
	}
	if makeTop {
		if err := run(ctx, r.c, "mkdir", hostfile.MakeDirs(r.path, r.owner(), r.DirMode)); err != nil {
			return err
		}
	}
	for i := range parts {
		if p := &parts[i]; p.done == nil {
			result, err := p.Act(ctx) // the tree's decision keeps what each part changes
			if err != nil {
				return fmt.Errorf("%s: %w", p.path, err)
			}
			p.done = result.Changes
		}
	}
	return nil
}
