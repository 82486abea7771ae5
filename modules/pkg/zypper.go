package pkg

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// zypper is the driver for SUSE.
type zypper struct{}

// zypperLocked is zypper's status if another program has its lock.
const zypperLocked = 7

func (zypper) database() *database { return rpm }

func (zypper) habits() habits { return habits{} }

// base starts a command. Refreshing is left to [zypper.refresh].
func (zypper) base(o options) *command {
	return newCommand("zypper", "--non-interactive", "--no-refresh").addIf(o.SkipVerify, "--no-gpg-checks")
}

// succeeding makes success of the statuses that only inform: updates or a reboot
// are needed (100 to 102), or a repository was skipped (106). After 103, zypper
// has upgraded itself and must run again.
func succeeding(c *command) string {
	return "for try in 1 2; do " + c.String() + "; status=$?; [ $status = 103 ] || break; done\n" +
		"case $status in 10[01236]) status=0;; esac; exit $status"
}

// refresh goes on if a repository is down (status 4) or there is none (6), unless it is strict.
func (zypper) refresh(o options, strict bool) string {
	c := newCommand("zypper", "--non-interactive").addIf(o.SkipVerify, "--no-gpg-checks").add("refresh").String()
	if strict {
		return c
	}
	return c + " || { status=$?; [ $status = 4 ] || [ $status = 6 ] || (exit $status); }"
}

var zypperRepoLine = regexp.MustCompile(`(?m)^(Repository|Building repository|Skipping repository) '(.*)' (?:is up to date|cache|because)`)

func (zypper) parseRefresh(output string) indexes {
	found := indexes{fetched: value.NewMap()}
	for _, match := range zypperRepoLine.FindAllStringSubmatch(output, -1) {
		fetched := map[string]value.Value{"Building repository": true, "Skipping repository": false}[match[1]]
		if found.fetched.Set(match[2], fetched); fetched == false {
			found.down = append(found.down, match[2])
		}
	}
	return found
}

// query returns a read-only command that prints XML.
func (z zypper) query(o options, verb string, words ...string) string {
	return informing(z.base(o).add("--xmlout", verb).addIf(o.FromRepo != "", "--repo", o.FromRepo).add(words...))
}

// informing finishes a read-only command. It waits for a lock, as a probe is not tried again.
func informing(c *command) string {
	return "ZYPP_LOCK_TIMEOUT=120 " + c.String() + " || case $? in 10[046]) ;; *) exit 1;; esac"
}

func (z zypper) offers(names []string, o options) string {
	return z.query(o, "search", append([]string{"--details", "--match-exact", "--type", "package"}, withoutArches(names)...)...)
}

func withoutArches(names []string) []string {
	bases := make([]string, len(names))
	for i, name := range names {
		bases[i], _ = rpm.splitArch(name)
	}
	return bases
}

// candidates asks for the version that priorities and the installed package's vendor allow. "info" has no XML form.
func (z zypper) candidates(names []string, o options) string {
	return informing(z.base(o).add("info").addIf(o.FromRepo != "", "--repo", o.FromRepo).add("--type", "package").add(withoutArches(names)...))
}

var zypperInfo = regexp.MustCompile(`(?m)^Name *: (\S+)\s*\nVersion *: (\S+)\s*\nArch *: (\S+)`)

func (zypper) parseCandidates(output string) []offer {
	var offers []offer
	for _, match := range zypperInfo.FindAllStringSubmatch(output, -1) {
		offers = append(offers, offer{name: match[1], version: match[2], arch: match[3]})
	}
	return offers
}

type zypperPackage struct {
	Type    string `xml:"type,attr"`
	Name    string `xml:"name,attr"`
	Arch    string `xml:"arch,attr"`
	Edition string `xml:"edition,attr"`
}

type zypperStream struct {
	Found      []zypperPackage `xml:"search-result>solvable-list>solvable"`
	Upgrades   []zypperPackage `xml:"install-summary>to-upgrade>solvable"`
	Downgrades []zypperPackage `xml:"install-summary>to-downgrade>solvable"`
	Installs   []zypperPackage `xml:"install-summary>to-install>solvable"`
	Updates    []zypperPackage `xml:"update-status>update-list>update"`
}

func (zypper) parseOffers(output string) ([]offer, error) {
	var stream zypperStream
	if err := xml.Unmarshal([]byte(output), &stream); err != nil {
		return nil, fmt.Errorf("cannot read zypper's answer: %w", err)
	}
	var offers []offer
	for _, p := range slices.Concat(stream.Found, stream.Upgrades, stream.Downgrades, stream.Installs, stream.Updates) {
		// A summary also has patterns, products and patches.
		if p.Type == "" || p.Type == "package" {
			offers = append(offers, offer{name: p.Name, arch: p.Arch, version: p.Edition})
		}
	}
	return offers, nil
}

