// Package gem manages Ruby's packages and their sources.
package gem

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// Register adds the gem functions and states.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[installArgs]{Name: "gem.installed", Help: "Makes sure that a gem is installed.", Decide: installed})
	modules.AddState(r, modules.State[nameArgs]{Name: "gem.removed", Help: "Makes sure that no version of a gem is installed.", Decide: removed})
	modules.AddState(r, modules.State[sourceArgs]{Name: "gem.sources_add", Help: "Makes sure that gems are looked for at a URL.", Decide: sourceAdded})
	modules.AddState(r, modules.State[sourceArgs]{Name: "gem.sources_remove", Help: "Makes sure that gems are not looked for at a URL.", Decide: sourceRemoved})
	registerFunctions(r)
}

// ruby says whose gem command runs.
type ruby struct {
	Ruby   string `salt:"ruby" help:"The Ruby that rvm or rbenv is to use. One of them must be on the user's PATH."`
	GemBin string `salt:"gem_bin" help:"The gem command, if it is not on the PATH."`
	User   string `salt:"user,alias=runas" help:"The user to run it as."`
}

func (r ruby) script(words ...string) string {
	script := client.Command(cmp.Or(r.GemBin, "gem"), words...)
	if r.Ruby != "" && r.GemBin == "" {
		script = "if command -v rvm >/dev/null; then exec " + shell.Join(append([]string{"rvm", r.Ruby, "do", "gem"}, words...)...) + "; fi\n" +
			"export RBENV_VERSION=" + shell.Quote(r.Ruby) + "\n" + client.Command("rbenv", append([]string{"exec", "gem"}, words...)...)
	}
	return runas.Script(runas.Options{User: r.User}, script)
}

func (r ruby) ask(ctx context.Context, c *modules.Call, words ...string) ([]string, error) {
	text, err := client.Read(ctx, c, modules.Probe{Name: "gem.query", Script: r.script(words...)})
	return hostcmd.Lines(text), err
}

func (r ruby) run(ctx context.Context, c *modules.Call, failure string, words ...string) (string, error) {
	text, err := client.Run(ctx, c, modules.Action{Name: "gem", Script: r.script(words...)}, failure)
	return strings.TrimSpace(text), err
}

var listLine = regexp.MustCompile(`^(\S+) \((.+)\)$`)

// list returns the gems in order, and their versions. One listing answers for all states.
func (r ruby) list(ctx context.Context, c *modules.Call) (names []string, versions map[string][]string, err error) {
	lines, err := r.ask(ctx, c, "list", "--local")
	versions = map[string][]string{}
	for _, line := range lines {
		if match := listLine.FindStringSubmatch(line); match != nil {
			names, versions[match[1]] = append(names, match[1]), strings.Split(match[2], ", ")
		}
	}
	return names, versions, err
}

type gems struct {
	Names []string `salt:"name,required,alias=gems" help:"The gem. A function takes several."`
}

func (g gems) names() []string { return strings.Fields(strings.Join(g.Names, " ")) }

func (g gems) Validate() error {
	if len(g.names()) == 0 {
		return errors.New("no gem is named")
	}
	for _, name := range g.names() {
		if err := hostcmd.Word("a gem's name", name); err != nil {
			return err
		}
	}
	return nil
}

var errSeveral = errors.New("A state takes one gem. Use names for several")

type nameArgs struct {
	gems
	ruby
}

func (a nameArgs) uninstall(ctx context.Context, c *modules.Call) (string, error) {
	return a.run(ctx, c, "Could not remove gem", slices.Concat([]string{"uninstall", "--all", "--executables", "--abort-on-dependent"}, a.names())...)
}

type installArgs struct {
	nameArgs
	Version    requirement `salt:"version" help:"A version, or requirements such as ~> 2.1, >= 2.1.3."`
	RDoc       bool        `salt:"rdoc" help:"Generate RDoc pages."`
	RI         bool        `salt:"ri" help:"Generate ri pages."`
	Prerelease bool        `salt:"pre_releases" help:"Allow versions that are not yet released."`
	Proxy      string      `salt:"proxy" help:"An HTTP proxy."`
	Source     string      `salt:"source" help:"A further URL to look at."`
}

func (a installArgs) install(ctx context.Context, c *modules.Call) (string, error) {
	documents := "--no-document"
	if a.RDoc || a.RI {
		documents = "--document=" + strings.Join(append(client.If(a.RDoc, "rdoc"), client.If(a.RI, "ri")...), ",")
	}
	return a.run(ctx, c, "Could not install gem", slices.Concat([]string{"install", documents}, a.names(), client.If(a.Prerelease, "--prerelease"),
		client.Options("--version", string(a.Version), "--http-proxy", a.Proxy, "--source", a.Source))...)
}

func installed(ctx context.Context, c *modules.Call, a installArgs) (modules.Decision, error) {
	if len(a.names()) > 1 {
		return modules.Decision{}, errSeveral
	}
	name := a.names()[0]
	_, versions, err := a.list(ctx, c)
	if err != nil || slices.ContainsFunc(versions[name], a.Version.allows) {
		return modules.Decision{Outcome: decide.Outcome(nil, "Gem is already installed.")}, err
	}
	return decide.Pending(decide.Outcome(nil, "The gem %s would have been installed", name), decide.Outcome(modules.MapOf(name, "Installed"), "Gem was successfully installed"),
		func(ctx context.Context) error {
			_, err := a.install(ctx, c)
			return err
		})
}

