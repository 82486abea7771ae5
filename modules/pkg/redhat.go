package pkg

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// redHat is what the drivers for yum, dnf 4 and dnf 5 share.
type redHat struct {
	program string
	// quiet holds the flags of a query.
	quiet []string
	// noMatch is an sh pattern for what "list" says if it finds nothing.
	noMatch string
	// spell returns the flags that the program has its own spelling for.
	spell func(options) *command
	// guard is sh text that runs before a command that changes packages.
	guard string
}

const noMatchingPackages = `*'No matching '[Pp]ackages*`

func (redHat) database() *database { return rpm }

func (redHat) habits() habits { return habits{knowsAdvisories: true} }

// base starts a command that fails for a lock, instead of waiting without end.
func (r redHat) base(o options) *command {
	return r.withOptions(newCommand(r.program, "-y", "--setopt=exit_on_lock=1"), o)
}

// query starts a read-only command. It waits for a lock, as a probe is not tried again.
func (r redHat) query(o options) *command { return r.withOptions(r.patient("-y").add(r.quiet...), o) }

func (r redHat) patient(answer string) *command {
	return newCommand("timeout", "600", r.program, answer)
}

func (r redHat) withOptions(c *command, o options) *command {
	if o.FromRepo != "" {
		c.add("--disablerepo=*", "--enablerepo="+o.FromRepo)
	} else {
		c.addEach("--disablerepo=", o.DisableRepo...).addEach("--enablerepo=", o.EnableRepo...)
	}
	*c = append(*c, *r.spell(o)...)
	return c.addEach("--exclude=", o.Exclude...).addEach("--setopt=", o.SetOpt...).addIf(o.SkipVerify, "--nogpgcheck").
		addEach("--releasever=", o.ReleaseVer).addEach("--enableplugin=", o.EnablePlugin...).addEach("--disableplugin=", o.DisablePlugin...)
}

func withAdvisories(c *command, a advisories) *command {
	return c.addIf(a.Security, "--security").addIf(a.Bugfix, "--bugfix").
		addEach("--advisories=", strings.Join(a.Advisory, ",")).addEach("--cves=", strings.Join(a.CVE, ","))
}

// caching starts a command that refreshes all repositories, as the next state may use others than this one.
func (r redHat) caching(o options, strict bool) *command {
	o.EnableRepo, o.FromRepo = append([]string{o.FromRepo}, o.EnableRepo...), ""
	return r.base(o).addIf(strict, "--setopt=*.skip_if_unavailable=0")
}

var redHatRepoDown = regexp.MustCompile(`(?m)Failed to download metadata .*for repo.*$|^failure: .*$|Can't download or revert repomd.xml .*$|Cannot (?:find a valid baseurl|retrieve metalink) for repo.*$`)

func (redHat) parseRefresh(output string) indexes {
	return indexes{fetched: value.NewMap(), down: redHatRepoDown.FindAllString(output, -1)}
}

func (r redHat) offers(names []string, o options) string {
	return r.listOrNothing(r.listing(o).add("--showduplicates").add(names...))
}

// candidates heeds the repositories' priorities, which "list" does unless it shows duplicates.
func (r redHat) candidates(names []string, o options) string {
	return r.listOrNothing(r.listing(o).add(names...))
}

// listing starts a "list" command. The plugin for holds may hide the versions that update_holds is about to allow.
func (r redHat) listing(o options) *command {
	return r.query(o).addIf(o.UpdateHolds != nil && *o.UpdateHolds, withoutHolds).add("list")
}

// withoutHolds is harmless on a host that lacks the plugin.
const withoutHolds = "--disableplugin=versionlock"

// listOrNothing succeeds with an empty list if no package matches, although the program exits with 1.
func (r redHat) listOrNothing(list *command) string {
	return "list=$(" + list.String() + ` 2>&1) || case $list in ` + r.noMatch + `) list=;; *) printf '%s\n' "$list" >&2; exit 1;; esac` + "\n" + `printf '%s\n' "$list"`
}

// redHatRow is "NAME.ARCH VERSION REPOSITORY", which yum wraps if it is long.
var redHatRow = regexp.MustCompile(`(?m)^(\S+)\.(\w+)\s+(\d+:)?([^\s:]+-[^\s:]+)\s+\S+ *$`)

func parseRows(output string) []offer {
	var offers []offer
	for _, match := range redHatRow.FindAllStringSubmatch(output, -1) {
		if match[2] != "src" {
			offers = append(offers, offer{name: match[1], arch: match[2], version: strings.TrimPrefix(match[3]+match[4], "0:")})
		}
	}
	return offers
}

