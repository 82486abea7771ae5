// Package kmod loads and unloads Linux's kernel modules, now and for later boots.
package kmod

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// Register adds the kmod states and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[presentArgs]{Name: "kmod.present", Help: "Makes sure that kernel modules are loaded. One that is built into the kernel counts as loaded.", Decide: present})
	modules.AddState(r, modules.State[absentArgs]{Name: "kmod.absent", Help: "Makes sure that kernel modules are not loaded.", Decide: absent})
	registerFunctions(r)
}

type nameArgs struct {
	Name string `salt:"name,required,alias=mod" help:"The module."`
}

type presentArgs struct {
	nameArgs
	Persist bool     `salt:"persist" help:"Also for later boots: in /etc/modules-load.d/salt_managed.conf with systemd, else in /etc/modules."`
	Mods    []string `salt:"mods" help:"Several modules, instead of name."`
}

func (a presentArgs) names() []string {
	if a.Mods == nil {
		return []string{a.Name}
	}
	return a.Mods
}

var validName = regexp.MustCompile(`^\w[\w.-]*$`)

func (a presentArgs) Validate() error {
	for _, name := range a.names() {
		if !validName.MatchString(name) {
			return fmt.Errorf("%.80q is not the name of a kernel module", name)
		}
	}
	return nil
}

type absentArgs struct {
	presentArgs
	Comment bool `salt:"comment" default:"true" help:"With persist, comment the module's line out, instead of removing it."`
}

// step changes one module. It edits the list for later boots, which is written once, at the end.
type step func(ctx context.Context, c *modules.Call, name string, list []string) ([]string, error)

// decision takes a step for each name. What it reports as changes is each module that has come or gone, or whose line has.
func (k kernel) decision(c *modules.Call, names []string, verb string, take step) (modules.Decision, error) {
	listed := strings.Join(names, ", ")
	return modules.Decision{Outcome: decide.Outcome(nil, "Kernel modules set to be %s: %s", verb, listed), Act: func(ctx context.Context) (modules.Outcome, error) {
		done, list := decide.Outcome(value.NewMap(), "Kernel modules %s: %s", verb, listed), k.config.Lines()
		var faults []error
		for _, name := range names {
			edited, err := take(ctx, c, name, slices.Clone(list))
			if err != nil {
				faults = append(faults, fmt.Errorf("Kernel module %s could not be %s: %w", name, verb, err))
				continue
			}
			list = edited
			done.Changes.Set(name, verb)
		}
		after, err := readLoaded(ctx, c)
		if err != nil {
			return done, err
		}
		for _, m := range slices.Concat(k.loaded, after) {
			if k.loaded.has(m.name) != after.has(m.name) && !slices.ContainsFunc(names, m.is) {
				done.Changes.Set(m.name, verb)
			}
		}
		return done, errors.Join(append(faults, k.config.Save(ctx, c, strings.Join(list, "")))...)
	}}, nil
}

func present(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
	k, err := readKernel(ctx, c)
	lacking := slices.DeleteFunc(slices.Clone(a.names()), func(name string) bool {
		return k.isBuiltIn(name) || (k.loaded.has(name) && (!a.Persist || k.persists(name)))
	})
	if err != nil || len(lacking) == 0 {
		return modules.Decision{Outcome: decide.Outcome(nil, "Kernel modules already present: %s", strings.Join(a.names(), ", "))}, err
	}
	return k.decision(c, lacking, "loaded", func(ctx context.Context, c *modules.Call, name string, list []string) ([]string, error) {
		if !k.loaded.has(name) {
			if err := load(ctx, c, name); err != nil {
				return nil, err
			}
		}
		if !a.Persist || k.persists(name) {
			return list, nil
		}
		if at := slices.IndexFunc(list, func(line string) bool { return strings.Trim(line, "# \t\n") == name }); at >= 0 {
			return slices.Replace(list, at, at+1, name+"\n"), nil
		}
		return append(list, name+"\n"), nil
	})
}

func load(ctx context.Context, c *modules.Call, name string) error {
	if err := c.Do(ctx, modules.Action{Name: "modprobe " + name, Script: shell.Join("modprobe", name), Then: []modules.Probe{loadedProbe}}); err != nil {
		return err
	}
	loaded, err := readLoaded(ctx, c)
	if err == nil && !loaded.has(name) {
		err = errors.New("modprobe succeeded, but the kernel lists no module of that name. It may be an alias, or have an install rule in /etc/modprobe.d")
	}
	return err
}

func absent(ctx context.Context, c *modules.Call, a absentArgs) (modules.Decision, error) {
	k, err := readKernel(ctx, c)
	if at := slices.IndexFunc(a.names(), k.isBuiltIn); at >= 0 {
		return modules.Decision{}, fmt.Errorf("Kernel module %s is built into the kernel, and cannot be removed", a.names()[at])
	}
	extra := slices.DeleteFunc(slices.Clone(a.names()), func(name string) bool { return !k.loaded.has(name) && (!a.Persist || !k.persists(name)) })
	if err != nil || len(extra) == 0 {
		return modules.Decision{Outcome: decide.Outcome(nil, "Kernel modules already removed: %s", strings.Join(a.names(), ", "))}, err
	}
	return k.decision(c, extra, "removed", func(ctx context.Context, c *modules.Call, name string, list []string) ([]string, error) {
		if k.loaded.has(name) {
			if err := c.Do(ctx, modules.Action{Name: "rmmod " + name, Script: shell.Join("rmmod", name), Then: []modules.Probe{loadedProbe}}); err != nil {
				return nil, err
			}
		}
		for i, line := range list {
			if a.Persist && canonical(nameIn(line)) == canonical(name) {
				if list[i] = ""; a.Comment {
					list[i] = "#" + line
				}
			}
		}
		return list, nil
	})
}
