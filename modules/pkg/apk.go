package pkg

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// apk is the driver for Alpine Linux, with apk-tools 2 or 3.
//
// apk installs what the file /etc/apk/world asks for. A version there is a hold, so one that
// only chose what to install is taken out again.
type apk struct{}

var apkDatabase = &database{
	list:          "provides=\n" + apkListScript.String(),
	search:        "provides=1\n" + apkListScript.String(),
	providesApart: true,
	compare:       packager.CompareApk,
	releaseMark:   "-r",
	extension:     ".apk",
	fileVersion:   `info=$(tar -xzOf "$1" .PKGINFO) && printf '%s\n' "$info" | grep '^pkgver = '`,
}

func (apk) database() *database { return apkDatabase }

func (apk) habits() habits { return habits{overridesHolds: true, listsDependencies: true} }

func (apk) base(o options) *command {
	return newCommand("apk", "--no-progress").addIf(o.SkipVerify, "--allow-untrusted")
}

// refresh goes on, unless it is strict, if apk got as far as its summary. It exits with the number of bad repositories.
func (a apk) refresh(o options, strict bool) string {
	// Otherwise apk 2.14.10 keeps an index that is younger than four hours.
	update := a.base(o).add("update", "--force-refresh").String()
	if strict {
		return update
	}
	return tolerating(update, "distinct packages available")
}

var apkRepoDown = regexp.MustCompile(`(?m)^(?:WARNING|ERROR): (?:updating and opening |updating |opening (?:from cache )?|Ignoring )?((\S*/\S*): .*)$`)

func (apk) parseRefresh(output string) indexes {
	return failedIndexes(apkRepoDown, output)
}

// offers adds the entries that allow a tagged repository.
func (apk) offers(names []string, o options) string {
	tagged := "cat /etc/apk/world"
	if o.FromRepo != "" {
		tagged = newCommand("echo", "*@"+o.FromRepo).String()
	}
	return newCommand("apk", "policy").add(names...).String() + " && " + newCommand("printf", "%s", apkWorldMark).String() + " && " + tagged
}

const apkWorldMark = "\n@plan world\n"

// parseOffers reads "NAME policy:", its indented versions, and below each the places that have it.
func (apk) parseOffers(output string) ([]offer, error) {
	policies, world, _ := strings.Cut(output, apkWorldMark)
	tags := map[string]string{}
	for entry := range strings.FieldsSeq(world) {
		name, tag, _ := splitWorldEntry(entry)
		tags[name] = tag
	}
	var offers []offer
	var name, version string
	for line := range strings.Lines(policies) {
		text := strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "    "):
			tag, _, _ := strings.Cut(text, " ")
			if !strings.HasPrefix(tag, "@") || tag == "@"+cmp.Or(tags[everything], tags[name]) {
				offers = append(offers, offer{name: name, version: version})
			}
		case strings.HasPrefix(line, "  "):
			version = strings.TrimSuffix(text, ":")
		default:
			name = strings.TrimSuffix(text, " policy:")
		}
	}
	return offers, nil
}

// splitWorldEntry splits "NAME@TAG=VERSION". The constraint keeps its operator.
func splitWorldEntry(entry string) (name, tag, constraint string) {
	if i := strings.IndexAny(entry, "=<>~"); i >= 0 {
		entry, constraint = entry[:i], entry[i:]
	}
	name, tag, _ = strings.Cut(entry, "@")
	return name, tag, constraint
}

// change returns a command that installs packages, or a refusal.
func (a apk) change(o options, words ...string) string {
	if o.DownloadOnly {
		return refusal("apk cannot download without installing: leave out downloadonly.")
	}
	return a.base(o).add(words...).String()
}

// upgrade is the same with dist_upgrade, as it always installs and removes what dependencies need.
func (a apk) upgrade(o options, _ scope) string { return a.upgrading(o) }

func (a apk) upgrades(o options, _ scope) string { return a.upgrading(o, "--simulate") }

func (a apk) upgrading(o options, flags ...string) string {
	if o.FromRepo != "" {
		return refusal("apk cannot upgrade from one repository alone: leave out fromrepo.")
	}
	return a.change(o, append([]string{"upgrade"}, flags...)...)
}

var apkStepLine = regexp.MustCompile(`(?m)^\( *\d+/\d+\) (?:Installing|Upgrading|Downgrading) ([^\s@]+)\S* \((?:\S+ -> )?(\S+)\)`)

