package pkg

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// apt is the driver for Debian and its relatives.
type apt struct{}

const dpkgFields = `${Status}\t${Package}\t${Architecture}\t${Version}`

var dpkg = &database{
	list:               `dpkg-query -W -f "$1"'` + dpkgFields + `\n'`,
	search:             `dpkg-query -W -f '` + dpkgFields + `\t${Provides}\n'`,
	native:             "dpkg --print-architecture",
	archSeparator:      ":",
	compare:            packager.CompareDebian,
	keepsConfiguration: true,
	extension:          ".deb",
	fileVersion:        `dpkg-deb -W --showformat='${Version}' "$1"`,
	unheld:             "install",
}

// noQuestions is set in the job itself, since sudo resets the environment.
// With it needrestart does not ask about services either.
const noQuestions = "DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none APT_LISTBUGS_FRONTEND=none"

// namesOnly keeps apt from reading an unknown name as a regular expression.
const namesOnly = "APT::Cmd::Pattern-Only=true"

func (apt) database() *database { return dpkg }

func (apt) habits() habits {
	return habits{matchesVersions: true, keepsBack: true, liftsHolds: true, listsDependencies: true}
}

func (apt) refresh(o options, strict bool) string {
	update := newCommand("apt-get", "-q").addIf(strict, "-o", "APT::Update::Error-Mode=any").add("update").String()
	if o.CacheValidTime > 0 {
		return fmt.Sprintf(`[ $(($(date +%%s) - $(stat -c %%Y /var/lib/apt/lists 2>/dev/null || echo 0))) -lt %.0f ] || %s`, o.CacheValidTime.Seconds(), update)
	}
	return update
}

var aptFetchLine = regexp.MustCompile(`(?m)^(Get|Hit|Ign|Err):\d+ (.*?)(?: \[[^]\n]*B\])?$(?:\n  (.*))?`)

func (apt) parseRefresh(output string) indexes {
	found := indexes{fetched: value.NewMap()}
	failures := value.NewMap()
	for _, match := range aptFetchLine.FindAllStringSubmatch(output, -1) {
		kind, index, reason := match[1], match[2], match[3]
		found.fetched.Set(index, map[string]value.Value{"Get": true, "Hit": nil, "Ign": false, "Err": false}[kind])
		if kind == "Err" {
			failures.Set(index, reason)
		} else if kind != "Ign" {
			// apt tries an index's compressed forms in turn.
			failures.Delete(index)
		}
	}
	// apt ends with a warning or an error only if some index could not be read in any form.
	if strings.Contains(output, "\nW: ") || strings.Contains(output, "\nE: ") {
		for index, reason := range failures.All() {
			found.down = append(found.down, fmt.Sprintf("%s (%s)", index, reason))
		}
	}
	return found
}

func (apt) offers(names []string, o options) string {
	return newCommand("apt-cache", "-q", "-o", namesOnly).addIf(o.FromRepo != "", "-o", "APT::Default-Release="+o.FromRepo).add("policy").add(names...).String()
}

var aptVersionLine = regexp.MustCompile(`^ (?:\*\*\*|   ) (\S+) -?\d+`)

func (apt) parseOffers(output string) ([]offer, error) {
	var offers []offer
	var name, arch, candidate string
	for line := range strings.Lines(output) {
		line = strings.TrimSuffix(line, "\n")
		if heading, isHeading := strings.CutSuffix(line, ":"); isHeading && !strings.Contains(line, " ") {
			name, arch = dpkg.splitArch(heading)
		} else if version, found := strings.CutPrefix(line, "  Candidate: "); found {
			candidate = version
		} else if match := aptVersionLine.FindStringSubmatch(line); match != nil {
			o := offer{name: name, arch: arch, version: match[1], rank: -1}
			if o.version == candidate {
				o.rank = 1
			}
			offers = append(offers, o)
		}
	}
	return offers, nil
}

// fixes lists the indexes with their releases, and then each installed package's versions with their indexes.
func (a apt) fixes(o options) string {
	return inTurn(a.offers(nil, o), `names=$(dpkg-query -W -f '${binary:Package} ') && `+a.offers(nil, o)+" $names")
}

// aptSecurityIndex is an index whose suite, code name or label has that word, as Debian's and Ubuntu's have.
var aptSecurityIndex = regexp.MustCompile(`(?m)^ *-?\d+ (.*\S) *\n +release (?:.*,)?[anl]=[^,\n]*[Ss]ecurity`)

func (apt) parseFixes(output string) (fixes []offer, marked bool) {
	indexes, policies, _ := strings.Cut(output, partMark)
	isSecurity := map[string]bool{}
	for _, match := range aptSecurityIndex.FindAllStringSubmatch(indexes, -1) {
		isSecurity[match[1]] = true
	}
	var current offer
	for line := range strings.Lines(policies) {
		if heading, isHeading := strings.CutSuffix(line, ":\n"); isHeading && !strings.Contains(line, " ") {
			current.name, current.arch = dpkg.splitArch(heading)
		} else if match := aptVersionLine.FindStringSubmatch(line); match != nil {
			current.version = match[1]
		} else if _, index, _ := strings.Cut(strings.TrimSpace(line), " "); isSecurity[index] {
			fixes = append(fixes, current)
		}
	}
	return fixes, len(isSecurity) > 0
}

func aptUpgradeVerb(dist bool) string {
	if dist {
		return "dist-upgrade"
	}
	return "upgrade"
}