//nolint:unparam // the signature is the driver's
func (redHat) parseOffers(output string) ([]offer, error) { return parseRows(output), nil }

func (redHat) parseCandidates(output string) []offer { return parseRows(output) }

// someUpgrades is printed for status 100, which means that there are some.
const someUpgrades = "@plan some"

func checkUpdate(c *command, how scope) string {
	return withAdvisories(c.add("check-update"), how.advisories).String() + " || { status=$?; [ $status = 100 ] || exit $status; echo '" + someUpgrades + "'; }"
}

func (r redHat) upgrades(o options, how scope) string { return checkUpdate(r.query(o), how) }

func (redHat) parseUpgrades(output string) ([]offer, error) {
	if listed, some := strings.CutSuffix(output, someUpgrades+"\n"); some && len(parseRows(listed)) == 0 {
		return nil, errors.New("The package manager says that there are upgrades, but its list of them cannot be read:\n" + lastLines(listed))
	}
	upgrades, _, _ := strings.Cut(output, "Obsoleting ")
	return parseRows(upgrades), nil
}

// unbarred returns the options with which a list also shows what holds and the host's own excludes keep out.
func unbarred(o options) options {
	o.DisablePlugin = append(slices.Clip(o.DisablePlugin), "versionlock")
	if o.DisableExcludes == "" {
		o.DisableExcludes = "main"
	}
	return o
}

// withRehearsal adds an upgrade that stops at its question, as no list heeds dependencies.
func (r redHat) withRehearsal(list string, o options, how scope, rehearse bool) string {
	if !rehearse {
		return list
	}
	return inTurn(list, rehearsal(withAdvisories(r.changing(r.declining(o), o, "upgrade"), how.advisories)))
}

// declining starts a command for [rehearsal].
func (r redHat) declining(o options) *command { return r.withOptions(r.patient("--assumeno"), o) }

func rehearsal(c *command) string {
	return shell.Function("plan_rehearse", c.String()) + rehearseScript.String()
}

func (r redHat) simulate(items []item, o options) string {
	return rehearsal(r.changing(r.declining(o), o, "install").addItems(items, redHatPin))
}

// redHatIncoming is a part of a transaction's table with packages that arrive.
var redHatIncoming = regexp.MustCompile(`(?m)^(?:Installing|Upgrading|Updating|Downgrading)[a-z ]*:\n((?: .*\n)+)`)

//nolint:unparam // the signature is the driver's
func (redHat) parseSimulation(output string) ([]offer, error) {
	var offers []offer
	for _, part := range redHatIncoming.FindAllStringSubmatch(output, -1) {
		offers = append(offers, parseTable(part[1])...)
	}
	return offers, nil
}

// redHatTableRow begins "NAME ARCH VERSION", which may be wrapped. Lines that are indented further name what it replaces.
var redHatTableRow = regexp.MustCompile(`(?m)^ (\S+)\s+(\w+)\s+(?:0:)?(\S+-\S+)\s`)

func parseTable(rows string) []offer {
	var offers []offer
	for _, row := range redHatTableRow.FindAllStringSubmatch(rows, -1) {
		offers = append(offers, offer{name: row[1], arch: row[2], version: row[3]})
	}
	return offers
}

// fixes lists the security advisories for any version of the installed packages.
func (r redHat) fixes(o options) string {
	return r.query(o).add("updateinfo", "list", "--all", "--security").String()
}

var redHatFix = regexp.MustCompile(`(?m)(?:security|Sec\.) .*?(\S+)-(?:0:)?([^\s-]+-[^\s-]+)\.(\w+)(?: |$)`)

func (redHat) parseFixes(output string) (fixes []offer, marked bool) {
	for _, match := range redHatFix.FindAllStringSubmatch(output, -1) {
		fixes = append(fixes, offer{name: match[1], version: match[2], arch: match[3]})
	}
	return fixes, len(fixes) > 0
}

var (
	// redHatSkipped is a part of a transaction's table, with dnf 4's line of advice.
	redHatSkipped = regexp.MustCompile(`(?m)^(?:Skipping packages with (conflicts|broken dependencies).*|Skipped \(dependency problems\)):\n(?:\(add .*\n)?((?: .*\n)+)`)
	amazonRelease = regexp.MustCompile(`dnf upgrade --releasever=(\S+)`)
)

