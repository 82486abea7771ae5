package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// installing is the arguments of whatever installs packages.
type installing struct {
	selection
	Sources   wantedList `salt:"sources" help:"Package files, as a list of 'name: source'. A source is a salt:// or http(s) URL, or a path on the host."`
	Reinstall bool       `salt:"reinstall" help:"Install again what is already there."`
	matching
	options
}

func (a installing) packages() []wanted {
	if !a.Sources.given || len(a.Pkgs.entries) > 0 {
		return a.selection.packages()
	}
	files := make([]wanted, len(a.Sources.entries))
	for i, entry := range a.Sources.entries {
		files[i] = wanted{name: entry.name, source: entry.version}
	}
	return files
}

func (a installing) Validate() error {
	switch {
	case !a.Sources.given || (len(a.Sources.entries) == 0 && a.Pkgs.given):
		return a.selection.Validate()
	case len(a.Pkgs.entries) > 0:
		return errors.New(`Only one of "pkgs" and "sources" is permitted.`)
	case slices.ContainsFunc(a.packages(), func(w wanted) bool { return w.source == "" }):
		return errors.New("each item of 'sources' must be 'name: source'")
	}
	return checkNames(namesOf(a.packages()))
}

func registerInstall(r *modules.Registry) {
	modules.AddFunction(r, modules.Function[installing]{
		Name: "pkg.install", Ignores: ignored, Run: installFunction,
		Help: "Installs or upgrades packages, and returns the old and new version of each that changed. It refreshes the indexes only if asked.",
	})
}

func installFunction(ctx context.Context, c *modules.Call, args installing) (modules.Return, error) {
	if args.Name == "" && !args.Pkgs.given && !args.Sources.given {
		return modules.Return{}, errors.New("pkg.install needs one of 'name', 'pkgs' and 'sources'")
	}
	if slices.Contains(namesOf(args.packages()), everything) {
		return modules.Return{}, errors.New("'*' would install every package that the repositories have. To upgrade the installed ones, use pkg.upgrade")
	}
	s, err := querySystem(ctx, c, namesOf(args.packages())...)
	if err != nil {
		return modules.Return{}, err
	}
	job := &installation{system: s, installing: args}
	targets, warnings, err := job.withTestedVersions(ctx, only(s.normalized(args.packages()), job.admits))
	if err != nil {
		return modules.Return{}, err
	}
	warn(c, warnings)
	d, changes, err := job.run(ctx, targets)
	return returned(c, d, changes, err)
}

// installation turns wanted packages into one transaction.
type installation struct {
	*system
	installing
	refreshByDefault bool
	files            map[string]string // where the host has each source
}

func (in *installation) run(ctx context.Context, targets []wanted, then ...modules.Probe) (delta, *value.Map, error) {
	if len(targets) == 0 {
		return delta{}, value.NewMap(), nil
	}
	items, copies, command, err := in.prepare(ctx, targets)
	if err != nil {
		return delta{}, value.NewMap(), err
	}
	due := in.dueRefresh(in.options, in.refreshByDefault, false)
	t := transaction{name: "install", doing: "installing package(s)", command: copies + command, options: in.options, refresh: due, reach: in.reachOfInstall(items, in.options)}
	t.reach.rehearsal = copies + t.reach.rehearsal
	d, err := in.transact(ctx, t, then...)
	changes := d.changes()
	for _, it := range items {
		if it.reinstall && err == nil && !changes.Has(it.name) {
			changes.Set(it.name, change(in.version(it.name), in.version(it.name)))
		}
	}
	return d, changes, err
}

func (in *installation) admits(w wanted) bool {
	return !in.OnlyUpgrade || in.has(w.name, record.present)
}

const makeScratch = `dir=$(mktemp -d "${TMPDIR:-/var/tmp}/plan.XXXXXX") || exit
trap 'rm -rf "$dir"' EXIT
`

func (in *installation) itemsFor(ctx context.Context, targets []wanted) ([]item, error) {
	availabilities, err := in.availabilities(ctx, namesOf(only(targets, in.needsAvailability)), in.options, in.refreshByDefault, false)
	items := make([]item, len(targets))
	for i := 0; i < len(targets) && err == nil; i++ {
		items[i], err = in.itemFor(targets[i], availabilities[targets[i].name])
	}
	return items, err
}

// simulated returns what installing the targets would bring. If the manager refuses, that is in its output.
func (in *installation) simulated(ctx context.Context, targets []wanted) ([]wanted, modules.Output, error) {
	items, err := in.itemsFor(ctx, targets)
	if err != nil {
		return nil, modules.Output{}, err
	}
	o := in.options
	o.DownloadOnly = false
	out, err := in.call.Look(ctx, modules.Probe{Name: "pkg.simulation", Script: in.simulate(items, o)})
	if err != nil || out.Err() != nil {
		return nil, out, err
	}
	offers, err := in.parseSimulation(out.Stdout)
	return in.asTargets(offers), out, err
}

