package pip

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/python"
)

type installedArgs struct {
	Name         string   `salt:"name,required" help:"A package, perhaps with versions, or a path or URL. Unused beside pkgs, requirements or editable."`
	Pkgs         []string `salt:"pkgs" help:"Several such packages."`
	Requirements []string `salt:"requirements" help:"Requirements files: paths on the host, or salt:// URLs."`
	Editable     []string `salt:"editable" help:"Folders or checkouts to install in editable mode."`
	environmentArgs
	python.Index
	Target          string    `salt:"target" help:"A folder to install into."`
	Upgrade         bool      `salt:"upgrade" help:"Take the newest version that is allowed."`
	ForceReinstall  bool      `salt:"force_reinstall" help:"Install again on every run."`
	IgnoreInstalled bool      `salt:"ignore_installed" help:"Install over what is there, on every run."`
	ExistsAction    string    `salt:"exists_action" help:"What pip does if a path exists: s, i, w or b."`
	NoCacheDir      bool      `salt:"no_cache_dir" help:"Do without pip's cache."`
	CacheDir        string    `salt:"cache_dir,alias=download_cache" help:"The folder of pip's cache."`
	Source          string    `salt:"source" help:"The folder for the checkouts of editable packages."`
	InstallOptions  []string  `salt:"install_options" help:"Options for 'setup.py install'. pip 23.1 and later refuse them."`
	GlobalOptions   []string  `salt:"global_options" help:"Options for setup.py, before its command. pip 25.3 and later refuse them."`
	ExtraArgs       extraArgs `salt:"extra_args" help:"Further arguments for pip install: words, or 'option: value'."`
}

type extraArgs []string

func (e *extraArgs) DecodeArg(v modules.Value, at modules.Origin) error {
	list, isList := v.(*modules.List)
	if !isList {
		return errors.New("must be a list")
	}
	for _, item := range list.Items {
		words := []modules.Value{item}
		if options, isMap := item.(*modules.Map); isMap {
			words = nil
			for option, setting := range options.All() {
				words = append(words, option, value.Text(setting, options.Origin(option)))
			}
		}
		texts, err := signature.Strings(value.NewList(words...), at)
		if err != nil {
			return err
		}
		*e = append(*e, texts...)
	}
	return nil
}

func (a *installedArgs) Validate() error {
	if a.NoIndex && (a.IndexURL != "" || len(a.ExtraIndexURL) > 0) {
		return errors.New("'no_index' and ('index_url' or 'extra_index_url') are mutually exclusive.")
	}
	_, err := a.wanted()
	return err
}

func (a installedArgs) fromFiles() bool { return len(a.Requirements)+len(a.Editable) > 0 }

func (a installedArgs) reinstalls() bool { return a.ForceReinstall || a.IgnoreInstalled }

func (a installedArgs) wanted() (wanted []python.Requirement, err error) {
	texts := a.Pkgs
	if len(texts) == 0 && !a.fromFiles() {
		texts = []string{a.Name}
	}
	for _, text := range texts {
		r, err := python.ParseRequirement(text)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, r)
	}
	return wanted, nil
}

// install is a pip.installed state with what it has found.
type install struct {
	installedArgs
	call    *modules.Call
	env     python.Environment
	before  python.Versions
	targets []python.Requirement
	command python.Command
}

func decideInstalled(ctx context.Context, c *modules.Call, a installedArgs) (modules.Decision, error) {
	in := install{installedArgs: a, call: c, env: a.environment()}
	in.env.Target = a.Target
	wanted, err := a.wanted()
	if err != nil {
		return modules.Decision{}, err
	}
	if in.before, err = in.env.Installed(ctx, c); err != nil {
		return decide.Undecided(c, err)
	}
	mustInstall := a.reinstalls() || len(a.Editable) > 0
	for _, r := range wanted {
		verdict := r.In(in.before)
		if verdict != python.Met || a.Upgrade || a.reinstalls() {
			in.targets = append(in.targets, r)
		}
		mustInstall = mustInstall || verdict == python.Unmet
	}
	settled := modules.Decision{Outcome: modules.Outcome{Comment: a.unchangedComment()}}
	if len(in.targets) == 0 && !a.fromFiles() {
		return settled, nil
	}
	if in.command, err = in.assemble(ctx); err != nil {
		return modules.Decision{}, err
	}
	if c.Test && !mustInstall {
		if would, err := in.env.WouldInstall(ctx, c, in.command); err != nil {
			return decide.Undecided(c, err)
		} else if !would {
			return settled, nil
		}
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: "Set to be installed: " + in.subject()}, Act: in.act}, nil
}

