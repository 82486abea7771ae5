package file

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerHardlink(r *modules.Registry) {
	addState(r, modules.State[hardlinkArgs]{Name: "file.hardlink", Help: "Makes sure that a path is a hard link to a file.", Decide: decideHardlink})
	function(r, "link", "Makes a hard link.", func(ctx context.Context, c *modules.Call, a linkPairArgs) (modules.Value, error) {
		t, err := pairArgs(a).look(ctx, c)
		if err == nil && t.target.Self.Exists() {
			err = fmt.Errorf("Could not create '%s': it exists", t.to)
		}
		if err != nil {
			return nil, err
		}
		return true, run(ctx, c, "link", hardLinking(t.from, t.to), undo.Tree(t.to))
	})
	function(r, "is_hardlink", "Tells whether a file has more than one name.", func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
		info, err := inspect(ctx, c, a.Path)
		if err != nil || !info.IsFile() {
			return false, err
		}
		node, err := inodeOf(ctx, c, info.Path)
		return node.links > 1, err
	})
}

type linkPairArgs struct {
	Source string `salt:"src,required" help:"The file's absolute path."`
	Target string `salt:"path,required" help:"The link's absolute path."`
}

// inode is what a path leads to, in the numbers that [hostfile.Entry] lacks. They are all 0 for what is missing.
type inode struct {
	fileSystem, number, links uint64
	major, minor              int // of a device
}

var inodeKind = &modules.ProbeKind{
	Name: "file.inode", Split: hostcmd.SplitEach,
	Script: hostcmd.Each(`answer() { if [ -e "$1" ]; then stat -L -c '%d %i %h %t %T' "$1"; else echo 0 0 0 0 0; fi; }` + "\n"),
}

func inodeProbe(path string) modules.Probe {
	return modules.Probe{Kind: inodeKind, Subject: hostfile.Operand(path)}
}

func inodeOf(ctx context.Context, c *modules.Call, path string) (node inode, err error) {
	text, err := hostcmd.Ask(ctx, c, inodeProbe(path))
	if err == nil {
		_, err = fmt.Sscanf(text, "%d %d %d %x %x", &node.fileSystem, &node.number, &node.links, &node.major, &node.minor)
	}
	return node, err
}

// hardLinking returns sh that puts a link in place at once, so that a failure leaves the old file.
func hardLinking(target, name string) string {
	return hostfile.Temporary("t", name) + fmt.Sprintf(`ln "$(readlink -f %[1]s)" "$t" || exit; [ "$t" -ef %[2]s ] && [ ! -h %[2]s ] || mv -f "$t" %[2]s; status=$?; rm -f "$t"; exit "$status"`, hostfile.Word(target), hostfile.Word(name))
}

type hardlinkArgs struct {
	Name     string `salt:"name,required" help:"The link's absolute path."`
	Target   string `salt:"target,required" help:"The file's absolute path."`
	Force    bool   `salt:"force" help:"Replace a file that has no other name."`
	MakeDirs bool   `salt:"makedirs" help:"Make missing parent directories, with user and group."`
	ownerArgs
	DirMode hostfile.Mode `salt:"dir_mode" help:"The mode of those directories."`
}

func decideHardlink(ctx context.Context, c *modules.Call, a hardlinkArgs) (modules.Decision, error) {
	name, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	target, err := absolute(ctx, c, a.Target)
	if err != nil {
		return modules.Decision{}, err
	}
	old, err := look(ctx, c, name, hostfile.Stat(target), inodeProbe(name), inodeProbe(target))
	file, fileErr := hostfile.Lookup(ctx, c, target)
	have, haveErr := inodeOf(ctx, c, name)
	want, wantErr := inodeOf(ctx, c, target)
	predicted, done := modules.MapOf("new", name), modules.MapOf("new", name)
	switch err = cmp.Or(err, fileErr, haveErr, wantErr); {
	case err != nil:
		return modules.Decision{}, err
	case !file.Exists():
		return modules.Decision{}, decide.NotReady(fmt.Errorf("Target %s for hard link does not exist", target))
	case file.IsDir() || old.IsDir():
		return modules.Decision{}, fmt.Errorf("Unable to hard link %s to %s: one is a directory", name, target)
	case !old.Self.Exists():
	case have == want && !old.IsLink():
		return decide.Settled("Target of hard link %s is already pointing to %s", name, target)
	case have.links > 1 && !old.IsLink():
		predicted = modules.MapOf("change", name)
	case a.Force:
		predicted, done = nil, modules.MapOf("forced", "File for hard link was forcibly replaced", "new", name)
	default:
		return modules.Decision{}, fmt.Errorf("File exists where the hard link %s should be. force replaces it", name)
	}
	return decide.Pending(decide.Outcome(predicted, "Hard link %s to %s is set for creation", name, target), decide.Outcome(done, "Created new hard link %s -> %s", name, target),
		func(ctx context.Context) error {
			err := run(ctx, c, "link", hostfile.Parents(name, a.MakeDirs, a.owner(), a.DirMode)+hardLinking(target, name), undo.Tree(name))
			return ifNoParent(err, "Directory %s for hard link is not present", hostfile.Parent(name))
		})
}