func (apt) upgrades(o options, how scope) string {
	return newCommand("apt-get", "-q", "-s").addIf(o.FromRepo != "", "-t", o.FromRepo).add(aptUpgradeVerb(how.dist)).String()
}

var aptInstLine = regexp.MustCompile(`(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)`)

func (apt) parseUpgrades(output string) ([]offer, error) {
	var offers []offer
	for _, match := range aptInstLine.FindAllStringSubmatch(output, -1) {
		name, arch := dpkg.splitArch(match[1])
		offers = append(offers, offer{name: name, arch: arch, version: match[2]})
	}
	return offers, nil
}

// leftovers asks nothing, as an upgrade and its simulation both name them.
func (apt) leftovers(options, scope, bool) string { return "" }

// aptLeftOut is a heading and its list. The second wording of each is that of apt 3's own layout.
var aptLeftOut = regexp.MustCompile(`(?m)^(?:The following packages have been kept back|Not upgrading|(?:The following upgrades have been deferred|Not upgrading yet) due to (phasing)):\n((?: .*\n)+)`)

// aptVersions is what APT::Get::Show-Versions adds to a name.
var aptVersions = regexp.MustCompile(`\(.*\)`)

func (apt) parseLeftovers(log, _ string, how scope) ([]leftover, error) {
	var left []leftover
	for _, match := range aptLeftOut.FindAllStringSubmatch(log, -1) {
		why := "kept back: held, phased, or in need of dist_upgrade"
		if match[1] != "" {
			why = "deferred by phasing"
		} else if how.dist {
			why = "kept back: held, phased, or with dependencies that cannot be met"
		}
		for word := range strings.FieldsSeq(aptVersions.ReplaceAllString(match[2], "")) {
			name, arch := dpkg.splitArch(word)
			left = append(left, leftover{name: name, arch: arch, why: why, certain: true})
		}
	}
	return left, nil
}

func (apt) unneeded() string {
	return `plan=$(apt-get -q -s autoremove) && printf '%s\n' "$plan" | sed -n 's/^Remv \([^ ]*\).*/\1/p'`
}

// get starts an apt-get command that changes packages.
func (apt) get(o options) *command {
	// dpkg and ucf ask about an edited configuration file, whatever the front end.
	c := &command{noQuestions, "UCF_FORCE_CONFFOLD=1", "apt-get -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--force-confdef"}
	if o.ForceConfNew {
		c = &command{noQuestions, "UCF_FORCE_CONFFNEW=1", "apt-get -o Dpkg::Options::=--force-confnew"}
	}
	if o.RestartServices != nil {
		mode := map[bool]string{true: "NEEDRESTART_MODE=a", false: "NEEDRESTART_MODE=l"}[*o.RestartServices]
		*c = slices.Insert(*c, 0, mode)
	}
	// Without its terminal, dpkg's errors go to stderr.
	return c.add("-q", "-y", "-o", namesOnly, "-o", "Dpkg::Use-Pty=0").
		addIf(o.FromRepo != "", "-t", o.FromRepo).
		addIf(o.SkipVerify || o.ForceYes, "--allow-unauthenticated").
		addIf(o.AllowDowngrades || o.ForceYes, "--allow-downgrades").
		addIf(o.ForceYes, "--allow-remove-essential", "--allow-change-held-packages").
		addIf(o.DownloadOnly, "--download-only").
		addChoice(o.recommends(), "--install-recommends", "--no-install-recommends")
}

func (a apt) install(items []item, o options) string {
	o.AllowDowngrades = o.AllowDowngrades || slices.ContainsFunc(items, func(it item) bool { return it.version != "" || it.file != "" })
	reinstall := slices.ContainsFunc(items, func(it item) bool { return it.reinstall })
	return a.get(o).addIf(reinstall, "--reinstall").addIf(o.OnlyUpgrade, "--only-upgrade").add("install").addItems(items, pinWithEquals).String()
}

func (a apt) simulate(items []item, o options) string {
	return a.get(o).add("-s", "--allow-downgrades", "--allow-change-held-packages", "install").addItems(items, pinWithEquals).String()
}

func (a apt) parseSimulation(output string) ([]offer, error) { return a.parseUpgrades(output) }

func (a apt) remove(items []item, o options, purge bool) string {
	return a.get(o).addIf(purge, "purge").addIf(!purge, "remove").addItems(items, pinWithEquals).String()
}

func (a apt) upgrade(o options, how scope) string {
	return a.get(o).add(aptUpgradeVerb(how.dist)).String()
}

func (a apt) autoremove(purge bool) string {
	return a.get(options{}).addIf(purge, "--purge").add("autoremove").String()
}

func (apt) holds() string              { return "" }
func (apt) parseHolds(string) []string { return nil }

func (apt) hold(names []string, on bool) string {
	format := `%s install\n`
	if on {
		format = `%s hold\n`
	}
	return newCommand("printf", format).add(names...).String() + " | dpkg --set-selections"
}

func (apt) lockMessage(out modules.Output) string {
	// A package's script that calls apt finds the lock held by this very transaction, so waiting would not help.
	if lineWith(out, "Errors were encountered while processing") != "" {
		return ""
	}
	return lineWith(out, "Could not get lock", "locked by another process")
}

func (apt) recovery() string {
	return "Run 'dpkg --configure -a' on the host, and check what is installed."
}
