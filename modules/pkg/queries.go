package pkg

import (
	"cmp"
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// nameList takes any number of packages by position.
type nameList struct {
	Names []modules.Value `salt:",args" help:"The packages."`
	Name  string          `salt:"name" help:"One package."`
}

func (l nameList) names() []string {
	var names []string
	for _, name := range l.Names {
		names = append(names, value.Str(name))
	}
	if l.Name != "" {
		names = append(names, l.Name)
	}
	return names
}

func (l nameList) Validate() error { return checkNames(l.names()) }

type listing struct {
	AsList bool `salt:"versions_as_list" help:"Give each package's versions as a list, not as a text with commas."`
}

func (l listing) format(versions []string) modules.Value {
	if l.AsList {
		return value.Strings(versions)
	}
	return strings.Join(versions, ",")
}

type versionArgs struct {
	nameList
	listing
}

type listArgs struct {
	listing
	Removed bool `salt:"removed" help:"apt: list the packages of which only configuration files are left instead."`
}

type latestVersionArgs struct {
	nameList
	ShowInstalled bool `salt:"show_installed" help:"Give the newest version even if it is installed."`
	options
}

type listUpgradesArgs struct {
	options
	DistUpgrade *bool `salt:"dist_upgrade" help:"Count upgrades that need other packages installed or removed. By default, true for apt."`
	advisories
}

type refreshArgs struct {
	options
	FailHard bool `salt:"failhard" help:"Fail if a repository is down."`
}

type compareArgs struct {
	First       string `salt:"pkg1,required,alias=ver1" help:"A version."`
	Second      string `salt:"pkg2,required,alias=ver2" help:"Another."`
	IgnoreEpoch bool   `salt:"ignore_epoch" help:"Disregard the 'N:' at their fronts."`
}

func registerQueries(r *modules.Registry) {
	const refreshes = " Unless refresh is false, it first refreshes the indexes."
	modules.AddFunction(r, modules.Function[versionArgs]{
		Name: "pkg.version", Run: installedVersions,
		Help: "Returns a package's installed version, or an empty text. For several names, or one with '*', it returns a map.",
	})
	modules.AddFunction(r, modules.Function[listArgs]{
		Name: "pkg.list_pkgs", Run: listPackages, Help: "Returns every installed package with its version.",
	})
	modules.AddFunction(r, modules.Function[latestVersionArgs]{
		Name: "pkg.latest_version", Aliases: []string{"pkg.available_version"}, Run: latestVersions,
		Help: "Returns the version that a package would be installed in or upgraded to, or an empty text. For several names it returns a map." + refreshes,
	})
	modules.AddFunction(r, modules.Function[latestVersionArgs]{
		Name: "pkg.upgrade_available", Run: upgradeAvailable, Help: "Says whether a package has a version newer than the installed one." + refreshes,
	})
	modules.AddFunction(r, modules.Function[listUpgradesArgs]{
		Name: "pkg.list_upgrades", Run: listUpgrades, Help: "Returns every package that can be upgraded, with its new version." + refreshes,
	})
	modules.AddFunction(r, modules.Function[refreshArgs]{
		Name: "pkg.refresh_db", Run: refreshIndexes,
		Help: "Refreshes the package indexes. On apt and zypper it returns, for each, true if it was downloaded, None if it was current, and false if it could not be read.",
	})
	modules.AddFunction(r, modules.Function[compareArgs]{
		Name: "pkg.version_cmp", Run: compareVersions, Help: "Returns -1, 0 or 1 as the first version is older than, equal to or newer than the second, by the host's rules.",
	})
}

// oneOrMap returns the only value of a map that answers for one name.
func oneOrMap(names []string, answers *value.Map) modules.Return {
	if len(names) == 1 && !isPattern(names[0]) {
		answer, _ := answers.Get(names[0])
		return modules.Return{Value: answer}
	}
	return modules.Return{Value: answers}
}

func installedVersions(ctx context.Context, c *modules.Call, args versionArgs) (modules.Return, error) {
	s, err := querySystem(ctx, c, args.names()...)
	if err != nil {
		return modules.Return{}, err
	}
	versions := value.NewMap()
	for _, name := range args.names() {
		if !isPattern(name) {
			versions.Set(name, args.format(s.versions(s.normalize(name))))
			continue
		}
		for _, match := range s.namesLike(name, record.installed) {
			versions.Set(match, args.format(s.versions(match)))
		}
	}
	return oneOrMap(args.names(), versions), nil
}

func listPackages(ctx context.Context, c *modules.Call, args listArgs) (modules.Return, error) {
	s, err := querySystem(ctx, c, everything)
	if err != nil {
		return modules.Return{}, err
	}
	test := record.installed
	if args.Removed {
		test = record.leftOver
	}
	versions := value.NewMap()
	for _, name := range s.namesIf(test) {
		versions.Set(name, args.format(s.versionsIf(name, test)))
	}
	return modules.Return{Value: versions}, nil
}

func (a latestVersionArgs) lookUp(ctx context.Context, c *modules.Call) (*value.Map, error) {
	s, err := querySystem(ctx, c, a.names()...)
	if err != nil {
		return nil, err
	}
	keys := a.names()
	for i, name := range keys {
		keys[i] = s.normalize(name)
	}
	availabilities, err := s.availabilities(ctx, keys, a.options, true, true)
	versions := value.NewMap()
	for i, name := range a.names() {
		version := availabilities[keys[i]].candidate
		if !a.ShowInstalled {
			version = s.newer(keys[i], availabilities[keys[i]])
		}
		versions.Set(name, version)
	}
	return versions, err
}

func latestVersions(ctx context.Context, c *modules.Call, args latestVersionArgs) (modules.Return, error) {
	versions, err := args.lookUp(ctx, c)
	return oneOrMap(args.names(), versions), err
}

func upgradeAvailable(ctx context.Context, c *modules.Call, args latestVersionArgs) (modules.Return, error) {
	versions, err := args.lookUp(ctx, c)
	available := false
	for _, version := range versions.All() {
		available = available || version != ""
	}
	return modules.Return{Value: available}, err
}

func listUpgrades(ctx context.Context, c *modules.Call, args listUpgradesArgs) (modules.Return, error) {
	u, err := newUpgrade(ctx, c, args.options, upgrading{advisories: args.advisories}, nil)
	if err != nil {
		return modules.Return{}, err
	}
	u.refreshByDefault, u.scope.dist = true, *cmp.Or(args.DistUpgrade, new(u.habits().keepsBack))
	if err := u.list(ctx); err != nil {
		return modules.Return{}, err
	}
	warnings, err := u.leftBehind(ctx, false)
	warn(c, append(u.warnings, warnings...))
	return modules.Return{Value: versionsOf(u.targets)}, err
}

func refreshIndexes(ctx context.Context, c *modules.Call, args refreshArgs) (modules.Return, error) {
	s, err := querySystem(ctx, c)
	if err != nil {
		return modules.Return{}, err
	}
	found, err := (&refreshing{options: args.options, strict: args.FailHard}).run(ctx, s)
	return modules.Return{Value: found.fetched}, err
}

func compareVersions(ctx context.Context, c *modules.Call, args compareArgs) (modules.Return, error) {
	s, err := querySystem(ctx, c)
	if err != nil {
		return modules.Return{}, err
	}
	if args.IgnoreEpoch {
		args.First, args.Second = packager.WithoutEpoch(args.First), packager.WithoutEpoch(args.Second)
	}
	return modules.Return{Value: s.db.compare(args.First, args.Second)}, nil
}