func (apk) parseUpgrades(output string) ([]offer, error) {
	return namesAndVersions(apkStepLine, output), nil
}

func (a apk) leftovers(o options, _ scope, _ bool) string {
	return a.base(o).add("version", "-l", "<").String()
}

// apkNewerLine is "NAME-VERSION-rN < VERSION". A line that goes on to a tag is of a repository that the package does not use.
var apkNewerLine = regexp.MustCompile(`(?m)^(\S+?)-\d[^\s-]*(?:-r\d+)? *< (\S+) *$`)

func (apk) parseLeftovers(_, answer string, _ scope) ([]leftover, error) {
	return unlessPlanned(namesAndVersions(apkNewerLine, answer), "held in /etc/apk/world, or with dependencies that cannot be met"), nil
}

func (apk) unneeded() string {
	return `plan=$(apk del --simulate) && printf '%s\n' "$plan" | sed -n 's/^(.*) Purging \([^ @]*\).*/\1/p'`
}

// apkEntry returns the sh word that names a package in the world, with the tag that it has or is to get.
func apkEntry(name, tag string) string {
	if tag != "" {
		return shell.Quote(name + "@" + tag)
	}
	return `"$(plan_entry ` + shell.Quote(name) + `)"`
}

func (a apk) adding(items []item, o options, flags ...string) command {
	upgrade := slices.ContainsFunc(items, func(it item) bool { return it.installed && it.version == "" && it.file == "" && !it.reinstall })
	add := command{a.change(o, "add")}
	add.add(flags...).addIf(upgrade, "--upgrade")
	for _, it := range items {
		word := cmp.Or(it.file, apkEntry(it.name, o.FromRepo))
		if it.file == "" && it.version != "" {
			word += shell.Quote("=" + it.version)
		}
		add = append(add, word)
	}
	return add
}

func (a apk) simulate(items []item, o options) string {
	return apkWorldScript.String() + new(a.adding(items, o, "--simulate")).String()
}

func (a apk) parseSimulation(output string) ([]offer, error) { return a.parseUpgrades(output) }

func (a apk) install(items []item, o options) string {
	add := a.adding(items, o)
	if again := only(items, func(it item) bool { return it.reinstall }); len(again) > 0 {
		add = append(add, "&&", a.base(o).add("fix", "--reinstall").add(itemNames(again)...).String())
	}
	// A dependency that is only upgraded does not stay in the world, where it would outlive its users.
	upgraded := itemNames(only(items, func(it item) bool { return it.upgrade }))
	return apkWorldScript.String() + shell.Function("plan_add", add.String()) + shell.Args(itemNames(items)...) +
		apkInstallScript.With(shell.Vars{"upgraded": strings.Join(upgraded, " ")})
}

// remove fails if a package stays because another needs it, which apk takes for a success.
func (a apk) remove(items []item, o options, purge bool) string {
	names := itemNames(items)
	return a.base(o).add("del").addIf(purge, "--purge").add(names...).String() + " && ! " +
		newCommand("grep", "-qxF").addEach("-eP:", names...).add("/lib/apk/db/installed").String()
}

func (a apk) autoremove(purge bool) string {
	return a.base(options{}).add("del").addIf(purge, "--purge").String()
}

func (apk) holds() string { return "cat /etc/apk/world" }

// parseHolds takes each constraint for a hold, unless it only asks for a least version.
func (apk) parseHolds(output string) []string {
	var names []string
	for entry := range strings.FieldsSeq(output) {
		name, _, constraint := splitWorldEntry(entry)
		if atLeast := strings.HasPrefix(constraint, ">") && !strings.HasPrefix(constraint, "><"); constraint != "" && !atLeast && entry[0] != '!' {
			names = append(names, name)
		}
	}
	return names
}

func (apk) hold(names []string, on bool) string {
	return apkWorldScript.String() + newCommand().addIf(on, "plan_pin").addIf(!on, "plan_release").add(names...).String()
}

func (apk) lockMessage(out modules.Output) string {
	// Without the right to take the lock, the line names another cause.
	return lineWith(out, "Unable to lock database: temporary error", "Unable to lock database: Resource temporarily")
}

func (apk) recovery() string { return "Run 'apk fix' on the host, and check what is installed." }
