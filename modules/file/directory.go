package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerDirectory(r *modules.Registry) {
	addState(r, modules.State[directoryArgs]{
		Name: "file.directory", Help: "Keeps a directory, with its owner and mode, and if asked those of all that it holds.",
		Ignores: ignoring("template", "context", "defaults", "create", "replace", "include_empty"), Decide: decideDirectory, Grouped: true,
	})
}

type directoryArgs struct {
	Name string `salt:"name,required" help:"The directory's absolute path."`
	ownerArgs
	DirMode        hostfile.Mode `salt:"dir_mode" help:"The directory's permissions, in octal."`
	Mode           hostfile.Mode `salt:"mode" help:"The same as dir_mode, which wins."`
	FileMode       hostfile.Mode `salt:"file_mode" help:"The permissions of files, when recurse holds mode. By default, dir_mode."`
	MakeDirs       bool          `salt:"makedirs" help:"Make missing parents, with the same owner and mode."`
	Recurse        recursion     `salt:"recurse" help:"What to keep for all below the directory: a list of user, group and mode, and if wanted ignore_files, ignore_dirs or silent."`
	MaxDepth       *int          `salt:"max_depth" help:"How many levels of directories recurse goes down."`
	ChildrenOnly   bool          `salt:"children_only" help:"Leave the owner and mode of the directory itself alone."`
	FollowSymlinks bool          `salt:"follow_symlinks" help:"Change what links lead to, instead of the links."`
	Clean          bool          `salt:"clean" help:"Remove all in the directory but the files of the states that this one requires."`
	ExcludePat     patterns      `salt:"exclude_pat" help:"What clean spares: globs, or regular expressions after E@, for paths below the directory."`
	Force          bool          `salt:"force" help:"Remove a file or link that is in the way."`
	BackupName     string        `salt:"backupname" help:"Move a file or link that is in the way to this path."`
	AllowSymlink   bool          `salt:"allow_symlink" default:"true" help:"Accept a link to a directory."`
}

func (a *directoryArgs) Validate() error {
	a.DirMode = cmp.Or(a.DirMode, a.Mode)
	a.FileMode = cmp.Or(a.FileMode, a.DirMode)
	if a.MaxDepth != nil && a.Clean {
		return errors.New("file.directory cannot take both max_depth and clean")
	}
	return nil
}

type recursion struct{ user, group, mode, ignoreFiles, ignoreDirs, silent bool }

func (r *recursion) DecodeArg(v modules.Value, _ modules.Origin) error {
	if !value.Truth(v) {
		return nil
	}
	flags := map[string]*bool{
		"user": &r.user, "group": &r.group, "mode": &r.mode, "ignore_files": &r.ignoreFiles, "ignore_dirs": &r.ignoreDirs, "silent": &r.silent,
	}
	for _, word := range textsOf(v) {
		if flags[word] == nil {
			return fmt.Errorf("expected a list of user, group, mode, ignore_files, ignore_dirs or silent, not %s", word)
		}
		*flags[word] = true
	}
	if r.ignoreFiles && r.ignoreDirs {
		return errors.New("ignore_files and ignore_dirs together leave nothing to do")
	}
	return nil
}

// limit returns those of p that recursion is for.
func (r recursion) limit(p perms) perms {
	if !r.user {
		p.User = ""
	}
	if !r.group {
		p.Group = ""
	}
	if !r.mode {
		p.mode = ""
	}
	return p
}

type directory struct {
	c    *modules.Call
	path string
	directoryArgs
}

func decideDirectory(ctx context.Context, c *modules.Call, a directoryArgs) (modules.Decision, error) {
	path, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	d := directory{c, trimSlashes(path), a}
	probes := hostfile.Accounts(a.owner())
	if d.walks() {
		probes = append(probes, hostfile.Tree(d.path, d.mismatchFilter()))
	}
	old, err := look(ctx, c, d.path, probes...)
	if err != nil {
		return modules.Decision{}, err
	}
	return d.decideFrom(ctx, old)
}

func (d directory) decideFrom(ctx context.Context, old hostfile.Info) (modules.Decision, error) {
	if err := checkOwner(ctx, d.c, d.owner()); err != nil {
		return modules.Decision{}, err
	}
	switch {
	case !old.Self.Exists():
		return d.create(value.NewMap(), value.NewMap(), "")
	case !old.IsDir() || (old.IsLink() && (d.Force || !d.AllowSymlink)):
		return d.replaceObstacle(ctx, old)
	}
	return d.update(ctx, entryOf(old, d.FollowSymlinks))
}