func (z zypper) upgrades(o options, how scope) string {
	if how.dist {
		return z.query(o, "dist-upgrade", "--dry-run", "--auto-agree-with-licenses")
	}
	return z.query(o, "list-updates")
}

func (z zypper) parseUpgrades(output string) ([]offer, error) { return z.parseOffers(output) }

func (z zypper) leftovers(o options, _ scope, _ bool) string {
	return z.query(o, "list-updates", "--all")
}

func (z zypper) parseLeftovers(_, answer string, _ scope) ([]leftover, error) {
	newer, err := z.parseOffers(answer)
	return unlessPlanned(newer, "locked, of another vendor or a lower priority, or with dependencies that cannot be met"), err
}

func (z zypper) fixes(o options) string {
	run := append(*z.base(o), `"$@"`)
	return subshell("plan_zypper", informing(&run)) + zypperFixesScript.String()
}

// zypperConflict is a version that a patch replaces: "NAME < VERSION" or "NAME.ARCH < VERSION".
var zypperConflict = regexp.MustCompile(`(?m)^(?:Conflicts *:)? +(\S+) < (\S+)$`)

func (zypper) parseFixes(output string) (fixes []offer, marked bool) {
	fixes = namesAndVersions(zypperConflict, output)
	for i := range fixes {
		fixes[i].name, fixes[i].arch = rpm.splitArch(fixes[i].name)
	}
	return fixes, strings.HasPrefix(output, "marked\n")
}

func (z zypper) unneeded() string {
	return "table=$(" + z.base(options{}).add("--quiet", "packages", "--unneeded").String() + `) && printf '%s\n' "$table" | sed -n 's/^i *|[^|]*| \([^ |]*\).*/\1/p' | sort -u`
}

// change adds the verb of a command that installs packages.
func (zypper) change(c *command, o options, verb, repoOption string) *command {
	return c.add(verb, "--auto-agree-with-licenses").addIf(o.FromRepo != "", repoOption, o.FromRepo).
		addChoice(o.recommends(), "--recommends", "--no-recommends").addIf(o.DownloadOnly, "--download-only")
}

func (z zypper) install(items []item, o options) string {
	return succeeding(z.installing(z.base(o), items, o))
}

func (z zypper) simulate(items []item, o options) string {
	return informing(z.installing(z.base(o).add("--xmlout"), items, o, "--dry-run"))
}

func (z zypper) parseSimulation(output string) ([]offer, error) { return z.parseOffers(output) }

func (z zypper) installing(c *command, items []item, o options, flags ...string) *command {
	return z.change(c, o, "install", "--from").add(flags...).
		addIf(slices.ContainsFunc(items, func(it item) bool { return it.downgrade || it.file != "" }), "--oldpackage").
		addIf(slices.ContainsFunc(items, func(it item) bool { return it.reinstall }), "--force").
		addItems(items, pinWithEquals)
}

func (z zypper) remove(items []item, o options, _ bool) string {
	return succeeding(z.base(o).add("remove").addItems(items, pinWithEquals))
}

func (z zypper) upgrade(o options, how scope) string {
	if how.dist {
		return succeeding(z.change(z.base(o), o, "dist-upgrade", "--from"))
	}
	return succeeding(z.change(z.base(o), o, "update", "--repo"))
}

func (z zypper) autoremove(bool) string {
	remove := append(*z.base(options{}).add("remove"), "$names")
	return "names=$(" + z.unneeded() + ") || exit\n[ -n \"$names\" ] || exit 0\n" + succeeding(&remove)
}

func (zypper) holds() string { return "[ ! -e /etc/zypp/locks ] || cat /etc/zypp/locks" }

func (zypper) parseHolds(output string) []string {
	var names []string
	for line := range strings.Lines(output) {
		if name, found := strings.CutPrefix(line, "solvable_name:"); found {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

func (z zypper) hold(names []string, on bool) string {
	return z.base(options{}).addIf(on, "addlock").addIf(!on, "removelock").add(names...).String()
}

func (zypper) lockMessage(out modules.Output) string {
	if out.Status != zypperLocked {
		return ""
	}
	return lineWith(out, "is locked by", "is blocking zypper")
}

func (zypper) recovery() string { return "Run 'zypper verify' on the host, and mend what it shows." }
