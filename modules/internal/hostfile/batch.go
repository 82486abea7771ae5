package hostfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

var batchScript = shell.Load(scripts, "batch")

// Batch is files, links and directories that reach a host as one archive.
type Batch struct {
	// Root is a clean path, which all members are below. It must exist once Before has run.
	Root string
	// Before is sh that runs first, and is safe to run twice.
	Before string
	// Members come after their directories, unless those exist.
	Members []Member
	// Owner is the one that [Written] tells of.
	Owner Owner
}

// Member is a new file, link or directory, or a regular file in the place of another.
type Member struct {
	Path string
	Kind Kind
	// Read gives a file's contents, and may be called again. Target is a link's.
	Read   func() ([]byte, error)
	Target string
	// Owner and Mode are as those of a [Change].
	Owner Owner
	Mode  Mode
	Old   Entry
}

// WriteBatch gives each member what [Replace] or [MakeDirs] would, in one action. Unless whole is set, any of
// them may be left undone, as on a host without tar: the caller must look, and write those one by one.
func WriteBatch(ctx context.Context, c *modules.Call, batch Batch) (written Written, whole bool, err error) {
	action := modules.Action{Name: "batch", Script: batch.Before, Repeatable: true}
	if len(batch.Members) > 0 {
		l := layOut(batch)
		var staged string
		if action.Stdin, staged, err = l.send(ctx, c); err != nil {
			c.Log(modules.Detail, oneByOne(batch.Root, err))
			return Written{}, false, nil // the single writes say what is wrong, and with which file
		}
		action.Script += l.script(staged)
	}
	out, err := c.Host.Act(ctx, action)
	if err == nil && out.Status != 0 {
		c.Log(modules.Detail, oneByOne(batch.Root, out.Err()))
	}
	return parseWritten(out.Stdout), err == nil && out.Status == 0, err
}

func oneByOne(root string, why error) string {
	first, _, _ := strings.Cut(why.Error(), "\n")
	return fmt.Sprintf("Not all of %s could be written at once, so the rest goes file by file: %s", root, first)
}

// layout says where a batch is unpacked. Each directory that exists and gets something has a private folder
// in it. That is on the same file system, and hands down the same group, default ACL and label.
type layout struct {
	Batch
	folderName string
	// dirs holds those directories. Like all paths here, they are relative to the root.
	dirs   []string
	placed []placement
}

type placement struct {
	*Member
	// staged is where the member is unpacked. dir indexes the directory into which it is then renamed,
	// and is negative for one that goes along with a new directory.
	staged string
	dir    int
}

func layOut(batch Batch) *layout {
	l := &layout{Batch: batch, folderName: ".plan-" + SumData(SHA256, []byte(batch.Root)).Hex[:8] + "-" + rand.Text()[:8]}
	newDirs, indexes := map[string]string{}, map[string]int{}
	for i := range batch.Members {
		p := placement{Member: &batch.Members[i], dir: -1}
		dir, name := path.Split(l.relative(p.Path))
		dir = path.Clean(dir)
		if parent, isNew := newDirs[dir]; isNew {
			p.staged = parent + "/" + name
		} else {
			if _, known := indexes[dir]; !known {
				indexes[dir], l.dirs = len(l.dirs), append(l.dirs, dir)
			}
			p.dir = indexes[dir]
			p.staged = l.folder(p.dir) + "/" + name
		}
		if l.placed = append(l.placed, p); p.Kind == Directory {
			newDirs[l.relative(p.Path)] = p.staged
		}
	}
	return l
}

func (l *layout) relative(name string) string {
	return strings.TrimPrefix(name[len(l.Root):], "/")
}

func (l *layout) folder(dir int) string { return path.Join(l.dirs[dir], l.folderName) }

// work is a directory for the script's own files.
func (l *layout) work() string { return l.folder(0) + "/" + l.folderName }

// isSpread reports whether so many directories get something that a process for each would cost. The archive
// then has the links old/N and new/N to each of them and its folder, through which one cp reaches all.
func (l *layout) isSpread() bool { return len(l.dirs) > 4 }

func (p placement) replaces() bool { return p.Old.Exists() }

func (l *layout) script(archive string) string {
	var folders, replaced, added []string
	for dir := range l.dirs {
		folders = append(folders, l.folder(dir))
	}
	for _, p := range l.placed {
		if p.replaces() {
			replaced = append(replaced, l.relative(p.Path))
		} else if p.dir >= 0 {
			added = append(added, l.relative(p.Path))
		}
	}
	if archive != "" {
		archive = Operand(archive)
	}
	return selinuxScript.String() + bareScript.String() + reportScript.String() +
		shell.Function("on_folders", commands(`"$@"`, folders, "")) +
		shell.Function("on_replaced", commands(`"$@"`, replaced, "")) +
		shell.Function("make_directories", l.makeDirectories()) +
		shell.Function("set_owners", l.onFiles(placement.chown)) +
		shell.Function("copy_attributes", l.copyAttributes()) +
		shell.Function("set_modes", l.onFiles(placement.chmod)) +
		shell.Function("move_new", l.move(false)) +
		shell.Function("label_new", commands("relabel -R", added, "")) +
		shell.Function("move_replacing", l.move(true)) +
		batchScript.With(shell.Vars{
			"root": Operand(l.Root), "work": Operand(l.work()), "archive": archive, "owner": l.Owner.Spec(), "replacing": shell.Flag(replaced != nil),
		})
}

