package selinux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/source"
)

var modulesProbe = modules.Probe{Name: "selinux.modules", Script: needSemodule + "semodule --list-modules=full"}

func registerModules(r *modules.Registry) {
	modules.AddState(r, modules.State[moduleArgs]{Name: "selinux.module", Help: "Makes sure that a policy module is enabled or disabled. It can also install or remove one.", Decide: manageModule})
	const installs = "Installs a policy module, on every run."
	modules.AddState(r, modules.State[installArgs]{Name: "selinux.module_install", Help: installs, Decide: installModule})
	modules.AddState(r, modules.State[moduleName]{Name: "selinux.module_remove", Help: "Makes sure that a policy module is not installed.", Decide: removeModule})
	addAction(r, "selinux.install_semod", "Installs a policy module.", installModule)
	addAction(r, "selinux.remove_semod", "Removes a policy module.", removeModule)
	addAction(r, "selinux.setsemod", "Enables or disables a policy module.", toggleModule)
	lookup.Add(r, modules.Function[struct{}]{Name: "selinux.list_semod", Help: "Tells of each policy module whether it is enabled."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			enabled, err := readModules(ctx, c)
			all := value.NewMap()
			for _, name := range slices.Sorted(maps.Keys(enabled)) {
				all.Set(name, modules.MapOf("Enabled", enabled[name], "Version", nil))
			}
			return all, err
		})
	lookup.Add(r, modules.Function[moduleName]{Name: "selinux.getsemod", Help: "Tells whether a policy module is enabled. For one that is missing, it returns an empty map."},
		func(ctx context.Context, c *modules.Call, a moduleName) (modules.Value, error) {
			enabled, err := readModules(ctx, c)
			if on, found := enabled[a.Name]; found {
				return modules.MapOf("Enabled", on, "Version", nil), err
			}
			return value.NewMap(), err
		})
}

// readModules tells of each module whether it is enabled.
func readModules(ctx context.Context, c *modules.Call) (map[string]bool, error) {
	text, err := hostcmd.Ask(ctx, c, modulesProbe)
	enabled := map[string]bool{}
	for line := range strings.Lines(text) {
		if f := strings.Fields(line); len(f) > 2 && hostfile.IsNumber(f[0]) { // priority, name, language
			enabled[f[1]] = f[len(f)-1] != "disabled"
		}
	}
	return enabled, err
}

func semodule(ctx context.Context, c *modules.Call, name, script string) error {
	return c.Do(ctx, modules.Action{Name: name, Script: needSemodule + script, Then: []modules.Probe{modulesProbe}})
}

type moduleName struct {
	Name string `salt:"name,required,alias=module" help:"The module."`
}

type toggleArgs struct {
	moduleName
	Enabled onOff `salt:"module_state,alias=state" default:"enabled" help:"enabled or disabled."`
}

type installArgs struct {
	Source string `salt:"name,required,alias=module_path" help:"The module's .pp or .cil file: salt://, or a path on the host."`
}

type moduleArgs struct {
	toggleArgs
	Version string `salt:"version" default:"any" help:"Only any is supported, because semodule lists no versions."`
	Install bool   `salt:"install" help:"First install it, on every run."`
	Source  string `salt:"source" help:"Its .pp or .cil file: salt://, or a path on the host."`
	Remove  bool   `salt:"remove" help:"Remove it."`
}

func (a moduleArgs) Validate() error {
	switch {
	case a.Install && a.Remove:
		return errors.New("Cannot install and remove at the same time")
	case a.Version != "any":
		return errors.New("version must be any, because semodule lists no versions")
	}
	return nil
}

func manageModule(ctx context.Context, c *modules.Call, a moduleArgs) (modules.Decision, error) {
	switch {
	case a.Remove:
		return removeModule(ctx, c, a.moduleName)
	case !a.Install:
		return toggleModule(ctx, c, a.toggleArgs)
	}
	decision, err := installModule(ctx, c, installArgs{cmp.Or(a.Source, a.Name)})
	install := decision.Act
	decision.Act = func(ctx context.Context) (modules.Outcome, error) {
		done, err := install(ctx)
		if err != nil {
			return done, err
		}
		toggle, err := toggleModule(ctx, c, a.toggleArgs)
		toggled, err := hostcmd.Perform(ctx, toggle, err)
		value.Update(done.Changes, toggled.Changes)
		return done, err
	}
	return decision, err
}

func toggleModule(ctx context.Context, c *modules.Call, a toggleArgs) (modules.Decision, error) {
	enabled, err := readModules(ctx, c)
	on, found := enabled[a.Name]
	switch {
	case err != nil || !found:
		return modules.Decision{}, cmp.Or(err, decide.NotReady(fmt.Errorf("Module %s is not available", a.Name)))
	case on == bool(a.Enabled):
		return decide.Settled("Module %s is in the desired state", a.Name)
	}
	verb := map[onOff]string{true: "enable", false: "disable"}[a.Enabled]
	return decide.Pending(decide.Outcome(nil, "Module %s is set to be %sd", a.Name, verb), decide.Outcome(modules.MapOf(a.Name, verb+"d"), "Module %s has been %sd", a.Name, verb),
		func(ctx context.Context) error {
			return semodule(ctx, c, "toggle", shell.Join("semodule", "--"+verb+"="+a.Name))
		})
}

func removeModule(ctx context.Context, c *modules.Call, a moduleName) (modules.Decision, error) {
	enabled, err := readModules(ctx, c)
	if _, found := enabled[a.Name]; err != nil || !found {
		return modules.Decision{Outcome: decide.Outcome(nil, "Module %s is not installed", a.Name)}, err
	}
	return decide.Pending(decide.Outcome(nil, "Module %s is set to be removed", a.Name), decide.Outcome(modules.MapOf(a.Name, "removed"), "Module %s has been removed", a.Name),
		func(ctx context.Context) error {
			return semodule(ctx, c, "remove", shell.Join("semodule", "--remove="+a.Name))
		})
}

// installModule reports only a new module as a change: nothing tells whether one that is there came from this very file.
func installModule(ctx context.Context, c *modules.Call, a installArgs) (modules.Decision, error) {
	from, err := source.Resolve(ctx, c, source.Spec{Sources: []string{a.Source}})
	if err != nil {
		return modules.Decision{}, err
	}
	before, err := readModules(ctx, c)
	return modules.Decision{Outcome: decide.Outcome(nil, "Module %s is set to be installed", from.Name), Act: func(ctx context.Context) (modules.Outcome, error) {
		file, err := from.OnHost(ctx, c)
		if err != nil {
			return modules.Outcome{}, err
		}
		// semodule takes the language, and a CIL module's name, from the file's name.
		name, _, _ := strings.Cut(from.Name, "?")
		script := fmt.Sprintf(`dir=$(mktemp -d) || exit; trap 'rm -rf "$dir"' EXIT; copy=$dir/%s; cat %s >"$copy" && semodule -i "$copy"`, shell.Quote(path.Base(name)), hostfile.Word(file))
		if err := semodule(ctx, c, "install", script); err != nil {
			return modules.Outcome{}, err
		}
		after, err := readModules(ctx, c)
		done := decide.Outcome(value.NewMap(), "Module %s has been installed", from.Name)
		for _, name := range slices.Sorted(maps.Keys(after)) {
			if _, was := before[name]; !was {
				done.Changes.Set(name, "installed")
			}
		}
		return done, err
	}}, err
}
