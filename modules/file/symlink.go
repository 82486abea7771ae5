package file

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerSymlink(r *modules.Registry) {
	addState(r, modules.State[symlinkArgs]{
		Name: "file.symlink", Help: "Keeps a symbolic link. One that leads elsewhere is replaced atomically.",
		Ignores: ignoring("disallow_copy_and_unlink", "dir_mode", "file_mode"), Grouped: true,
		Decide: func(ctx context.Context, c *modules.Call, a symlinkArgs) (modules.Decision, error) {
			name, err := absolute(ctx, c, a.Name)
			if err != nil {
				return modules.Decision{}, err
			}
			return symlink{c, trimSlashes(name), a, "force or backupname"}.decide(ctx)
		},
	})
}

type symlinkArgs struct {
	Name   string `salt:"name,required" help:"The link's absolute path."`
	Target string `salt:"target,required" help:"What the link leads to."`
	ownerArgs
	Inherit    bool          `salt:"inherit_user_and_group" help:"Without user or group, keep those of an existing link. By default it gets the login's."`
	Force      bool          `salt:"force" help:"Remove a file or directory that is in the way."`
	Atomic     bool          `salt:"atomic" help:"Replace a file that is in the way."`
	BackupName string        `salt:"backupname" help:"Move what is in the way to this path, or to this name beside the link."`
	MakeDirs   bool          `salt:"makedirs" help:"Make missing parent directories, with the link's owner."`
	Mode       hostfile.Mode `salt:"mode" help:"The mode of those directories."`
}

type symlink struct {
	c    *modules.Call
	path string
	symlinkArgs
	// remedy names the arguments with which the state clears the link's place.
	remedy string
}

func (s symlink) decide(ctx context.Context) (modules.Decision, error) {
	probes := hostfile.Accounts(s.owner())
	if s.User == "" || s.Group == "" {
		probes = append(probes, defaultOwnerProbe(s.User))
	}
	old, err := look(ctx, s.c, s.path, probes...)
	if err != nil && !old.IsLink() { // where the link leads does not matter
		return modules.Decision{}, err
	}
	if err := checkOwner(ctx, s.c, s.owner()); err != nil {
		return modules.Decision{}, err
	}
	if s.Inherit && old.IsLink() {
		s.User, s.Group = cmp.Or(s.User, old.Self.User), cmp.Or(s.Group, old.Self.Group)
	}
	owner, err := withDefaults(ctx, s.c, s.owner())
	switch {
	case err != nil:
		return modules.Decision{}, err
	case old.IsLink():
		return s.update(ctx, old.Self, owner)
	case old.Exists():
		return s.replaceObstacle(ctx, old.Entry, owner)
	}
	predicted := decide.Outcome(modules.MapOf("new", s.path), "Symlink %s to %s is set for creation", s.path, s.Target)
	return s.createWith(hostfile.Links(s.path, old.Self), predicted, owner, "")
}

func (s symlink) update(ctx context.Context, old hostfile.Entry, owner hostfile.Owner) (modules.Decision, error) {
	target, err := hostfile.LinkTarget(ctx, s.c, old)
	if err != nil {
		return modules.Decision{}, err
	}
	if path.Clean(target) != path.Clean(s.Target) {
		return s.create(decide.Outcome(modules.MapOf("change", s.path), "Link %s target is set to be changed to %s", s.path, s.Target), owner, "")
	}
	was, wanted := old.User+":"+old.Group, owner.User+":"+owner.Group
	lacks := perms{Owner: owner}.lacking(old)
	if lacks.none() {
		return decide.Settled("Symlink %s is present and owned by %s", s.path, wanted)
	}
	return keeping(attributesOf(old))(decide.Pending(decide.Outcome(modules.MapOf("ownership", was), "The owner of symlink %s would change from %s to %s", s.path, was, wanted),
		decide.Outcome(modules.MapOf("ownership", wanted), "Set ownership of symlink %s to %s", s.path, wanted), repair(s.c, old, lacks)))
}

