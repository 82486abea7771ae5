package npm

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

var (
	fromRegistry = regexp.MustCompile(`^((?:@[^@/\s]+/)?[^@/:\s]+)(?:@([^:/]+))?$`)
	exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$`)
	versionRange = regexp.MustCompile(`^(?:[\d^~<>=*]|v\d)`)
)

// satisfier returns "name@version" of what is installed for a spec, or "" if only installing it can tell.
func (p project) satisfier(ctx context.Context, c *modules.Call, all listing, spec string) (string, error) {
	match := fromRegistry.FindStringSubmatch(spec)
	if match == nil { // a URL or a path
		for name, has := range all.Dependencies {
			if has.Version != "" && has.Resolved == spec {
				return name + "@" + has.Version, nil
			}
		}
		return "", nil
	}
	name, wanted := match[1], match[2]
	has := all.Dependencies[name].Version
	if has != "" && versionRange.MatchString(wanted) && !exactVersion.MatchString(wanted) {
		matching, err := p.list(ctx, c, "--depth=0", spec) // npm knows its own ranges
		if err != nil {
			return "", err
		}
		wanted = matching.Dependencies[name].Version
	} else if wanted == "" {
		wanted = has
	}
	if has == "" || has != wanted {
		return "", nil
	}
	return name + "@" + has, nil
}

type installedArgs struct {
	Name     string   `salt:"name,required" help:"A package, perhaps with @ and a version, range or tag; or a URL."`
	Packages []string `salt:"pkgs" help:"Several, instead of name."`
	project
	registry
	Force bool `salt:"force_reinstall" help:"Install on every run."`
}

func (a installedArgs) specs() []string {
	if a.Packages != nil {
		return a.Packages
	}
	return []string{a.Name}
}

func (a installedArgs) Validate() error { return checkPackages(a.specs()...) }

func packagesInstalled(ctx context.Context, c *modules.Call, a installedArgs) (modules.Decision, error) {
	before, err := a.list(ctx, c, "--depth=0")
	if err != nil {
		return modules.Decision{}, err
	}
	var missing, satisfiers []string
	for _, spec := range a.specs() {
		found, lookErr := a.satisfier(ctx, c, before, spec)
		if err = cmp.Or(err, lookErr); found == "" || a.Force {
			missing = append(missing, spec)
		}
		satisfiers = append(satisfiers, found)
	}
	if err != nil || missing == nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "Package(s) '%s' satisfied by %s", strings.Join(a.specs(), ", "), strings.Join(satisfiers, ", "))}, err
	}
	listed, changes := strings.Join(missing, ", "), modules.MapOf("old", value.NewList(), "new", value.Strings(missing))
	return modules.Decision{Outcome: decide.Outcome(changes, "NPM package(s) '%s' are set to be installed", listed), Act: func(ctx context.Context) (modules.Outcome, error) {
		if _, err := a.run(ctx, c, "Error installing '"+listed+"'", installWords(a.registry, missing)...); err != nil {
			return modules.Outcome{}, err
		}
		// A tag such as latest may stand for what was there. A path or URL may have new contents under the old version.
		after, err := a.list(ctx, c, "--depth=0")
		if err == nil && !a.Force && after.text == before.text && !slices.ContainsFunc(missing, func(spec string) bool { return !fromRegistry.MatchString(spec) }) {
			return decide.Outcome(nil, "Package(s) '%s' were already up to date", listed), nil
		}
		return decide.Outcome(changes, "Package(s) '%s' successfully installed", listed), err
	}}, nil
}

func packageRemoved(ctx context.Context, c *modules.Call, a uninstallArgs) (modules.Decision, error) {
	if all, err := a.list(ctx, c, "--depth=0"); err != nil || all.Dependencies[a.Name].Version == "" {
		return modules.Decision{Outcome: decide.Outcome(nil, "Package '%s' is not installed", a.Name)}, err
	}
	return decide.Pending(decide.Outcome(nil, "Package '%s' is set to be removed", a.Name),
		decide.Outcome(modules.MapOf(a.Name, "Removed"), "Package '%s' was successfully removed", a.Name), func(ctx context.Context) error { return a.uninstall(ctx, c) })
}

type bootstrapArgs struct {
	Dir string `salt:"name,required" help:"The project's folder."`
	account
}

func (a bootstrapArgs) Validate() error { return hostcmd.Absolute("name", a.Dir) }

// changesAnything is true also for a summary that cannot be read.
func changesAnything(summary modules.Value) bool {
	for _, key := range []string{"added", "removed", "changed"} {
		if count, found := value.Traverse(summary, key, ":"); !found || value.Truth(count) {
			return true
		}
	}
	return false
}

// bootstrap asks for a dry run, since only npm can compare node_modules with package.json and its lock file.
func bootstrap(ctx context.Context, c *modules.Call, a bootstrapArgs) (modules.Decision, error) {
	p, failure := project(a), "Error Bootstrapping '"+a.Dir+"'"
	dryRun := modules.Action{Name: "dry-run", Script: p.script(installWords(registry{}, nil, "--dry-run", "--ignore-scripts")...), Harmless: true, Repeatable: true, Quiet: true}
	printed, err := client.Run(ctx, c, dryRun, failure)
	if _, failed := errors.AsType[*modules.FailedError](err); failed {
		err = decide.NotReady(err)
	}
	summary := summaryOf(printed)
	if err != nil || !changesAnything(summary) {
		return modules.Decision{Outcome: decide.Outcome(nil, "Directory is already bootstrapped")}, err
	}
	return decide.Pending(decide.Outcome(modules.MapOf("old", value.NewList(), "new", summary), "%s is set to be bootstrapped", a.Dir),
		decide.Outcome(modules.MapOf(a.Dir, "Bootstrapped"), "Directory was successfully bootstrapped"), func(ctx context.Context) error {
			_, err := p.run(ctx, c, failure, installWords(registry{}, nil)...)
			return err
		})
}

type cacheArgs struct {
	Name string `salt:"name,alias=path" help:"A package, perhaps with @version. An empty name means all."`
	account
	Force bool `salt:"force" help:"Accepted; npm is always told to go ahead."`
}

func (a cacheArgs) keys(ctx context.Context, c *modules.Call) (string, error) {
	return a.ask(ctx, c, append([]string{"cache", "ls"}, client.If(a.Name != "", "--", a.Name)...)...)
}

func cacheCleaned(ctx context.Context, c *modules.Call, a cacheArgs) (modules.Decision, error) {
	what := cmp.Or(a.Name, "packages")
	keys, err := a.keys(ctx, c)
	if err != nil || keys == "" {
		return modules.Decision{Outcome: decide.Outcome(nil, "Package %s is not in the cache", a.Name)}, err
	}
	return decide.Pending(decide.Outcome(nil, "Cached %s set to be removed", what), decide.Outcome(modules.MapOf(cmp.Or(a.Name, "cache"), "Removed"), "Cached %s successfully removed", what),
		func(ctx context.Context) error {
			return a.cleanCache(ctx, c, client.If(a.Name != "", hostcmd.Lines(keys)...)...)
		})
}

func registerStates(r *modules.Registry) {
	modules.AddState(r, modules.State[installedArgs]{Name: "npm.installed", Help: "Makes sure that packages are installed.", Decide: packagesInstalled})
	modules.AddState(r, modules.State[uninstallArgs]{Name: "npm.removed", Help: "Makes sure that a package is not installed.", Decide: packageRemoved})
	modules.AddState(r, modules.State[bootstrapArgs]{Name: "npm.bootstrap", Help: "Makes sure that a project has the packages of its package.json.", Ignores: []string{"silent"}, Decide: bootstrap})
	modules.AddState(r, modules.State[cacheArgs]{Name: "npm.cache_cleaned", Help: "Makes sure that a package is not in npm's cache. It needs npm 7.21 or later.", Decide: cacheCleaned})
}
