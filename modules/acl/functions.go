package acl

import (
	"cmp"
	"context"
	"errors"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type pathsArgs struct {
	Paths     []modules.Value `salt:",args" help:"The files and directories."`
	Recursive bool            `salt:"recursive" help:"Also all below a directory."`
}

func (a pathsArgs) Validate() error {
	if a.Paths == nil {
		return errors.New("at least one file or directory is needed")
	}
	return nil
}

func (a pathsArgs) set(ctx context.Context, c *modules.Call, options ...string) (modules.Value, error) {
	var paths []string
	for _, name := range a.Paths {
		paths = append(paths, value.Str(name))
	}
	return true, setfacl(ctx, c, a.Recursive, options, paths...)
}

type entryArgs struct {
	Type entryType `salt:"acl_type,required" help:"user, group, mask or other, with or without default: before it."`
	Who  string    `salt:"acl_name" help:"The user or group."`
}

type deleteArgs struct {
	entryArgs
	pathsArgs
}

func (a deleteArgs) Validate() error { return cmp.Or(checkNames(a.Who), a.pathsArgs.Validate()) }

type modifyArgs struct {
	entryArgs
	Perms permissions `salt:"perms" help:"Some of r, w, x and X."`
	pathsArgs
}

func (a modifyArgs) Validate() error { return deleteArgs{a.entryArgs, a.pathsArgs}.Validate() }

func registerFunctions(r *modules.Registry) {
	ignores := []string{"raise_err"}
	lookup.Add(r, modules.Function[pathsArgs]{Name: "acl.getfacl", Help: "Returns the ACLs of files."}, getfacl)
	lookup.Add(r, modules.Function[pathsArgs]{Name: "acl.wipefacls", Help: "Removes all named entries from the ACLs of files.", Ignores: ignores},
		func(ctx context.Context, c *modules.Call, a pathsArgs) (modules.Value, error) {
			return a.set(ctx, c, "-b")
		})
	lookup.Add(r, modules.Function[modifyArgs]{Name: "acl.modfacl", Help: "Sets an entry in the ACLs of files.", Ignores: ignores},
		func(ctx context.Context, c *modules.Call, a modifyArgs) (modules.Value, error) {
			return a.set(ctx, c, "-m", a.Type.spec(a.Who)+":"+cmp.Or(string(a.Perms), "-"))
		})
	lookup.Add(r, modules.Function[deleteArgs]{Name: "acl.delfacl", Help: "Removes an entry from the ACLs of files."},
		func(ctx context.Context, c *modules.Call, a deleteArgs) (modules.Value, error) {
			return a.set(ctx, c, "-x", a.Type.spec(a.Who))
		})
}

func getfacl(ctx context.Context, c *modules.Call, a pathsArgs) (modules.Value, error) {
	var options []string
	if a.Recursive {
		options = []string{"-R"}
	}
	var probes []modules.Probe
	for _, name := range a.Paths {
		probes = append(probes, listProbe(value.Str(name), options...))
	}
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return nil, err
	}
	all := value.NewMap()
	for _, probe := range probes {
		lists, err := readLists(ctx, c, probe)
		if err != nil {
			return nil, err
		}
		for _, l := range lists {
			all.Set(l.comment("file"), l.describe())
		}
	}
	return all, nil
}