func removed(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
	if len(a.names()) > 1 {
		return modules.Decision{}, errSeveral
	}
	name := a.names()[0]
	if _, versions, err := a.list(ctx, c); err != nil || versions[name] == nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "Gem is not installed.")}, err
	}
	return decide.Pending(decide.Outcome(nil, "The gem %s would have been removed", name), decide.Outcome(modules.MapOf(name, "Removed"), "Gem was successfully removed."),
		func(ctx context.Context) error {
			printed, err := a.uninstall(ctx, c)
			if err != nil {
				return err
			}
			// gem succeeds without removing one that came with Ruby, or that is in another folder.
			if _, versions, err := a.list(ctx, c); err != nil || versions[name] == nil {
				return err
			}
			return modules.Failf("The gem %s is still installed: %s", name, printed)
		})
}

type sourceArgs struct {
	URL string `salt:"name,required,alias=source_uri" help:"The source's URL."`
	ruby
}

func (a sourceArgs) Validate() error { return hostcmd.Word("the source", a.URL) }

func (r ruby) sources(ctx context.Context, c *modules.Call) ([]string, error) {
	lines, err := r.ask(ctx, c, "sources", "--list")
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "***") }), err
}

// find returns the source as gem spells it, or "".
func (a sourceArgs) find(ctx context.Context, c *modules.Call) (string, error) {
	sources, err := a.sources(ctx, c)
	for _, source := range sources {
		if strings.TrimSuffix(source, "/") == strings.TrimSuffix(a.URL, "/") {
			return source, nil
		}
	}
	return "", err
}

func sourceAdded(ctx context.Context, c *modules.Call, a sourceArgs) (modules.Decision, error) {
	if found, err := a.find(ctx, c); err != nil || found != "" {
		return modules.Decision{Outcome: decide.Outcome(nil, "Gem source is already added.")}, err
	}
	return decide.Pending(decide.Outcome(nil, "The gem source %s would have been added.", a.URL), decide.Outcome(modules.MapOf(a.URL, "Installed"), "Gem source was successfully added."),
		func(ctx context.Context) error {
			_, err := a.run(ctx, c, "Could not add gem source", "sources", "--add", a.URL)
			return err
		})
}

func sourceRemoved(ctx context.Context, c *modules.Call, a sourceArgs) (modules.Decision, error) {
	found, err := a.find(ctx, c)
	if err != nil || found == "" {
		return modules.Decision{Outcome: decide.Outcome(nil, "Gem source is already removed.")}, err
	}
	return decide.Pending(decide.Outcome(nil, "The gem source would have been removed."), decide.Outcome(modules.MapOf(a.URL, "Removed"), "Gem source was successfully removed."),
		func(ctx context.Context) error {
			_, err := a.run(ctx, c, "Could not remove gem source", "sources", "--remove", found)
			return err
		})
}

func add[A any](r *modules.Registry, name, help string, run func(context.Context, *modules.Call, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "gem." + name, Help: help}, run)
}

var outdatedLine = regexp.MustCompile(`^(\S+) \(\S+ < (\S+)\)`)

func registerFunctions(r *modules.Registry) {
	add(r, "install", "Installs gems.", func(ctx context.Context, c *modules.Call, a installArgs) (modules.Value, error) {
		return a.install(ctx, c)
	})
	add(r, "uninstall", "Removes all versions of gems.", func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
		return a.uninstall(ctx, c)
	})
	add(r, "update", "Updates gems.", func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
		return a.run(ctx, c, "Could not update gem", append([]string{"update"}, a.names()...)...)
	})
	add(r, "update_system", "Updates RubyGems itself.", func(ctx context.Context, c *modules.Call, a struct {
		Version string `salt:"version" help:"The version. The default is the latest."`
		ruby
	}) (modules.Value, error) {
		return a.run(ctx, c, "Could not update RubyGems", "update", strings.TrimSuffix("--system="+a.Version, "="))
	})
	for _, verb := range []string{"add", "remove"} {
		add(r, "sources_"+verb, "Runs gem sources --"+verb+".", func(ctx context.Context, c *modules.Call, a sourceArgs) (modules.Value, error) {
			return a.run(ctx, c, "Could not "+verb+" gem source", "sources", "--"+verb, a.URL)
		})
	}
	add(r, "sources_list", "Returns the sources.", func(ctx context.Context, c *modules.Call, a ruby) (modules.Value, error) {
		sources, err := a.sources(ctx, c)
		return value.Strings(sources), err
	})
	add(r, "version", "Returns the version of RubyGems.", func(ctx context.Context, c *modules.Call, a ruby) (modules.Value, error) {
		lines, err := a.ask(ctx, c, "--version")
		return strings.Join(lines, "\n"), err
	})
	add(r, "list", "Returns the installed versions of each gem.", func(ctx context.Context, c *modules.Call, a struct {
		Prefix string `salt:"prefix" help:"Only the gems whose names begin so."`
		ruby
	}) (modules.Value, error) {
		names, versions, err := a.list(ctx, c)
		found := modules.MapOf()
		for _, name := range names {
			if strings.HasPrefix(name, a.Prefix) {
				found.Set(name, value.Strings(versions[name]))
			}
		}
		return found, err
	})
	add(r, "list_upgrades", "Returns the newest version of each gem that is outdated.", func(ctx context.Context, c *modules.Call, a ruby) (modules.Value, error) {
		lines, err := a.ask(ctx, c, "outdated")
		found := modules.MapOf()
		for _, line := range lines {
			if match := outdatedLine.FindStringSubmatch(line); match != nil {
				found.Set(match[1], match[2])
			}
		}
		return found, err
	})
}