func (s symlink) replaceObstacle(ctx context.Context, old hostfile.Entry, owner hostfile.Owner) (modules.Decision, error) {
	var clearing string
	var err error
	switch {
	case s.BackupName != "":
		clearing, err = moveAside(ctx, s.c, s.path, s.BackupName, s.Force)
	case old.IsDir() && s.Force:
		if err = removable(s.path); err == nil {
			clearing = removal(s.path)
		}
	case old.IsDir():
		err = fmt.Errorf("Directory exists where the symlink %s should be; set %s", s.path, s.remedy)
	case !s.Force && !s.Atomic:
		err = fmt.Errorf("File exists where the symlink %s should be; set %s", s.path, s.remedy)
	}
	if err != nil {
		return modules.Decision{}, err
	}
	if clearing != "" { // the script may run twice, and must not then move the new link
		clearing = fmt.Sprintf("if [ -e %[1]s ] && [ ! -h %[1]s ]; then\n%[2]sfi\n", hostfile.Word(s.path), clearing)
	}
	return s.create(decide.Outcome(nil, "%s is set to make way for a symlink to %s", s.path, s.Target), owner, clearing)
}

func (s symlink) create(predicted modules.Outcome, owner hostfile.Owner, clearing string) (modules.Decision, error) {
	return s.createWith(nil, predicted, owner, clearing)
}

// createWith is create for a link whose effect may be known.
func (s symlink) createWith(effect *modules.Effect, predicted modules.Outcome, owner hostfile.Owner, clearing string) (modules.Decision, error) {
	if s.owner() == (hostfile.Owner{}) {
		owner = hostfile.Owner{} // the login's anyway
	}
	done := decide.Outcome(modules.MapOf("new", s.path), "Created new symlink %s -> %s", s.path, s.Target)
	keeps := undo.All(undo.Tree, s.path)
	if clearing != "" {
		keeps = replacing(s.path, s.BackupName)
	}
	return keeping(keeps...)(decide.Pending(predicted, done, func(ctx context.Context) error {
		script := hostfile.Parents(s.path, s.MakeDirs, owner, s.Mode) + linking(s.Target, s.path, owner, clearing)
		return ifNoParent(runWith(ctx, s.c, effect, "link", script), "Directory %s for symlink is not present", hostfile.Parent(s.path))
	}))
}

// linking returns sh that makes a link beside name, runs clearing, and renames the link to name.
func linking(target, name string, owner hostfile.Owner, clearing string) string {
	return hostfile.Temporary("t", name) + shell.Function("make_way", clearing) + shell.Function("label", hostfile.Relabel(name)) +
		linkScript.With(shell.Vars{"f": hostfile.Operand(name), "target": target, "owner": owner.Spec()})
}

func backupPath(name, backup string) string {
	if !strings.Contains(backup, "/") {
		backup = path.Join(hostfile.Parent(name), backup)
	}
	return trimSlashes(backup)
}

// moveAside returns sh that renames name to backup, which is a path or a name in the same directory.
func moveAside(ctx context.Context, c *modules.Call, name, backup string, force bool) (string, error) {
	if backup = backupPath(name, backup); !path.IsAbs(backup) {
		return "", fmt.Errorf("backupname must be an absolute path or a file name, not %s", backup)
	}
	if err := checkDisjoint(name, backup); err != nil {
		return "", err
	}
	taken, err := hostfile.Lookup(ctx, c, backup)
	if err != nil {
		return "", err
	}
	move := "mv " + hostfile.Word(name) + " " + hostfile.Word(backup) + " || exit\n"
	switch {
	case !taken.Self.Exists():
		return move, nil
	case !force:
		return "", fmt.Errorf("The backup target %s exists; set force to replace it", backup)
	}
	return removal(backup) + move, nil
}
