package file

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerCopy(r *modules.Registry) {
	addState(r, modules.State[copyArgs]{
		Name: "file.copy", Help: "Copies a file or directory on the host, unless the target exists.", Ignores: windowsOnly, Decide: decideCopy,
	})
	addState(r, modules.State[moveArgs]{
		Name: "file.rename", Help: "Moves a file or directory on the host, unless it is gone or the target exists.", Decide: decideRename,
	})
}

type moveArgs struct {
	Name     string `salt:"name,required" help:"The target's absolute path."`
	Source   string `salt:"source,required" help:"The source's absolute path, on the host."`
	Force    bool   `salt:"force" help:"Replace a target that exists. As in Salt, a copy then changes on every run."`
	MakeDirs bool   `salt:"makedirs" help:"Make the target's missing parent directories."`
}

type copyArgs struct {
	moveArgs
	ownerArgs
	Mode     hostfile.Mode `salt:"mode" help:"The target's permissions, in octal. By default, the source's."`
	DirMode  hostfile.Mode `salt:"dir_mode" help:"The mode of new parent directories."`
	Preserve bool          `salt:"preserve" help:"Give the target the source's owner and mode, in place of user, group and mode."`
	Subdir   bool          `salt:"subdir" help:"If the target is a directory, copy into it."`
}

// transfer is a source and a target on the host.
type transfer struct {
	from, to       string
	source, target hostfile.Info
}

func lookAtBoth(ctx context.Context, c *modules.Call, from, to string, others ...modules.Probe) (t transfer, err error) {
	if t.from, err = absolute(ctx, c, from); err != nil {
		return t, err
	}
	if t.to, err = absolute(ctx, c, to); err != nil {
		return t, err
	}
	if t.source, err = look(ctx, c, trimSlashes(t.from), append(others, hostfile.Stat(trimSlashes(t.to)))...); err != nil {
		return t, err
	}
	t.target, err = hostfile.Lookup(ctx, c, trimSlashes(t.to))
	return t, err
}

// checkDisjoint refuses two paths of which one holds the other: to replace one would destroy both.
func checkDisjoint(a, b string) error {
	if a, b := path.Clean(a), path.Clean(b); a == b || isBelow(a, b) || isBelow(b, a) {
		return fmt.Errorf("%s and %s are the same, or one holds the other", a, b)
	}
	return nil
}

func decideCopy(ctx context.Context, c *modules.Call, a copyArgs) (modules.Decision, error) {
	t, err := lookAtBoth(ctx, c, a.Source, a.Name, append(hostfile.Accounts(a.owner()), defaultOwnerProbe(a.User))...)
	if err == nil && a.Subdir && t.target.IsDir() {
		t, err = lookAtBoth(ctx, c, t.from, path.Join(t.to, path.Base(t.from)))
	}
	switch {
	case err != nil:
		return modules.Decision{}, err
	case !t.source.Exists():
		return modules.Decision{}, decide.NotReady(fmt.Errorf(`Source file "%s" is not present`, t.from))
	case t.target.Self.Exists() && !a.Force:
		return decide.Settled(`The target file "%s" exists and will not be overwritten`, t.to)
	}
	if err := checkDisjoint(t.from, t.to); err != nil {
		return modules.Decision{}, err
	}
	given, err := a.perms(ctx, c, t.source.Entry)
	if err != nil {
		return modules.Decision{}, err
	}
	return modules.Decision{
		Outcome: decide.Outcome(nil, `File "%s" is set to be copied to "%s"`, t.from, t.to), Keeps: undo.All(undo.Tree, t.to),
		Act: func(ctx context.Context) (modules.Outcome, error) {
			reported, err := a.copy(ctx, c, t, given)
			if err != nil {
				return modules.Outcome{}, ifNoParent(err, "The target directory %s is not present", hostfile.Parent(t.to))
			}
			if a.Preserve {
				reported = perms{}
			}
			return decide.Outcome(reported.report(modules.MapOf(t.to, t.from)), `Copied "%s" to "%s"`, t.from, t.to), nil
		},
	}, nil
}