// replaceObstacle decides about something that is in the directory's way.
func (d directory) replaceObstacle(ctx context.Context, old hostfile.Info) (modules.Decision, error) {
	what := "File"
	if old.IsLink() && !old.IsFile() {
		what = "Symlink"
	}
	// The script checks again, because it may run twice and must not then move the new directory.
	inTheWay := fmt.Sprintf("[ -h %[1]s ] || { [ -e %[1]s ] && [ ! -d %[1]s ]; }", hostfile.Word(d.path))
	switch {
	case d.BackupName != "":
		move, err := moveAside(ctx, d.c, d.path, d.BackupName, d.Force)
		if err != nil {
			return modules.Decision{}, err
		}
		return d.create(value.NewMap(), value.NewMap(), "if "+inTheWay+"; then\n"+move+"fi\n")
	case d.Force:
		return d.create(modules.MapOf("forced", what+" would be forcibly replaced"), modules.MapOf("forced", what+" was forcibly replaced"),
			"if "+inTheWay+"; then\n"+removal(d.path)+"fi\n")
	}
	return modules.Decision{}, fmt.Errorf("Specified location %s exists and is a %s", d.path, strings.ToLower(what))
}

func (d directory) create(predicted, done *modules.Map, clearing string) (modules.Decision, error) {
	predicted.Set(d.path, modules.MapOf("directory", "new"))
	done.Set(d.path, modules.MapOf("directory", "new"))
	keeps := undo.All(undo.Attributes, d.path)
	if clearing != "" {
		keeps = replacing(d.path, d.BackupName)
	}
	return keeping(keeps...)(decide.Pending(listing(predicted), modules.Outcome{Changes: done}, func(ctx context.Context) error {
		script := clearing + hostfile.MakeDirs(d.path, d.owner(), d.DirMode)
		if !d.MakeDirs {
			script = hostfile.Parents(d.path, false, hostfile.Owner{}, "") + script
		}
		var effect *modules.Effect
		if clearing == "" {
			effect = hostfile.Alters(d.path, hostfile.Entry{})
		}
		return ifNoParent(runWith(ctx, d.c, effect, "mkdir", script), "No directory to create %s in", d.path)
	}))
}

// listing predicts changes, which are a map by path, and lists them in the comment.
func listing(changes *modules.Map) modules.Outcome {
	var comment strings.Builder
	comment.WriteString("The following files will be changed:\n")
	for path, change := range changes.All() {
		details, _ := change.(*value.Map)
		for key, detail := range details.All() {
			fmt.Fprintf(&comment, "%v: %v - %v\n", path, key, detail)
		}
	}
	return modules.Outcome{Changes: changes, Comment: comment.String()}
}

func (d directory) update(ctx context.Context, top hostfile.Entry) (modules.Decision, error) {
	below, err := d.below(ctx)
	if err != nil {
		return modules.Decision{}, err
	}
	var unwanted cleaning
	if d.Clean {
		if unwanted, err = planCleaning(ctx, d.c, d.path, ownTree{}, d.ExcludePat); err != nil {
			return modules.Decision{}, err
		}
	}
	// Salt reports each change by path, and at the top level the last one of each kind.
	byPath, last, fixes := value.NewMap(), value.NewMap(), newRepairs()
	var topLacks perms
	var keeps []modules.Thing
	if !d.ChildrenOnly {
		topLacks = perms{d.owner(), d.DirMode}.lacking(top)
		topLacks.report(last)
		fixes.add(top, topLacks)
	}
	if !topLacks.none() {
		keeps = append(keeps, attributesOf(top))
	}
	for _, entry := range below {
		if lacks := d.wantedBelow(entry).lacking(entry); !lacks.none() {
			byPath.Set(entry.Path, lacks.report(value.NewMap()))
			lacks.report(last)
			fixes.add(entry, lacks)
			keeps = append(keeps, attributesOf(entry))
		}
	}
	if listed := d.Recurse.limit(topLacks); !listed.none() || byPath.Len() > 0 {
		topLacks = listed // Salt's _check_directory lists only what recurse names
	}
	if !topLacks.none() {
		byPath.Set(d.path, topLacks.report(value.NewMap()))
	}
	for _, path := range unwanted.all {
		byPath.Set(path, modules.MapOf("removed", "Removed due to clean"))
	}
	if byPath.Len() == 0 {
		return decide.Settled("The directory %s is in the correct state", d.path)
	}
	keeps = append(keeps, undo.All(undo.Tree, unwanted.topmost...)...)
	return keeping(keeps...)(decide.Pending(listing(byPath), d.updated(byPath, last, unwanted), func(ctx context.Context) error {
		return run(ctx, d.c, "update", fixes.script()+removal(unwanted.topmost...))
	}))
}

