// Package virtualenv makes Python's virtual environments, and fills them.
package virtualenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/python"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// Register adds virtualenv.managed.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[managedArgs]{
		Name: "virtualenv.managed", Aliases: []string{"virtualenv.manage"}, Help: "Make a virtual environment, and install packages in it.",
		Ignores: []string{"use_vt", "no_chown", "distribute"}, Decide: decideManaged,
	})
}

type managedArgs struct {
	Name               string   `salt:"name,required" help:"The environment's folder."`
	VenvBin            string   `salt:"venv_bin" help:"The program that makes it. By default virtualenv or, without that, Python's venv."`
	Python             string   `salt:"python" help:"The Python to make it of."`
	SystemSitePackages bool     `salt:"system_site_packages" help:"Let it see the host's packages."`
	Clear              bool     `salt:"clear" help:"Make it anew on every run."`
	Prompt             string   `salt:"prompt" help:"What an activated shell shows."`
	ExtraSearchDir     []string `salt:"extra_search_dir" help:"Folders in which virtualenv looks for pip."`
	NeverDownload      bool     `salt:"never_download" help:"Keep virtualenv from downloading pip."`
	Requirements       []string `salt:"requirements" help:"Requirements files: paths on the host, or salt:// URLs."`
	PipPkgs            []string `salt:"pip_pkgs" help:"Packages to install."`
	PipUpgrade         bool     `salt:"pip_upgrade" help:"Take the newest versions that are allowed."`
	PipIgnoreInstalled bool     `salt:"pip_ignore_installed" help:"Install over what is there."`
	PipExistsAction    string   `salt:"pip_exists_action" help:"What pip does if a path exists: s, i, w or b."`
	PipNoCacheDir      bool     `salt:"pip_no_cache_dir" help:"Do without pip's cache."`
	PipCacheDir        string   `salt:"pip_cache_dir,alias=pip_download_cache" help:"The folder of pip's cache."`
	python.Runner
	python.Index
}

func (a *managedArgs) Validate() error {
	if !path.IsAbs(a.Name) || path.Clean(a.Name) == "/" {
		return fmt.Errorf("'%s' is not an absolute path below /", a.Name)
	}
	for _, text := range a.PipPkgs {
		if _, err := python.ParseRequirement(text); err != nil {
			return err
		}
	}
	return nil
}

// managed is a virtualenv.managed state with what it has found.
type managed struct {
	managedArgs
	call    *modules.Call
	env     python.Environment
	exists  bool
	install python.Command
}

func decideManaged(ctx context.Context, c *modules.Call, a managedArgs) (modules.Decision, error) {
	m := managed{managedArgs: a, call: c, env: python.Environment{Runner: a.Runner, Path: a.Name}}
	interpreter, err := hostfile.Lookup(ctx, c, m.interpreter())
	if err != nil {
		return modules.Decision{}, err
	}
	m.exists = interpreter.Exists()
	if m.install, err = m.assemble(ctx); err != nil {
		return modules.Decision{}, err
	}
	prediction := "Virtualenv " + a.Name + " is set to be created"
	switch {
	case m.exists && a.Clear:
		prediction = "Virtualenv " + a.Name + " is set to be cleared"
	case m.exists:
		prediction = "Packages are set to be installed in virtualenv " + a.Name
		if needed, err := m.needsPip(ctx); err != nil {
			return decide.Undecided(c, err)
		} else if !needed {
			return modules.Decision{Outcome: modules.Outcome{Comment: "virtualenv exists"}}, nil
		}
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: prediction}, Act: m.act}, nil
}

func (a managedArgs) interpreter() string { return a.Name + "/bin/python" }

func (a managedArgs) hasPackages() bool { return len(a.Requirements)+len(a.PipPkgs) > 0 }

func (m managed) assemble(ctx context.Context) (python.Command, error) {
	command := m.Install()
	command.Option("--exists-action", strings.ToLower(m.PipExistsAction))
	command.Option("--cache-dir", m.PipCacheDir)
	command.Flag("--no-cache-dir", m.PipNoCacheDir)
	command.Flag("--upgrade", m.PipUpgrade)
	command.Flag("--ignore-installed", m.PipIgnoreInstalled)
	command.Packages(m.PipPkgs...)
	err := command.Requirements(ctx, m.call, python.Split(m.Requirements))
	return command, err
}