// commands returns the body of a function that runs a command for paths, with some last words.
func commands(command string, paths []string, last string) string {
	var script strings.Builder
	for words := range Words(paths) {
		script.WriteString(command + " " + words + " " + last + " || return\n")
	}
	return script.String()
}

// byCommand holds paths by the command that they need.
type byCommand map[string][]string

func (b byCommand) add(command, path string) {
	if command != "" {
		b[command] = append(b[command], path)
	}
}

func (b byCommand) script() string {
	var script strings.Builder
	for _, command := range slices.Sorted(maps.Keys(b)) {
		script.WriteString(commands(command, b[command], ""))
	}
	return script.String()
}

func (p placement) chown() string {
	owner := p.Owner
	if p.replaces() {
		owner = Owner{cmp.Or(owner.User, p.Old.owner().User), cmp.Or(owner.Group, p.Old.owner().Group)}
	}
	if owner == (Owner{}) {
		return ""
	}
	return "chown -h -- " + owner.Word()
}

func (p placement) chmod() string {
	switch mode := cmp.Or(p.Mode, p.Old.Mode); {
	case p.Kind == Link || (p.Kind == Directory && mode == ""):
		return ""
	case mode == "":
		return "chmod =rw"
	default:
		return "chmod " + mode.Word()
	}
}

// makeDirectories finishes the new directories before anything is made in them, which may inherit their group.
func (l *layout) makeDirectories() string {
	dirs, owners, modes := []string{l.work()}, byCommand{}, byCommand{}
	for _, p := range l.placed {
		if p.Kind == Directory {
			dirs = append(dirs, p.staged)
			owners.add(p.chown(), p.staged)
			modes.add(p.chmod(), p.staged)
		}
	}
	return commands("mkdir", dirs, "") + owners.script() + modes.script()
}

// onFiles returns the commands that files and links need. If all files need the same, it spares their names.
func (l *layout) onFiles(commandOf func(placement) string) string {
	files, links, count := byCommand{}, byCommand{}, 0
	for _, p := range l.placed {
		switch p.Kind {
		case Regular:
			files.add(commandOf(p), p.staged)
			count++
		case Link:
			links.add(commandOf(p), p.staged)
		}
	}
	for command, paths := range files {
		if len(paths) == count {
			return links.script() + shell.Function("on_files", `find "$@" -type f -exec `+command+" {} +") + "on_folders on_files"
		}
	}
	return links.script() + files.script()
}

// renamed returns the names of members that are renamed by themselves, for each directory.
func (l *layout) renamed(test func(placement) bool) [][]string {
	names := make([][]string, len(l.dirs))
	for _, p := range l.placed {
		if p.dir >= 0 && test(p) {
			names[p.dir] = append(names[p.dir], path.Base(p.Path))
		}
	}
	return names
}

// throughLinks returns a cp of the names of all directories, from one of old and new to the other.
func (l *layout) throughLinks(options string, names [][]string, from, to string) string {
	var paths []string
	for dir := range names {
		for _, name := range names[dir] {
			paths = append(paths, strconv.Itoa(dir)+"/"+name)
		}
	}
	return commands("within "+Word(l.work()+"/"+from)+" cp --parents "+options, paths, "../"+to)
}

func (l *layout) copyAttributes() string {
	const options = `--attributes-only "$1"`
	names := l.renamed(placement.replaces)
	if l.isSpread() {
		return l.throughLinks(options, names, "old", "new")
	}
	var script strings.Builder
	for dir := range names {
		script.WriteString(commands("within "+Word(l.dirs[dir])+" cp "+options, names[dir], Word(l.folderName)))
	}
	return script.String()
}

// move goes on after a failure, so that a mount point among the files leaves only itself undone.
func (l *layout) move(replacing bool) string {
	byDirectory := func(names [][]string) string {
		var script strings.Builder
		for dir := range names {
			for words := range Words(names[dir]) {
				script.WriteString("within " + Word(l.folder(dir)) + " mv -f " + words + " .. || status=1\n")
			}
		}
		return script.String()
	}
	if !l.isSpread() {
		return byDirectory(l.renamed(func(p placement) bool { return p.replaces() == replacing }))
	}
	script := byDirectory(l.renamed(func(p placement) bool { return p.replaces() == replacing && p.Kind != Regular }))
	files := l.renamed(func(p placement) bool { return p.replaces() == replacing && p.Kind == Regular })
	if each := byDirectory(files); each != "" {
		script += "if cp_renames; then\n" + l.throughLinks("-lf", files, "new", "old") + "else\n" + each + "fi"
	}
	return script
}
