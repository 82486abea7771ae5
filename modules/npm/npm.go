// Package npm manages Node's packages, globally or in a project's folder.
package npm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// Register adds the npm functions and states.
func Register(r *modules.Registry) {
	registerStates(r)
	registerFunctions(r)
}

type account struct {
	User string    `salt:"user,alias=runas" help:"The user to run npm as."`
	Env  runas.Env `salt:"env,credentials" help:"Variables for npm."`
}

// project is where npm works.
type project struct {
	Dir string `salt:"dir" help:"A project's folder. The default is the global packages."`
	account
}

func (p project) script(words ...string) string {
	// Without --prefix, npm would work in a folder above that has a package.json.
	words = slices.Concat(words[:1], client.If(p.Dir == "", "--global"), client.Options("--prefix", p.Dir), []string{"--no-update-notifier"}, words[1:])
	return runas.Script(runas.Options{User: p.User, Cwd: p.Dir, Env: p.Env}, client.Command("npm", words...))
}

func (p project) run(ctx context.Context, c *modules.Call, failure string, words ...string) (string, error) {
	return client.Run(ctx, c, modules.Action{Name: "npm", Script: p.script(words...)}, failure)
}

type installed struct {
	Version, Resolved string
}

type listing struct {
	Dependencies map[string]installed
	Error        struct{ Code, Summary string }
	text         string
}

// list runs "npm ls", which exits with 1 also if it only finds nothing, or has complaints about what it finds.
func (p project) list(ctx context.Context, c *modules.Call, words ...string) (listing, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "npm.list", Script: p.script(append([]string{"ls", "--json"}, words...)...)})
	if err != nil {
		return listing{}, err
	}
	found := listing{text: out.Stdout}
	if out.Status <= 1 && json.Unmarshal([]byte(out.Stdout), &found) == nil {
		// A global prefix has no folder until its first package.
		if code := found.Error.Code; code == "" || code == "ELSPROBLEMS" || (code == "ENOENT" && p.Dir == "") {
			return found, nil
		}
	}
	if _, err = client.Text(out); err == nil {
		err = fmt.Errorf("npm printed no JSON: %.200s", out.Stdout)
	}
	return listing{}, fmt.Errorf("Error looking up packages: %w", err)
}

func checkPackages(specs ...string) error {
	var faults []error
	for _, spec := range specs {
		faults = append(faults, client.Operand("a package", spec))
	}
	return errors.Join(faults...)
}

type registry struct {
	Registry string `salt:"registry" help:"The registry's URL."`
}

func installWords(r registry, specs []string, options ...string) []string {
	return slices.Concat([]string{"install", "--json", "--no-audit", "--no-fund"}, client.Options("--registry", r.Registry), options, specs)
}

// summaryOf returns the JSON at the end of what "npm install" printed, or else that text.
func summaryOf(printed string) modules.Value {
	summary, err := value.ParseJSON([]byte(printed[strings.LastIndex(printed, "\n{")+1:]))
	if err != nil {
		return printed
	}
	return summary
}

type installArgs struct {
	Package  string   `salt:"pkg" help:"A package, perhaps with @version. Without any, those of the folder's package.json."`
	Packages []string `salt:"pkgs" help:"Several."`
	project
	registry
	DryRun bool `salt:"dry_run" help:"Only tell what would change."`
}

func (a installArgs) specs() []string {
	return append(client.If(a.Package != "", a.Package), a.Packages...)
}

func (a installArgs) Validate() error {
	if len(a.specs()) == 0 && a.Dir == "" {
		return errors.New("npm.install needs pkg, pkgs or dir")
	}
	return checkPackages(a.specs()...)
}

type uninstallArgs struct {
	Name string `salt:"name,required,alias=pkg" help:"The package."`
	project
}

func (a uninstallArgs) Validate() error { return checkPackages(a.Name) }

func (a uninstallArgs) uninstall(ctx context.Context, c *modules.Call) error {
	_, err := a.run(ctx, c, "Error removing package '"+a.Name+"'", "uninstall", "--no-audit", a.Name)
	return err
}

func (a account) ask(ctx context.Context, c *modules.Call, words ...string) (string, error) {
	text, err := client.Read(ctx, c, modules.Probe{Name: "npm.query", Script: project{account: a}.script(words...)})
	return strings.Join(hostcmd.Lines(text), "\n"), err
}

func (a account) cleanCache(ctx context.Context, c *modules.Call, keys ...string) error {
	_, err := project{account: a}.run(ctx, c, "Error cleaning the cache", append([]string{"cache", "clean", "--force", "--"}, keys...)...)
	return err
}

func add[A any](r *modules.Registry, name, help string, run func(context.Context, *modules.Call, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "npm." + name, Help: help, Ignores: []string{"silent"}}, run)
}

func registerFunctions(r *modules.Registry) {
	add(r, "install", "Installs packages, and returns npm's summary.", func(ctx context.Context, c *modules.Call, a installArgs) (modules.Value, error) {
		printed, err := a.run(ctx, c, "npm install failed", installWords(a.registry, a.specs(), client.If(a.DryRun, "--dry-run")...)...)
		return summaryOf(printed), err
	})
	add(r, "uninstall", "Removes a package.", func(ctx context.Context, c *modules.Call, a uninstallArgs) (modules.Value, error) {
		return true, a.uninstall(ctx, c)
	})
	add(r, "list", "Returns the installed packages.", func(ctx context.Context, c *modules.Call, a struct {
		Package string `salt:"pkg" help:"Only this one."`
		project
		Depth int `salt:"depth" help:"How many levels of their dependencies to add."`
	}) (modules.Value, error) {
		found, err := a.list(ctx, c, append([]string{"--depth=" + strconv.Itoa(a.Depth)}, client.If(a.Package != "", "--", a.Package)...)...)
		if err != nil || found.Dependencies == nil {
			return modules.MapOf(), err
		}
		document, err := value.ParseJSON([]byte(found.text))
		packages, _ := value.Traverse(document, "dependencies", ":")
		return packages, err
	})
	add(r, "cache_path", "Returns the cache's folder.", func(ctx context.Context, c *modules.Call, a account) (modules.Value, error) {
		return a.ask(ctx, c, "config", "get", "cache")
	})
	add(r, "cache_list", "Returns the cache's keys, one on a line.", func(ctx context.Context, c *modules.Call, a cacheArgs) (modules.Value, error) {
		return a.keys(ctx, c)
	})
	add(r, "cache_clean", "Empties the cache, or removes a package from it.", hostcmd.AsFunction(cacheCleaned))
}
