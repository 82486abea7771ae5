// Package pip installs and removes Python packages.
package pip

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/python"
)

// Register adds the pip states.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[installedArgs]{
		Name: "pip.installed", Help: "Install Python packages, by name or from requirements files.",
		Ignores: []string{"use_vt", "no_chown"}, Decide: decideInstalled,
	})
	modules.AddState(r, modules.State[removedArgs]{
		Name: "pip.removed", Help: "Remove a Python package.", Ignores: []string{"use_vt", "proxy", "timeout"}, Decide: decideRemoved,
	})
}

type environmentArgs struct {
	BinEnv string `salt:"bin_env,alias=pip_bin" help:"A virtual environment, a Python or a pip. By default, the host's python3."`
	Log    string `salt:"log" help:"A file on the host for pip's log."`
	python.Runner
}

func (p environmentArgs) environment() python.Environment {
	return python.Environment{Runner: p.Runner, Path: p.BinEnv}
}

type removedArgs struct {
	Name string `salt:"name,required" help:"The package."`
	environmentArgs
}

func (a *removedArgs) Validate() error {
	if r, err := python.ParseRequirement(a.Name); err != nil || r.Name != a.Name {
		return fmt.Errorf("'%s' is not the bare name of a package", python.Redact(a.Name))
	}
	return nil
}

func decideRemoved(ctx context.Context, c *modules.Call, a removedArgs) (modules.Decision, error) {
	env := a.environment()
	isInstalled := func(ctx context.Context) (bool, error) {
		installed, err := env.Installed(ctx, c)
		return installed[python.Canonical(a.Name)] != "", err
	}
	if present, err := isInstalled(ctx); err != nil {
		return decide.Undecided(c, err)
	} else if !present {
		return modules.Decision{Outcome: modules.Outcome{Comment: "Package is not installed."}}, nil
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: "Package " + a.Name + " is set to be removed"},
		Act: func(ctx context.Context) (modules.Outcome, error) {
			uninstall := python.NewCommand("uninstall", "--yes")
			uninstall.Option("--log", a.Log)
			uninstall.Packages(a.Name)
			if err := env.Run(ctx, c, uninstall); err != nil {
				return modules.Outcome{}, fmt.Errorf("Could not remove package: %w", err)
			}
			// pip succeeds for a package that lies outside the environment, and leaves it.
			if present, err := isInstalled(ctx); err != nil {
				return modules.Outcome{}, err
			} else if present {
				return modules.Outcome{}, modules.Failf("Could not remove package: pip still lists it.")
			}
			return modules.Outcome{Comment: "Package was successfully removed.", Changes: modules.MapOf(a.Name, "Removed")}, nil
		},
	}, nil
}