// needsPip reports whether pip must run. Where only pip can tell, a real run runs it, and a test run asks it with --dry-run.
func (m managed) needsPip(ctx context.Context) (bool, error) {
	if !m.hasPackages() {
		return false, nil
	}
	mayChange := len(m.Requirements) > 0 || m.PipUpgrade || m.PipIgnoreInstalled
	if !mayChange {
		installed, err := m.env.Installed(ctx, m.call)
		if err != nil {
			return false, err
		}
		mayChange = slices.ContainsFunc(m.PipPkgs, func(text string) bool {
			r, _ := python.ParseRequirement(text) // Validate has read it
			return r.In(installed) != python.Met
		})
	}
	if mayChange && m.call.Test {
		return m.env.WouldInstall(ctx, m.call, m.install)
	}
	return mayChange, nil
}

func (m managed) act(ctx context.Context) (modules.Outcome, error) {
	done := modules.Outcome{Comment: "virtualenv exists", Changes: modules.MapOf()}
	if m.exists && m.Clear {
		// An environment is often cleared because it is broken, so neither answer is required.
		cleared, _ := m.env.Freeze(ctx, m.call)
		old, _ := m.run(ctx, "version", m.versionScript())
		done.Changes.Set("cleared_packages", value.Strings(cleared))
		done.Changes.Set("old", old)
	}
	if !m.exists || m.Clear {
		version, err := m.run(ctx, "create", m.createScript()+m.versionScript())
		if err != nil {
			return modules.Outcome{}, fmt.Errorf("Failed to create virtualenv: %w", err)
		}
		done.Changes.Set("new", version)
		if done.Comment = "Created new virtualenv"; m.exists {
			done.Comment = "Cleared existing virtualenv"
		}
	}
	if !m.hasPackages() {
		return done, nil
	}
	return done, m.installPackages(ctx, done.Changes)
}

func (m managed) run(ctx context.Context, name, script string) (string, error) {
	out, err := m.call.Host.Act(ctx, modules.Action{Name: name, Script: runas.Script(runas.Options{User: m.User, Env: m.EnvVars}, script)})
	return strings.TrimSpace(out.Stdout), cmp.Or(err, runas.Refusal(out), out.Err())
}

func (m managed) versionScript() string { return shell.Quote(m.interpreter()) + " -V 2>&1" }

func (m managed) createScript() string {
	var common, virtualenvOnly []string
	add := func(to *[]string, on bool, word string) {
		if on {
			*to = append(*to, word)
		}
	}
	add(&common, m.Clear, "--clear")
	add(&common, m.SystemSitePackages, "--system-site-packages")
	add(&common, m.Prompt != "", "--prompt="+m.Prompt)
	add(&virtualenvOnly, m.Python != "", "--python="+m.Python)
	add(&virtualenvOnly, m.NeverDownload, "--never-download")
	for _, dir := range python.Split(m.ExtraSearchDir) {
		add(&virtualenvOnly, true, "--extra-search-dir="+dir)
	}
	common = append(common, m.Name)
	program := cmp.Or(m.VenvBin, "virtualenv")
	command := shell.Join(slices.Concat([]string{program}, virtualenvOnly, common)...)
	venv := shell.Join(append([]string{cmp.Or(m.Python, "python3"), "-m", "venv"}, common...)...)
	switch {
	case m.VenvBin == "venv" || strings.Contains(path.Base(m.VenvBin), "pyvenv"):
		command = venv
	case m.VenvBin == "":
		command = "if command -v virtualenv >/dev/null; then " + command + "; else " + venv + "; fi"
	}
	// Without its Python, an environment that was only half made is not taken for a whole one.
	undo := "rm -f " + shell.Quote(m.interpreter()) + "; "
	if m.exists {
		undo = ""
	}
	return command + " >&2 || { " + undo + "exit 1; }\n"
}

func (m managed) installPackages(ctx context.Context, changes *modules.Map) error {
	before, err := m.env.Freeze(ctx, m.call)
	if err != nil {
		return err
	}
	installErr := m.env.Run(ctx, m.call, m.install)
	after, err := m.env.Freeze(ctx, m.call)
	if err == nil && !slices.Equal(before, after) {
		changes.Set("packages", modules.MapOf("new", onlyIn(after, before), "old", onlyIn(before, after)))
	}
	return errors.Join(installErr, err)
}

// onlyIn gives an empty text for an empty list, as Salt does.
func onlyIn(these, notThose []string) modules.Value {
	lines := slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(notThose, line) })
	if len(lines) == 0 {
		return ""
	}
	return value.Strings(lines)
}