func (d directory) updated(byPath, last *modules.Map, unwanted cleaning) modules.Outcome {
	changes := byPath.Copy()
	if d.Recurse.silent {
		changes = modules.MapOf("recursion", "Changes silenced")
	}
	value.Merge(changes, last, false)
	if unwanted.topmost == nil {
		return decide.Outcome(changes, "Directory %s updated", d.path)
	}
	changes.Set("removed", value.Strings(unwanted.topmost))
	return decide.Outcome(changes, "Files cleaned from directory %s", d.path)
}

func (d directory) recurses() bool { return d.Recurse.user || d.Recurse.group || d.Recurse.mode }
func (d directory) walks() bool    { return d.Clean || d.recurses() }

func (d directory) wantedBelow(entry hostfile.Entry) perms {
	depth := strings.Count(strings.TrimPrefix(entry.Path, strings.TrimSuffix(d.path, "/")), "/")
	switch {
	case !entry.IsDir() && !d.Recurse.ignoreFiles:
		return d.Recurse.limit(perms{d.owner(), d.FileMode})
	case entry.IsDir() && !d.Recurse.ignoreDirs && (d.MaxDepth == nil || depth <= *d.MaxDepth):
		return d.Recurse.limit(perms{d.owner(), d.DirMode})
	}
	return perms{}
}

// mismatchFilter returns a filter for find that leaves out most of what is already right, so that a tree may be huge.
func (d directory) mismatchFilter() string {
	if d.Clean {
		return ""
	}
	files, dirs := d.Recurse.limit(perms{d.owner(), d.FileMode}), d.Recurse.limit(perms{d.owner(), d.DirMode})
	tests := []string{"-type l"}
	if files.User != "" {
		tests = append(tests, "! -user "+shell.Quote(files.User))
	}
	if files.Group != "" {
		tests = append(tests, "! -group "+shell.Quote(files.Group))
	}
	if files.mode != "" {
		tests = append(tests, "! -type d ! -perm "+string(files.mode))
	}
	if dirs.mode != "" {
		tests = append(tests, "-type d ! -perm "+string(dirs.mode))
	}
	return d.depthLimit() + `\( ` + strings.Join(tests, " -o ") + ` \)`
}

func (d directory) depthLimit() string {
	if d.MaxDepth == nil {
		return ""
	}
	return fmt.Sprintf("-maxdepth %d ", max(*d.MaxDepth, 0)+1)
}

// below returns what recurse may have to change, in the order of Python's os.walk.
func (d directory) below(ctx context.Context) ([]hostfile.Entry, error) {
	if !d.recurses() {
		return nil, nil
	}
	filter := d.mismatchFilter()
	if missing, err := hostfile.MissingAccounts(ctx, d.c, d.owner()); err != nil {
		return nil, err
	} else if missing != (hostfile.Owner{}) {
		filter = d.depthLimit() // find refuses names that it does not know
	}
	entries, err := hostfile.Walk(ctx, d.c, d.path, filter)
	if err == nil && d.FollowSymlinks {
		err = followLinks(ctx, d.c, entries)
	}
	slices.SortFunc(entries, func(a, b hostfile.Entry) int {
		return cmp.Or(strings.Compare(hostfile.Parent(a.Path), hostfile.Parent(b.Path)), count(a.IsDir())-count(b.IsDir()), strings.Compare(a.Path, b.Path))
	})
	return entries, err
}

// followLinks replaces each link by what it leads to.
func followLinks(ctx context.Context, c *modules.Call, entries []hostfile.Entry) error {
	var links []int
	var probes []modules.Probe
	for i, entry := range entries {
		if entry.Kind == hostfile.Link {
			links, probes = append(links, i), append(probes, hostfile.Stat(entry.Path))
		}
	}
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return err
	}
	for _, i := range links {
		info, err := hostfile.Lookup(ctx, c, entries[i].Path)
		if err != nil {
			return err
		}
		if info.Exists() {
			entries[i] = info.Entry
		}
	}
	return nil
}