func (a copyArgs) perms(ctx context.Context, c *modules.Call, source hostfile.Entry) (perms, error) {
	if a.Preserve {
		return perms{hostfile.Owner{User: source.User, Group: source.Group}, source.Mode}, nil
	}
	if err := checkOwner(ctx, c, a.owner()); err != nil {
		return perms{}, err
	}
	owner, err := withDefaults(ctx, c, a.owner())
	return perms{owner, cmp.Or(a.Mode, source.Mode)}, err
}

// copy returns those of given that a plain copy by the login would not have had.
func (a copyArgs) copy(ctx context.Context, c *modules.Call, t transfer, given perms) (perms, error) {
	login, err := withDefaults(ctx, c, hostfile.Owner{})
	if err != nil {
		return perms{}, err
	}
	reported := given.lacking(hostfile.Entry{User: login.User, Group: login.Group, UID: -1, GID: -1, Mode: t.source.Mode})
	to, dirMode := trimSlashes(t.to), cmp.Or(a.DirMode, searchable(given.mode))
	if t.source.IsDir() || t.target.Self.IsDir() {
		script := hostfile.Parents(to, a.MakeDirs, given.Owner, dirMode) + copyTree(t.source.Entry, to, given)
		_, err = hostfile.Act(ctx, c, modules.Action{Name: "copy", Script: script})
		return reported, err
	}
	_, err = hostfile.Replace(ctx, c, t.target, hostfile.Change{
		Path: to, From: t.from, WithACL: a.Preserve, User: given.User, Group: given.Group, Mode: given.mode,
		MakeDirs: a.MakeDirs, DirMode: dirMode, ReplaceLink: true,
	})
	return reported, err
}

// copyTree returns sh that copies into a private directory, and replaces the target only once the copy is whole.
func copyTree(source hostfile.Entry, to string, given perms) string {
	from := source.Path + "/."
	options := "-PRp"
	if !source.IsDir() {
		from, options = source.Path, "-p"
	}
	return hostfile.Temporary("t", to) + copyTreeScript.With(shell.Vars{
		"from": hostfile.Operand(from), "to": hostfile.Operand(to), "options": options, "owner": given.Spec(), "mode": given.mode.Word(),
	}) + hostfile.Relabel(to)
}

func decideRename(ctx context.Context, c *modules.Call, a moveArgs) (modules.Decision, error) {
	t, err := lookAtBoth(ctx, c, a.Source, a.Name)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case !t.source.Self.Exists():
		return decide.Settled(`Source file "%s" has already been moved out of place`, t.from)
	case t.target.Self.Exists() && !a.Force:
		return decide.Settled(`The target file "%s" exists and will not be overwritten`, t.to)
	}
	if err := checkDisjoint(t.from, t.to); err != nil {
		return modules.Decision{}, err
	}
	done := decide.Outcome(modules.MapOf(t.to, t.from), `Moved "%s" to "%s"`, t.from, t.to)
	return keeping(undo.Tree(t.from), undo.Tree(t.to))(decide.Pending(decide.Outcome(nil, `File "%s" is set to be moved to "%s"`, t.from, t.to), done, func(ctx context.Context) error {
		return ifNoParent(t.move(ctx, c, a.MakeDirs), "The target directory %s is not present", hostfile.Parent(t.to))
	}))
}

// move replaces the target by the source.
func (t transfer) move(ctx context.Context, c *modules.Call, makeDirs bool) error {
	from, to := trimSlashes(t.from), trimSlashes(t.to)
	script := hostfile.Parents(to, makeDirs, hostfile.Owner{}, "")
	if t.target.Self.IsDir() && t.source.Self.IsDir() {
		script += fmt.Sprintf("if [ %s -ef %s ]; then echo 'source and target are the same directory' >&2; exit 1; fi\n", hostfile.Word(from), hostfile.Word(to))
	}
	if t.target.IsDir() || t.source.Self.IsDir() {
		script += removal(to)
	}
	_, err := hostfile.Act(ctx, c, modules.Action{Name: "move", Script: script + "mv -f " + hostfile.Word(from) + " " + hostfile.Word(to)})
	return err
}