func (r redHat) parseLeftovers(log, answer string, _ scope) ([]leftover, error) {
	list, rehearsed, _ := strings.Cut(answer, partMark)
	newer, err := r.parseUpgrades(list)
	log += rehearsed
	var left []leftover
	for _, part := range redHatSkipped.FindAllStringSubmatch(log, -1) {
		// The table also lists dependencies that are not installed, and versions that lost to another.
		for _, row := range only(parseTable(part[2]), func(row offer) bool { return slices.Contains(newer, row) }) {
			left = append(left, leftover{name: row.name, arch: row.arch, why: "skipped for conflicts or broken dependencies", certain: true})
		}
	}
	// Amazon Linux 2023 stays at its release, and only says that there are newer ones.
	if releases := amazonRelease.FindAllStringSubmatch(log, -1); len(releases) > 0 {
		left = append(left, leftover{name: "release " + releases[len(releases)-1][1], why: "in need of releasever", certain: true})
	}
	return append(left, unlessPlanned(newer, "held, excluded or skipped")...), err
}

// changing adds the verb of a command that installs packages.
func (redHat) changing(c *command, o options, verb string) *command {
	return c.addChoice(o.recommends(), "--setopt=install_weak_deps=1", "--setopt=install_weak_deps=0").addIf(o.NoBest, "--setopt=best=0").
		add(verb).addIf(o.DownloadOnly, "--downloadonly").addIf(o.AllowErasing, "--allowerasing")
}

func redHatPin(name, version string) string {
	base, arch := rpm.splitArch(name)
	return strings.TrimSuffix(base+"-"+version+"."+arch, ".")
}

func (r redHat) install(items []item, o options) string {
	return r.installBy(items, o, func(it item) string {
		switch {
		case it.reinstall:
			return "reinstall"
		case o.OnlyUpgrade && it.version != "" && !it.downgrade:
			// dnf 5's "install" would also mark a dependency as wanted for its own sake.
			return "upgrade"
		}
		return "install"
	})
}

// installBy runs one command for each verb that an item needs.
func (r redHat) installBy(items []item, o options, verbOf func(item) string) string {
	var commands []string
	for _, verb := range []string{"install", "upgrade", "downgrade", "reinstall"} {
		if these := only(items, func(it item) bool { return verbOf(it) == verb }); len(these) > 0 {
			commands = append(commands, r.changing(r.base(o), o, verb).addItems(these, redHatPin).String())
		}
	}
	return r.guard + strings.Join(commands, " && ")
}

// remove keeps the packages' dependencies, as apt and zypper do.
func (r redHat) remove(items []item, o options, _ bool) string {
	return r.guard + r.base(o).add("--setopt=clean_requirements_on_remove=0", "remove").addItems(items, redHatPin).String()
}

func (r redHat) upgrade(o options, how scope) string {
	return r.guard + withAdvisories(r.changing(r.base(o), o, "upgrade"), how.advisories).String()
}

func (r redHat) autoremove(bool) string {
	return r.guard + r.base(options{}).add("autoremove").String()
}

func (r redHat) unneeded() string {
	return r.query(options{}).add("repoquery", "--unneeded", "--qf", `%{name}\n`).String()
}

func (r redHat) holds() string {
	return r.query(options{}).add("versionlock", "list").String() + " || { echo 'Holds need the versionlock plugin of " + r.program + ".' >&2; exit 1; }"
}

// redHatLock is "NAME-EPOCH:VERSION-RELEASE.*" for dnf 4, "EPOCH:NAME-VERSION-RELEASE.*" for yum, and a heading for dnf 5.
var redHatLock = regexp.MustCompile(`(?m)^(?:(?:\d+:)?([^\s!#]\S*)-[^\s-]+-[^\s-]+\.\*|Package name: (\S+))$`)

func (redHat) parseHolds(output string) []string {
	var names []string
	for _, match := range redHatLock.FindAllStringSubmatch(output, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

func (r redHat) hold(names []string, on bool) string {
	return r.guard + r.base(options{}).add("versionlock").addIf(on, "add").addIf(!on, "delete").add(names...).String()
}

func (r redHat) recovery() string {
	return "Run '" + r.program + " check' and '" + r.program + " history list' on the host, and mend what they show."
}

// rpmLockMessage finds the words of rpm itself, and those of a manager.
func rpmLockMessage(out modules.Output, phrases ...string) string {
	return lineWith(out, append(phrases, ".rpm.lock (Resource temporarily")...)
}
