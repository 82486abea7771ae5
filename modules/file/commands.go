package file

import (
	"context"
	"fmt"
	"path"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// registerCommands adds the functions that change files.
func registerCommands(r *modules.Registry) {
	function(r, "remove", "Removes a file, link or tree. Returns whether there was one.", removeFunction, "force")
	function(r, "mkdir", "Makes a directory and its parents.", func(ctx context.Context, c *modules.Call, a mkdirArgs) (modules.Value, error) {
		return true, a.make(ctx, c, trimSlashes)
	})
	function(r, "makedirs", "Makes the directories before a path's last slash.", func(ctx context.Context, c *modules.Call, a mkdirArgs) (modules.Value, error) {
		return nil, a.make(ctx, c, path.Dir)
	})
	function(r, "touch", "Makes an empty file, or sets a file's times.", func(ctx context.Context, c *modules.Call, a touchArgs) (modules.Value, error) {
		name, err := absolute(ctx, c, a.Name)
		if err != nil {
			return nil, err
		}
		return true, run(ctx, c, "touch", a.script(name), undo.Times(name))
	})
	function(r, "write", "Writes lines over a file's contents, in place. The file may be a device, or one of /proc or /sys.", writeFunction)
	function(r, "append", "Adds lines at the end of a file that exists.", appendFunction)
	function(r, "prepend", "Adds lines at the start of a file."+editedInPlace, prependFunction)
	function(r, "symlink", "Makes a symbolic link.", symlinkFunction)
	function(r, "copy", "Copies a file or tree on the host, with its owner and mode.", copyFunction)
	function(r, "rename", "Renames a file or directory.", func(ctx context.Context, c *modules.Call, a pairArgs) (modules.Value, error) {
		return true, a.move(ctx, c, false)
	})
	function(r, "move", "Moves a file or directory, also into a directory.", func(ctx context.Context, c *modules.Call, a pairArgs) (modules.Value, error) {
		return modules.MapOf("result", true, "comment", fmt.Sprintf("'%s' moved to '%s'", a.Source, a.Target)), a.move(ctx, c, true)
	})
	function(r, "chown", "Sets a file's owner and group.", func(ctx context.Context, c *modules.Call, a chownArgs) (modules.Value, error) {
		return nil, setPerms(ctx, c, a.Path, perms{Owner: a.owner()})
	})
	function(r, "chgrp", "Sets a file's group.", func(ctx context.Context, c *modules.Call, a chgrpArgs) (modules.Value, error) {
		return nil, setPerms(ctx, c, a.Path, perms{Owner: hostfile.Owner{Group: a.Group}})
	})
	function(r, "set_mode", "Sets a file's permissions, and returns them.", func(ctx context.Context, c *modules.Call, a setModeArgs) (modules.Value, error) {
		return string(a.Mode), setPerms(ctx, c, a.Path, perms{mode: a.Mode})
	})
}

func removeFunction(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
	decision, err := decideAbsent(ctx, c, nameArgs{a.Path})
	if err != nil || decision.Act == nil {
		return false, err
	}
	_, err = decision.Do(ctx)
	return true, err
}

type mkdirArgs struct {
	Path string `salt:"path,required,alias=dir_path" help:"The absolute path."`
	ownerArgs
	Mode hostfile.Mode `salt:"mode" help:"The permissions of new directories, in octal."`
}

func (a mkdirArgs) make(ctx context.Context, c *modules.Call, dirOf func(string) string) error {
	name, err := absolute(ctx, c, a.Path)
	if err != nil {
		return err
	}
	return run(ctx, c, "mkdir", hostfile.MakeDirs(dirOf(name), a.owner(), a.Mode), undo.Attributes(dirOf(name)))
}

type linesArgs struct {
	pathArgs
	Lines []modules.Value `salt:",args" help:"The lines."`
	Named modules.Value   `salt:"args" help:"The lines, as one argument."`
}

func (a linesArgs) lines() []string {
	if a.Named != nil {
		return textsOf(a.Named)
	}
	return textsOf(value.NewList(a.Lines...))
}

func writeFunction(ctx context.Context, c *modules.Call, a linesArgs) (modules.Value, error) {
	name, err := absolute(ctx, c, a.Path)
	if err != nil {
		return nil, err
	}
	old, err := hostfile.Lookup(ctx, c, name)
	if err != nil {
		return nil, err
	}
	lines := a.lines()
	return fmt.Sprintf(`Wrote %d lines to "%s"`, len(lines), name), hostfile.Overwrite(ctx, c, old, hostfile.Change{Path: name, Data: []byte(joinLines(lines))})
}

func appendFunction(ctx context.Context, c *modules.Call, a linesArgs) (modules.Value, error) {
	file, err := existing(ctx, c, a.Path, true)
	if err != nil {
		return nil, err
	}
	lines := a.lines()
	err = hostfile.Append(ctx, c, modules.Action{Name: "append"}, file, hostfile.Addition{Path: file.Path, Data: []byte(joinLines(lines))})
	return fmt.Sprintf(`Wrote %d lines to "%s"`, len(lines), a.Path), err
}

func prependFunction(ctx context.Context, c *modules.Call, a linesArgs) (modules.Value, error) {
	doc, err := openAny(ctx, c, a.Path)
	if err != nil {
		return nil, err
	}
	lines := a.lines()
	doc.inPlace = true
	revised, said := revision{document: doc, text: joinLines(lines) + doc.Text}, fmt.Sprintf(`Prepended %d lines to "%s"`, len(lines), doc.path)
	if !doc.Exists() {
		return said, revised.write(ctx)
	}
	return revised.commit(ctx, said)
}

type linkArgs struct {
	Target string `salt:"src,required" help:"What the link leads to."`
	Path   string `salt:"path,required" help:"The link's absolute path."`
	Force  bool   `salt:"force" help:"Replace a file or link that is there."`
	Atomic bool   `salt:"atomic" help:"The same as force, which is always atomic."`
}

func symlinkFunction(ctx context.Context, c *modules.Call, a linkArgs) (modules.Value, error) {
	name, err := absolute(ctx, c, a.Path)
	if err != nil {
		return nil, err
	}
	old, err := hostfile.LookupLink(ctx, c, name)
	if err != nil {
		return nil, err
	}
	if old.IsLink() {
		if target, err := hostfile.LinkTarget(ctx, c, old.Self); err != nil || path.Clean(target) == path.Clean(a.Target) {
			return true, err
		}
	}
	if old.Self.IsDir() || (old.Self.Exists() && !a.Force && !a.Atomic) {
		return nil, fmt.Errorf("%s exists; force replaces a file or link", name)
	}
	return true, run(ctx, c, "link", linking(a.Target, name, hostfile.Owner{}, ""), undo.Tree(name))
}

type pairArgs struct {
	Source string `salt:"src,required" help:"The source's absolute path."`
	Target string `salt:"dst,required" help:"The target's absolute path."`
}

func (a pairArgs) look(ctx context.Context, c *modules.Call) (transfer, error) {
	t, err := lookAtBoth(ctx, c, a.Source, a.Target)
	if err == nil && !t.source.Self.Exists() {
		err = fmt.Errorf("No such file or directory '%s'", t.from)
	}
	return t, err
}

func (a pairArgs) move(ctx context.Context, c *modules.Call, intoDirectory bool) error {
	t, err := a.look(ctx, c)
	if err != nil {
		return err
	}
	if t.target.IsDir() && !intoDirectory {
		return fmt.Errorf("Could not rename '%s' to '%s', which is a directory", t.from, t.to)
	}
	arrives := t.to
	if t.target.IsDir() {
		arrives += "/" + path.Base(t.from)
	}
	return c.Do(ctx, modules.Action{Name: "move", Script: "mv -f " + hostfile.Word(t.from) + " " + hostfile.Word(t.to), Keeps: undo.All(undo.Tree, t.from, arrives)})
}

type copyFunctionArgs struct {
	pairArgs
	Recurse        bool `salt:"recurse" help:"Allow a directory as the source."`
	RemoveExisting bool `salt:"remove_existing" help:"Replace a target directory, instead of adding to it."`
}

func copyFunction(ctx context.Context, c *modules.Call, a copyFunctionArgs) (modules.Value, error) {
	t, err := a.look(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := checkDisjoint(t.from, t.to); err != nil {
		return nil, err
	}
	given := perms{hostfile.Owner{User: t.source.User, Group: t.source.Group}, t.source.Mode}
	switch {
	case !t.source.IsDir() && !t.target.IsDir():
		return true, hostfile.Write(ctx, c, hostfile.Change{Path: t.to, From: t.from, WithACL: true, User: given.User, Group: given.Group, Mode: given.mode})
	case !a.Recurse || !t.source.IsDir() || (t.target.Exists() && !t.target.IsDir()):
		return nil, fmt.Errorf("Could not copy '%s' to '%s': a directory needs recurse, and goes only to a directory", t.from, t.to)
	case a.RemoveExisting:
		return true, c.Do(ctx, modules.Action{Name: "copy", Script: copyTree(t.source.Entry, trimSlashes(t.to), given), Keeps: undo.All(undo.Tree, t.to)})
	}
	script := hostfile.MakeDirs(t.to, hostfile.Owner{}, "") + "cp -PRp " + hostfile.Word(t.from+"/.") + " " + hostfile.Word(t.to) + " || exit\n" + hostfile.Relabel(t.to)
	return true, c.Do(ctx, modules.Action{Name: "copy", Script: script, Keeps: undo.All(undo.Contents, t.to)})
}

type chownArgs struct {
	pathArgs
	ownerArgs
}

type chgrpArgs struct {
	pathArgs
	Group string `salt:"group,required" help:"The group, by name or number."`
}

type setModeArgs struct {
	pathArgs
	Mode hostfile.Mode `salt:"mode,required" help:"The permissions, in octal."`
}

func setPerms(ctx context.Context, c *modules.Call, name string, wanted perms) error {
	file, err := existing(ctx, c, name, true)
	if lacks := wanted.lacking(file); err == nil && !lacks.none() {
		return repair(c, file, lacks)(ctx)
	}
	return err
}
