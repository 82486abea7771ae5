package pkg

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

var (
	ownerScript     = shell.Load(scripts, "owner")
	dpkgDatesScript = shell.Load(scripts, "dpkg_dates")
)

func registerDescriptions(r *modules.Registry) {
	lookup.Add(r, modules.Function[ownerArgs]{
		Name: "pkg.owner", Aliases: []string{"pkg.which"}, Help: "Returns the package that a file belongs to, or ''. For several files it returns a map.",
	}, owner)
	lookup.Add(r, modules.Function[selectionArgs]{Name: "pkg.get_selections", Help: "apt: returns the packages by what dpkg is to do with them, such as install or hold."}, selections)
	lookup.Add(r, modules.Function[describeArgs]{
		Name: "pkg.info_installed", Ignores: []string{"errors"}, Help: "Describes installed packages. It needs dpkg or rpm.",
	}, describeInstalled)
}

func texts(values []value.Value) (all []string) {
	for _, v := range values {
		all = append(all, value.Str(v))
	}
	return all
}

// managerOf refuses a host whose package manager is not one of some.
func managerOf(ctx context.Context, c *modules.Call, function string, supported func(platform.Packager) bool) (platform.Packager, error) {
	host, err := platform.Of(ctx, c)
	switch {
	case err != nil:
		return "", err
	case drivers[host.Packager] == nil:
		return "", refuseHost(ctx, c, string(host.Packager))
	case !supported(host.Packager):
		return "", fmt.Errorf("%s is not available with %s", function, host.Packager)
	}
	return host.Packager, nil
}

type ownerArgs struct {
	Paths []value.Value `salt:",args" help:"The files."`
}

func owner(ctx context.Context, c *modules.Call, a ownerArgs) (value.Value, error) {
	manager, err := managerOf(ctx, c, "pkg.owner", func(platform.Packager) bool { return true })
	if err != nil {
		return nil, err
	}
	script := shell.Args(texts(a.Paths)...) + ownerScript.With(shell.Vars{"manager": string(manager)})
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "pkg.owner", Script: script})
	names := strings.Split(text, "\n")
	if err != nil || len(a.Paths) < 2 {
		return names[0], err
	}
	owners := value.NewMap()
	for i, name := range names[:min(len(names), len(a.Paths))] {
		owners.Set(a.Paths[i], name)
	}
	return owners, nil
}

type selectionArgs struct {
	Pattern string `salt:"pattern" default:"*" help:"A glob for the packages' names."`
	State   string `salt:"state" help:"Only this one: install, hold, deinstall or purge."`
}

func selections(ctx context.Context, c *modules.Call, a selectionArgs) (value.Value, error) {
	if _, err := managerOf(ctx, c, "pkg.get_selections", func(p platform.Packager) bool { return p == platform.Apt }); err != nil {
		return nil, err
	}
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "pkg.selections", Script: shell.Join("dpkg", "--get-selections", "--", a.Pattern)})
	byState := value.NewMap()
	if a.State != "" {
		byState.Set(a.State, value.NewList())
	}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) == 2 && (a.State == "" || a.State == words[1]) {
			if !byState.Has(words[1]) {
				byState.Set(words[1], value.NewList())
			}
			names, _ := byState.Get(words[1])
			names.(*value.List).Append(words[0])
		}
	}
	return byState, err
}

type describeArgs struct {
	Names       []value.Value `salt:",args" help:"The packages. By default, all."`
	Failhard    bool          `salt:"failhard" default:"true" help:"Fail for a package that is not known."`
	Attributes  string        `salt:"attr" help:"Only these keys, with commas between."`
	AllVersions bool          `salt:"all_versions" help:"Return a list for each package, with each version that is installed."`
}

