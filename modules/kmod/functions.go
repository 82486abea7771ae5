package kmod

import (
	"cmp"
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type listArgs struct {
	OnlyPersist bool `salt:"only_persist" help:"List those that kmod loads at boot instead."`
}

// removeArgs are in the order of Salt's function, which differs from its state's.
type removeArgs struct {
	nameArgs
	Persist bool `salt:"persist" help:"Also for later boots."`
	Comment bool `salt:"comment" default:"true" help:"With persist, comment the module's line out, instead of removing it."`
}

func (a removeArgs) state() absentArgs {
	return absentArgs{presentArgs{nameArgs: a.nameArgs, Persist: a.Persist}, a.Comment}
}

func (a removeArgs) Validate() error { return a.state().Validate() }

func sorted(names []string) modules.Value {
	slices.Sort(names)
	return value.Strings(slices.Compact(names))
}

func available(ctx context.Context, c *modules.Call) ([]string, error) {
	if _, err := c.Host.Look(ctx, availableProbe, builtInProbe); err != nil {
		return nil, err
	}
	files, err := readFiles(ctx, c, availableProbe)
	builtIn, builtInErr := readFiles(ctx, c, builtInProbe)
	return append(files, builtIn...), cmp.Or(err, builtInErr)
}

// changed does what a state has decided, and returns the modules that it has changed.
func changed(ctx context.Context, decision modules.Decision, err error) (modules.Value, error) {
	done, err := hostcmd.Perform(ctx, decision, err)
	return value.NewList(slices.SortedFunc(slices.Values(done.Changes.Keys()), value.CompareKeys)...), err
}

func registerFunctions(r *modules.Registry) {
	lookup.Add(r, modules.Function[presentArgs]{Name: "kmod.load", Help: "Loads a kernel module. Returns those that are new."},
		func(ctx context.Context, c *modules.Call, a presentArgs) (modules.Value, error) {
			decision, err := present(ctx, c, a)
			return changed(ctx, decision, err)
		})
	lookup.Add(r, modules.Function[removeArgs]{Name: "kmod.remove", Help: "Unloads a kernel module. Returns those that went."},
		func(ctx context.Context, c *modules.Call, a removeArgs) (modules.Value, error) {
			decision, err := absent(ctx, c, a.state())
			return changed(ctx, decision, err)
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "kmod.is_loaded", Help: "Tells whether a kernel module is loaded."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			loaded, err := readLoaded(ctx, c)
			return loaded.has(a.Name), err
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "kmod.lsmod", Help: "Describes the kernel modules that are loaded."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			loaded, err := readLoaded(ctx, c)
			all := value.NewList()
			for _, m := range loaded {
				all.Append(modules.MapOf("size", m.size, "module", m.name, "depcount", m.users, "deps", value.Strings(m.usedBy)))
			}
			return all, err
		})
	lookup.Add(r, modules.Function[listArgs]{Name: "kmod.mod_list", Help: "Returns the names of the kernel modules that are loaded."},
		func(ctx context.Context, c *modules.Call, a listArgs) (modules.Value, error) {
			k, err := readKernel(ctx, c)
			var loaded, persistent []string
			for _, m := range k.loaded {
				loaded = append(loaded, m.name)
			}
			for _, line := range k.config.Lines() {
				if name := nameIn(line); name != "" {
					persistent = append(persistent, name)
				}
			}
			if a.OnlyPersist {
				return sorted(persistent), err
			}
			return sorted(loaded), err
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "kmod.available", Help: "Returns the names of the running kernel's modules."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			names, err := available(ctx, c)
			return sorted(names), err
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "kmod.check_available", Help: "Tells whether the running kernel has a module."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			names, err := available(ctx, c)
			return slices.Contains(names, canonical(a.Name)), err
		})
}