func (a installedArgs) unchangedComment() string {
	switch {
	case a.fromFiles():
		return "Requirements were already installed."
	case a.Upgrade:
		return "All specified packages are already installed and up-to-date"
	}
	return "All specified packages are already installed"
}

func (in install) subject() string {
	names := slices.Concat(in.Requirements, in.Editable)
	for _, r := range in.targets {
		names = append(names, r.Text)
	}
	return python.Redact(strings.Join(names, ", "))
}

func (in install) assemble(ctx context.Context) (python.Command, error) {
	command := in.Install()
	command.Option("--editable", python.Split(in.Editable)...)
	command.Option("--target", in.Target)
	command.Option("--src", in.Source)
	command.Option("--install-option", in.InstallOptions...)
	command.Option("--global-option", in.GlobalOptions...)
	command.Option("--log", in.Log)
	command.Option("--exists-action", strings.ToLower(in.ExistsAction))
	command.Option("--cache-dir", in.CacheDir)
	command.Flag("--no-cache-dir", in.NoCacheDir)
	command.Flag("--upgrade", in.Upgrade)
	command.Flag("--force-reinstall", in.ForceReinstall)
	command.Flag("--ignore-installed", in.IgnoreInstalled)
	for _, word := range in.ExtraArgs {
		command.Flag(word, true)
	}
	for _, r := range in.targets {
		command.Packages(r.Text)
	}
	err := command.Requirements(ctx, in.call, python.Split(in.Requirements))
	return command, err
}

// frozen lists the packages with their origins, where names and versions cannot tell a change.
func (in install) frozen(ctx context.Context) ([]string, error) {
	byURL := func(r python.Requirement) bool { return r.In(in.before) == python.OnlyPipKnows }
	if !in.fromFiles() && !slices.ContainsFunc(in.targets, byURL) {
		return nil, nil
	}
	return in.env.Freeze(ctx, in.call)
}

func (in install) act(ctx context.Context) (modules.Outcome, error) {
	frozenBefore, err := in.frozen(ctx)
	if err != nil {
		return modules.Outcome{}, err
	}
	if err := in.env.Run(ctx, in.call, in.command); err != nil {
		return modules.Outcome{}, fmt.Errorf("Failed to install %s: %w", in.subject(), err)
	}
	frozenAfter, err := in.frozen(ctx)
	if err != nil {
		return modules.Outcome{}, err
	}
	moved := in.reinstalls() || !slices.Equal(frozenBefore, frozenAfter)
	done := modules.Outcome{Changes: modules.MapOf(), Comment: in.unchangedComment()}
	if moved && len(in.Requirements) > 0 {
		done.Changes.Set("requirements", true)
	}
	if moved && len(in.Editable) > 0 {
		done.Changes.Set("editable", true)
	}
	if len(in.targets) > 0 {
		err = in.reportTargets(ctx, done.Changes, moved)
	}
	if done.Changes.Len() > 0 {
		done.Comment = "All packages were successfully installed"
	}
	return done, err
}

func (in install) reportTargets(ctx context.Context, changes *modules.Map, moved bool) error {
	after, err := in.env.Installed(ctx, in.call)
	if err != nil {
		return err
	}
	var faults []error
	for _, r := range in.targets {
		name, verdict := python.Canonical(r.Name), r.In(after)
		switch {
		case verdict == python.Unmet:
			faults = append(faults, fmt.Errorf("pip reported no error, but does not list %s", r))
		case r.Name == "" && moved:
			changes.Set(r.String()+"==???", "Installed")
		case after[name] != in.before[name] || (after[name] != "" && (in.reinstalls() || (moved && verdict == python.OnlyPipKnows))):
			changes.Set(r.Name+"=="+after[name], "Installed")
		}
	}
	return errors.Join(faults...)
}