// prepare also returns sh that must run before the command, and copies the package files.
func (in *installation) prepare(ctx context.Context, targets []wanted) (items []item, copies, command string, err error) {
	if items, err = in.itemsFor(ctx, targets); err != nil {
		return nil, "", "", err
	}
	for i, w := range targets {
		if w.source != "" {
			onHost, err := in.fetch(ctx, w.source)
			if err != nil {
				return nil, "", "", err
			}
			// Managers know a file by its extension.
			items[i].file = fmt.Sprintf(`"$dir/%d%s"`, i, in.db.extension)
			copies = cmp.Or(copies, makeScratch) + "cp -- " + shell.Quote(onHost) + " " + items[i].file + " || exit\n"
		}
	}
	o := in.options
	// Tested versions may add new dependencies to an upgrade.
	o.OnlyUpgrade = o.OnlyUpgrade && !slices.ContainsFunc(targets, func(w wanted) bool { return !in.admits(w) })
	command, err = in.aroundHolds(ctx, namesOf(targets), in.install(items, o))
	return items, copies, command, err
}

// needsAvailability reports whether the version must be picked from the repositories.
func (in *installation) needsAvailability(w wanted) bool {
	conditions, _ := parseConditions(w.version)
	if len(conditions) == 0 || w.source != "" {
		return false
	}
	hasEpoch := strings.Contains(in.version(w.name), ":")
	mayLackEpoch := (hasEpoch || (in.IgnoreEpoch != nil && *in.IgnoreEpoch)) && !strings.Contains(w.version, ":")
	return w.version == latestVersion || !in.habits().matchesVersions || len(conditions) > 1 || conditions[0].operator != "==" || mayLackEpoch
}

func (in *installation) itemFor(w wanted, available availability) (item, error) {
	it := item{name: w.name, upgrade: in.OnlyUpgrade}
	switch conditions, _ := parseConditions(w.version); {
	case w.version == latestVersion:
		it.version = available.candidate
	case in.needsAvailability(w):
		versions := matching{IgnoreEpoch: in.IgnoreEpoch}.satisfying(in.db, available.versions, w.version)
		if len(versions) == 0 {
			message := fmt.Sprintf("No version matching '%s' could be found (available: %s)", w, cmp.Or(strings.Join(available.versions, ", "), "None"))
			return item{}, &problem{doing: "installing package(s)", errors: []string{message}}
		}
		// The candidate heeds pins, which keep a host off backports.
		if it.version = versions[0]; slices.Contains(versions, available.candidate) {
			it.version = available.candidate
		}
	case len(conditions) > 0:
		it.version = conditions[0].version
	}
	if current := in.versions(w.name); len(current) > 0 {
		it.installed = true
		it.downgrade = it.version != "" && in.db.compare(it.version, current[len(current)-1]) < 0
		it.reinstall = in.Reinstall && (it.version == "" || slices.Contains(current, it.version))
	}
	return it, nil
}

// fetch returns where the host can read a package file.
func (in *installation) fetch(ctx context.Context, url string) (string, error) {
	if onHost, fetched := in.files[url]; fetched {
		return onHost, nil
	}
	// As in Salt, a package file has no checksum beside it.
	found, err := source.Resolve(ctx, in.call, source.Spec{Sources: []string{url}, SkipVerify: true})
	if err != nil {
		return "", err
	}
	onHost, err := found.OnHost(ctx, in.call)
	if err != nil {
		return "", err
	}
	if in.files == nil {
		in.files = map[string]string{}
	}
	in.files[url] = onHost
	return onHost, nil
}

// aroundHolds lifts the holds of the named packages while a command runs.
func (in *installation) aroundHolds(ctx context.Context, names []string, command string) (string, error) {
	lift := *cmp.Or(in.UpdateHolds, new(in.habits().liftsHolds))
	if !lift && !in.habits().overridesHolds {
		return command, nil
	}
	held, err := in.heldNames(ctx)
	held = only(held, func(name string) bool { return slices.Contains(names, name) })
	if err != nil || len(held) == 0 {
		return command, err
	}
	if !lift {
		return "", fmt.Errorf("These packages are held: %s. To change them all the same, pass update_holds: true", strings.Join(held, ", "))
	}
	functions := subshell("plan_unhold", in.hold(held, false)) + subshell("plan_install", command) + subshell("plan_hold", in.hold(held, true))
	return functions + liftHoldsScript.String(), nil
}
