// Package acl manages POSIX access control lists, with the host's getfacl and setfacl.
package acl

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const undoes = "the ACL and the mode"

// Register adds the acl states and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[presentArgs]{Name: "acl.present", Undo: undoes, Help: "Makes sure that a path's ACL has an entry.",
		Decide: func(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
			return a.grant(ctx, c, []string{a.Who}, a.grantArgs, false)
		}})
	modules.AddState(r, modules.State[listPresentArgs]{Name: "acl.list_present", Undo: undoes, Help: "Makes sure that a path's ACL has entries for several users or groups.",
		Decide: func(ctx context.Context, c *modules.Call, a listPresentArgs) (modules.Decision, error) {
			return a.grant(ctx, c, a.Who, a.grantArgs, a.Force)
		}})
	modules.AddState(r, modules.State[absentArgs]{Name: "acl.absent", Undo: undoes, Help: "Makes sure that a path's ACL lacks an entry.", Ignores: []string{"perms"},
		Decide: func(ctx context.Context, c *modules.Call, a absentArgs) (modules.Decision, error) {
			return a.revoke(ctx, c, []string{a.Who})
		}})
	modules.AddState(r, modules.State[listAbsentArgs]{Name: "acl.list_absent", Undo: undoes, Help: "Makes sure that a path's ACL lacks entries for several users or groups.",
		Decide: func(ctx context.Context, c *modules.Call, a listAbsentArgs) (modules.Decision, error) {
			return a.revoke(ctx, c, a.Who)
		}})
	registerFunctions(r)
}

type targetArgs struct {
	Name    string    `salt:"name,required" help:"The absolute path."`
	Type    entryType `salt:"acl_type,required" help:"user, group, mask or other. With default: before it, the entry is a directory's default for new files."`
	Recurse bool      `salt:"recurse" help:"Also all below a directory."`
}

type grantArgs struct {
	Perms permissions `salt:"perms" help:"Some of r, w and x. X is x for directories, and for files that somebody may run."`
	Force bool        `salt:"force" help:"On a change, first remove all other entries. For acl.list_present, another entry of the type also calls for a change."`
}

type absentArgs struct {
	targetArgs
	Who string `salt:"acl_name" help:"The user or group. Without one, the entry is that of the file's own."`
}

type listAbsentArgs struct {
	targetArgs
	Who []string `salt:"acl_names,required" help:"The users or groups."`
}

type presentArgs struct {
	absentArgs
	grantArgs
}

type listPresentArgs struct {
	listAbsentArgs
	grantArgs
}

func (a absentArgs) Validate() error {
	return cmp.Or(hostcmd.Absolute("name", a.Name), checkNames(a.Who))
}

func (a listAbsentArgs) Validate() error {
	return cmp.Or(hostcmd.Absolute("name", a.Name), checkNames(a.Who...))
}

func checkNames(names ...string) error {
	return decide.OneLine("the user or group", strings.Join(names, ""), ":,#")
}

// file is an ACL with numbers for names, and whether it is a directory's.
type file struct {
	list
	isDir bool
}

// survey returns the files that the type of entry applies to, and the entries of names as they would be listed.
func (a targetArgs) survey(ctx context.Context, c *modules.Call, names []string) (files []file, specs []string, err error) {
	const onlyDirs = "-type d"
	database, acls, probes := hostfile.Passwd, listProbe(a.Name, "-n"), []modules.Probe{hostfile.Stat(a.Name)}
	if a.Type.tag == "group" {
		database = hostfile.Groups
	}
	if a.Recurse {
		acls, probes = listProbe(a.Name, "-n", "-R"), append(probes, hostfile.Tree(a.Name, onlyDirs))
	}
	for _, name := range names {
		if name != "" && !hostfile.IsNumber(name) {
			probes = append(probes, database.Probe(name))
		}
	}
	if _, err := c.Host.Look(ctx, append(probes, acls)...); err != nil {
		return nil, nil, err
	}
	info, err := hostfile.Lookup(ctx, c, a.Name)
	switch {
	case err != nil || !info.Exists():
		return nil, nil, cmp.Or(err, decide.NotReady(fmt.Errorf("%s does not exist", a.Name)))
	case a.Type.isDefault && !info.IsDir():
		return nil, nil, fmt.Errorf("%s is not a directory, so it cannot have default entries", a.Name)
	}
	isDir := map[string]bool{path.Clean(a.Name): info.IsDir()}
	if a.Recurse {
		dirs, err := hostfile.Walk(ctx, c, a.Name, onlyDirs)
		if err != nil {
			return nil, nil, err
		}
		for _, dir := range dirs {
			isDir[path.Clean(dir.Path)] = true
		}
	}
	lists, err := readLists(ctx, c, acls)
	if err != nil {
		return nil, nil, err
	}
	for _, l := range lists {
		if f := (file{l, isDir[path.Clean(l.comment("file"))]}); f.isDir || !a.Type.isDefault {
			files = append(files, f)
		}
	}
	specs, err = a.numbered(ctx, c, database, names)
	return files, specs, err
}

