// Package python runs pip in one of a host's Python environments.
package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// Runner says how pip is run. States embed it for its arguments.
type Runner struct {
	User    string    `salt:"user" help:"The user who runs pip, and so owns the files."`
	Cwd     string    `salt:"cwd" help:"The folder in which pip runs."`
	EnvVars runas.Env `salt:"env_vars,credentials" help:"Environment variables for pip."`
}

// Environment is a Python and the packages that it sees.
type Environment struct {
	Runner
	// Path is a virtual environment, a Python or a pip. Without it, that is the host's python3.
	Path string
	// Target is a folder of packages, in place of the environment's own.
	Target string
}

const noPipStatus = 96

// script defines "run_pip" for commands.
func (e Environment) script(commands string) string {
	setup := pipScript.With(shell.Vars{"program": e.Path, "no_pip": strconv.Itoa(noPipStatus)})
	return runas.Script(runas.Options{User: e.User, Cwd: e.Cwd, Env: e.EnvVars}, setup+commands)
}

func (e Environment) stdoutOf(out modules.Output, err error) (string, error) {
	switch refusal := runas.Refusal(out); {
	case err != nil:
		return "", err
	case refusal != nil:
		return "", decide.NotReady(refusal)
	case out.Status == noPipStatus || (out.Status != 0 && strings.Contains(out.Stderr, "No module named pip")):
		if e.Path == "" {
			return "", decide.NotReady(errors.New("pip is not installed on the host"))
		}
		return "", decide.NotReady(fmt.Errorf("Could not find a pip binary in %s", e.Path))
	}
	return out.Stdout, out.Err()
}

// listing is the same script for all states of an environment, so that pip starts once for them.
func (e Environment) listing(words ...string) string {
	if e.Target != "" {
		words = append(words, "--path="+e.Target)
	}
	return e.script("run_pip " + shell.Join(words...))
}

// Versions maps the [Canonical] names of packages to their versions.
type Versions map[string]string

// Installed lists the environment's packages.
func (e Environment) Installed(ctx context.Context, c *modules.Call) (Versions, error) {
	out, err := e.stdoutOf(c.Look(ctx, modules.Probe{Name: "pip.list", Script: e.listing("list", "--format=json")}))
	if err != nil {
		return nil, err
	}
	var packages []struct{ Name, Version string }
	if err := json.NewDecoder(strings.NewReader(out)).Decode(&packages); err != nil {
		return nil, fmt.Errorf("cannot read pip's list of packages: %w", err)
	}
	versions := Versions{}
	for _, p := range packages {
		versions[Canonical(p.Name)] = p.Version
	}
	return versions, nil
}

// Freeze lists the packages as requirements, which also tell a checkout's commit.
func (e Environment) Freeze(ctx context.Context, c *modules.Call) ([]string, error) {
	out, err := e.stdoutOf(c.Look(ctx, modules.Probe{Name: "pip.freeze", Script: e.listing("freeze", "--all")}))
	var lines []string
	for line := range strings.Lines(out) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, Redact(line))
		}
	}
	return lines, err
}

// Run runs a pip command that changes the environment.
func (e Environment) Run(ctx context.Context, c *modules.Call, command Command) error {
	_, err := e.stdoutOf(c.Host.Act(ctx, modules.Action{
		Name: "pip", Script: e.script(command.script("")), Recovery: "Run the state again, and check the environment with 'pip check'.",
	}))
	return err
}

// WouldInstall asks pip whether an install has anything to do. A pip that cannot tell (before 22.2) counts as yes.
func (e Environment) WouldInstall(ctx context.Context, c *modules.Call, install Command) (bool, error) {
	// Even a dry run checks out what a requirements file names as editable.
	script := `src=$(mktemp -d) || exit` + "\n(\n" + install.script(` --dry-run --src="$src"`) + "\n)\n" + `status=$?; rm -rf "$src"; exit $status`
	out, err := c.Host.Act(ctx, modules.Action{Name: "pip-dry-run", Script: e.script(script), Harmless: true, Quiet: true})
	if err != nil {
		return false, err
	}
	if strings.Contains(out.Stderr, "no such option: --dry-run") {
		return true, nil
	}
	printed, err := e.stdoutOf(out, nil)
	if err != nil {
		// A requirements file, an index or a compiler may be yet to come.
		return false, decide.NotReady(fmt.Errorf("pip install --dry-run failed: %w", err))
	}
	return strings.Contains(printed, "Would install"), nil
}