// The formats print each field as "KEY=TEXT" and a unit separator, and end each package with a record separator.
var (
	dpkgFormat = queryFormat("name=${Package} status=${db:Status-Abbrev} version=${Version} arch=${Architecture} packager=${Maintainer} source=${source:Package}" +
		" group=${Section} vendor=${Origin} url=${Homepage} description=${Description}\\n")
	rpmFormat = queryFormat("name=%{NAME} version=%{VERSION} release=%{RELEASE} epoch=%{EPOCH} arch=%{ARCH} packager=%{PACKAGER} source=%{SOURCERPM}" +
		" group=%{GROUP} vendor=%{VENDOR} url=%{URL} license=%{LICENSE} size=%{SIZE} build_host=%{BUILDHOST} build_date=%{BUILDTIME}" +
		" install_date=%{INSTALLTIME} summary=%{SUMMARY} description=%{DESCRIPTION}")
)

func queryFormat(fields string) string {
	return "\x1f" + strings.ReplaceAll(fields, " ", "\x1f") + "\x1e"
}

func describeInstalled(ctx context.Context, c *modules.Call, a describeArgs) (value.Value, error) {
	manager, err := managerOf(ctx, c, "pkg.info_installed", func(p platform.Packager) bool { return p != platform.Apk && p != platform.Pacman })
	if err != nil {
		return nil, err
	}
	names := texts(a.Names)
	script := shell.Args(names...) + shell.Join("rpm", "-q", "--queryformat", rpmFormat) + ` -- "$@"`
	if manager == platform.Apt {
		script = shell.Args(names...) + "(" + dpkgDatesScript.String() + "\n)\nprintf '\\036'\n" + shell.Join("dpkg-query", "-W", "-f", dpkgFormat) + ` -- "$@"`
	} else if len(names) == 0 {
		script = shell.Join("rpm", "-qa", "--queryformat", rpmFormat)
	}
	out, err := c.Look(ctx, modules.Probe{Name: "pkg.info", Script: script})
	if err != nil {
		return nil, err
	}
	if out.Truncated {
		return nil, errors.New("Error getting packages information: the answer is too long")
	}
	if out.Status != 0 && (a.Failhard || out.Status > len(names)) {
		return nil, fmt.Errorf("Error getting packages information: %s", strings.TrimSpace(out.Stderr+notInstalled(out.Stdout)))
	}
	return a.parse(out.Stdout), nil
}

// notInstalled picks rpm's complaints, which it prints between the records.
func notInstalled(output string) (complaints string) {
	for record := range strings.SplitSeq(output, "\x1e") {
		if before, _, _ := strings.Cut(record, "\x1f"); strings.Contains(before, "not installed") {
			complaints += before
		}
	}
	return complaints
}

func (a describeArgs) parse(output string) *value.Map {
	dates, _, _ := strings.Cut(output, "\x1e")
	installedAt := map[string]string{}
	for line := range strings.Lines(dates) {
		seconds, list, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, _, _ := strings.Cut(strings.TrimSuffix(path.Base(list), ".list"), ":")
		installedAt[name] = seconds
	}
	described := value.NewMap()
	for record := range strings.SplitSeq(output, "\x1e") {
		fields := strings.Split(record, "\x1f")[1:]
		if len(fields) < 2 || (strings.HasPrefix(fields[1], "status=") && !strings.HasPrefix(fields[1][len("status=?"):], "i")) {
			continue
		}
		name := strings.TrimPrefix(fields[0], "name=")
		info := a.read(append(fields, "install_date="+installedAt[name]))
		if !a.AllVersions {
			described.Set(name, info)
		} else if versions, has := described.Get(name); has {
			versions.(*value.List).Append(info)
		} else {
			described.Set(name, value.NewList(info))
		}
	}
	return described
}

func (a describeArgs) read(fields []string) *value.Map {
	info := value.NewMap()
	set := func(key string, v value.Value) {
		if a.Attributes == "" || slices.Contains(strings.Split(a.Attributes, ","), key) {
			info.Set(key, v)
		}
	}
	for _, field := range fields {
		key, text, _ := strings.Cut(field, "=")
		seconds, err := strconv.Atoi(text)
		switch {
		case text == "" || text == "(none)" || key == "status":
		case strings.HasSuffix(key, "_date") && err == nil:
			set(key, time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339))
			set(key+"_time_t", seconds)
		default:
			set(key, text)
		}
	}
	return info
}