// numbered returns the entries of names. A name that the host does not know stays as it is, and so matches none.
func (a targetArgs) numbered(ctx context.Context, c *modules.Call, database hostfile.Database, names []string) (specs []string, err error) {
	for _, name := range names {
		if name != "" && !hostfile.IsNumber(name) {
			line, err := database.Named(ctx, c, name)
			if err != nil {
				return nil, err
			}
			if fields := strings.Split(line, ":"); len(fields) > 2 {
				name = fields[2]
			}
		}
		specs = append(specs, a.Type.spec(name))
	}
	return specs, nil
}

func (f file) has(spec string, p permissions) bool {
	want := p.bits()
	if strings.Contains(string(p), "X") && (f.isDir || f.isExecutable()) {
		want |= 1
	}
	have, found := f.bits[spec]
	return found && have == want
}

// hasOthers reports whether there are named entries of a type beyond specs.
func (f file) hasOthers(t entryType, specs []string) bool {
	return slices.ContainsFunc(f.specs, func(spec string) bool {
		return strings.HasPrefix(spec, t.spec("")) && spec != t.spec("") && !slices.Contains(specs, spec)
	})
}

func setfacl(ctx context.Context, c *modules.Call, recurse bool, options []string, paths ...string) error {
	keeps := undo.All(undo.Attributes, paths...)
	if recurse {
		options, keeps = append([]string{"-R"}, options...), undo.All(undo.AllAttributes, paths...)
	}
	script := needACL
	for words := range hostfile.Words(paths) {
		script += "setfacl " + shell.Join(options...) + " " + words + " || exit\n"
	}
	_, err := hostcmd.Run(ctx, c, modules.Action{Name: "setfacl", Script: script, Repeatable: !recurse, Keeps: keeps})
	return err
}

func (a targetArgs) grant(ctx context.Context, c *modules.Call, names []string, g grantArgs, exclusive bool) (modules.Decision, error) {
	files, specs, err := a.survey(ctx, c, names)
	if err != nil || !slices.ContainsFunc(files, func(f file) bool {
		return slices.ContainsFunc(specs, func(spec string) bool { return !f.has(spec, g.Perms) }) || (exclusive && f.hasOthers(a.Type, specs))
	}) {
		return modules.Decision{Outcome: decide.Outcome(nil, "Permissions are in the desired state")}, err
	}
	who := strings.Join(names, ", ")
	changes := modules.MapOf("new", modules.MapOf("acl_name", who, "acl_type", a.Type.given, "perms", string(g.Perms)))
	var options []string
	if g.Force {
		options = []string{"-b"}
	}
	for _, spec := range specs {
		if old, found := files[0].bits[spec]; found && !changes.Has("old") {
			changes.Set("old", modules.MapOf("acl_name", who, "acl_type", a.Type.given, "perms", spell(old)))
		}
		options = append(options, "-m", spec+":"+cmp.Or(string(g.Perms), "-"))
	}
	return decide.Pending(decide.Outcome(changes, "New permissions will be applied for %s: %s", who, g.Perms), decide.Outcome(changes, "Applied new permissions for %s", who),
		func(ctx context.Context) error {
			if err := setfacl(ctx, c, a.Recurse, options, a.Name); err != nil {
				return fmt.Errorf("Error updating permissions for %s: %w", who, err)
			}
			return nil
		})
}

func (a targetArgs) revoke(ctx context.Context, c *modules.Call, names []string) (modules.Decision, error) {
	files, specs, err := a.survey(ctx, c, names)
	var options, removed []string
	for i, spec := range specs {
		if slices.ContainsFunc(files, func(f file) bool { return slices.Contains(f.specs, spec) }) {
			options, removed = append(options, "-x", spec), append(removed, names[i])
		}
	}
	if err != nil || options == nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "Permissions are in the desired state")}, err
	}
	who := strings.Join(removed, ", ")
	changes := modules.MapOf("old", modules.MapOf("acl_name", who, "acl_type", a.Type.given))
	return decide.Pending(decide.Outcome(changes, "Permissions will be removed for %s", who), decide.Outcome(changes, "Removed permissions for %s", who),
		func(ctx context.Context) error { return setfacl(ctx, c, a.Recurse, options, a.Name) })
}
