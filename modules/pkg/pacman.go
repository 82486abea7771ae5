package pkg

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// pacman is the driver for Arch Linux and its relatives.
type pacman struct{}

var pacmanDatabase = &database{
	list:          "provides=\n" + pacmanListScript.String(),
	search:        "provides=1\n" + pacmanListScript.String(),
	providesApart: true,
	compare:       packager.ComparePacman,
	extension:     ".pkg.tar",
	fileVersion:   `pacman -Qp "$1"`,
}

func (pacman) database() *database { return pacmanDatabase }

func (pacman) habits() habits { return habits{overridesHolds: true, listsDependencies: true} }

// base starts a command. pacman has no flag that skips signatures, so it then gets a configuration without them.
func (pacman) base(o options, operation string) *command {
	c := newCommand("pacman", operation, "--noconfirm")
	if o.SkipVerify {
		*c = slices.Insert(*c, 0, `pacman-conf | awk '!/SigLevel/; /^\[options]/ { print "SigLevel = Never" }' |`)
		c.add("--config", "/dev/stdin")
	}
	return c
}

// refresh goes on, unless it is strict, if all that failed is a download.
func (p pacman) refresh(o options, strict bool) string {
	sync := p.base(o, "-Sy").add("--noprogressbar").String()
	if strict {
		return sync
	}
	return tolerating(sync, "failed retrieving file")
}

var pacmanRepoDown = regexp.MustCompile(`(?m)^error: (failed retrieving file '(.*)\.db' .*)$`)

func (pacman) parseRefresh(output string) indexes {
	// A mirror that fails is no fault while another one answers.
	if !strings.Contains(output, "failed to synchronize") {
		return indexes{fetched: value.NewMap()}
	}
	return failedIndexes(pacmanRepoDown, output)
}

// offers filters the whole list, as each command that takes names fails for an unknown one.
func (pacman) offers(names []string, o options) string {
	filter := newCommand("grep", "-F")
	for _, name := range names {
		filter.add("-e", " "+name+" ")
	}
	return "list=$(" + newCommand("pacman", "-Sl").addEach("", o.FromRepo).String() + ") || exit\n" +
		`printf '%s\n' "$list" | ` + filter.String() + " || [ $? = 1 ]"
}

// parseOffers reads "REPOSITORY NAME VERSION". The first repository that has a name wins, whatever its version.
func (pacman) parseOffers(output string) ([]offer, error) {
	var offers []offer
	seen := map[string]bool{}
	for line := range strings.Lines(output) {
		if words := strings.Fields(line); len(words) >= 3 {
			o := offer{name: words[1], version: words[2], rank: 1}
			if seen[o.name] {
				o.rank = -1
			}
			offers, seen[o.name] = append(offers, o), true
		}
	}
	return offers, nil
}

const pacmanWholeOnly = "pacman cannot upgrade from one repository alone: leave out fromrepo."

func (pacman) upgrades(o options, _ scope) string {
	if o.FromRepo != "" {
		return refusal(pacmanWholeOnly)
	}
	return "pacman -Su " + pacmanPrint
}

const pacmanPrint = "--noconfirm --print --print-format 'upgrade %n %v' 2>&1"

func (pacman) simulate(items []item, o options) string {
	return (&command{"pacman -S --needed", pacmanPrint}).addItems(fromRepository(items, o), pinWithEquals).String()
}

func (p pacman) parseSimulation(output string) ([]offer, error) { return p.parseUpgrades(output) }

func fromRepository(items []item, o options) []item {
	items = slices.Clone(items)
	for i := range items {
		items[i].name = strings.TrimPrefix(o.FromRepo+"/"+items[i].name, "/")
	}
	return items
}

var pacmanUpgradeLine = regexp.MustCompile(`(?m)^upgrade (\S+) (\S+)$`)

func (pacman) parseUpgrades(output string) ([]offer, error) {
	return namesAndVersions(pacmanUpgradeLine, output), nil
}

// pacmanQuery sets $found. pacman exits with 1, and says nothing, if it finds no package.
func pacmanQuery(flags string) string {
	return "found=$(pacman " + flags + ") || [ -z \"$(pacman " + flags + " 2>&1)\" ] || exit\n"
}

func (pacman) leftovers(options, scope, bool) string {
	return pacmanQuery("-Qu") + `printf '%s\n' "$found"`
}

var pacmanNewerLine = regexp.MustCompile(`(?m)^(\S+) \S+ -> (\S+)`)

func (pacman) parseLeftovers(_, answer string, _ scope) ([]leftover, error) {
	return unlessPlanned(namesAndVersions(pacmanNewerLine, answer), "held by IgnorePkg or IgnoreGroup"), nil
}

// withOrphans runs a command on the packages that nothing needs, if there are any.
func withOrphans(c *command) string {
	return pacmanQuery("-Qdtq") + `[ -z "$found" ] || ` + c.String() + " $found"
}

func (p pacman) unneeded() string {
	return withOrphans(p.base(options{}, "-Rs").add("--print", "--print-format", "%n"))
}

// change starts a command that changes packages. pacman spreads the explanation of an error over both streams.
func (p pacman) change(o options, operation string) *command {
	return new(append(*p.base(o, operation).add("--noprogressbar").addIf(o.DownloadOnly, "--downloadonly"), "2>&1"))
}

func (p pacman) install(items []item, o options) string {
	operation := "-S"
	if items[0].file != "" { // then all are files
		operation = "-U"
	}
	reinstall := slices.ContainsFunc(items, func(it item) bool { return it.reinstall })
	return p.change(o, operation).addIf(!reinstall, "--needed").addItems(fromRepository(items, o), pinWithEquals).String()
}

func (p pacman) remove(items []item, _ options, purge bool) string {
	return p.change(options{}, "-R").addIf(purge, "--nosave").add(itemNames(items)...).String()
}

func (p pacman) upgrade(o options, _ scope) string {
	if o.FromRepo != "" {
		return refusal(pacmanWholeOnly)
	}
	return p.change(o, "-Su").String()
}

func (p pacman) autoremove(purge bool) string {
	return withOrphans(p.change(options{}, "-Rs").addIf(purge, "--nosave"))
}

func (pacman) holds() string                     { return "pacman-conf IgnorePkg" }
func (pacman) parseHolds(output string) []string { return strings.Fields(output) }

func (pacman) hold(names []string, on bool) string {
	return pacmanHoldScript.With(shell.Vars{"names": strings.Join(names, " "), "on": shell.Flag(on)})
}

func (pacman) lockMessage(out modules.Output) string {
	if lineWith(out, "unable to lock database") == "" {
		return ""
	}
	return "pacman's db.lck exists. If no pacman is running, a crash has left it, and it must be deleted by hand."
}

func (pacman) recovery() string {
	return "Read /var/log/pacman.log on the host, delete /var/lib/pacman/db.lck if no pacman is running, and run 'pacman -Dk'."
}
