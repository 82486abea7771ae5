package pkg

import (
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// A driver writes one package manager's commands, as sh text, and reads their output.
// Each has a file of its own, and passes the suite in suite_test.go.
type driver interface {
	database() *database
	habits() habits

	// refresh fetches the indexes. If strict, it fails for a repository that is down.
	refresh(o options, strict bool) string
	parseRefresh(output string) indexes

	// offers asks which versions of packages the repositories have.
	offers(names []string, o options) string
	parseOffers(output string) ([]offer, error)
	// upgrades asks what upgrade would install.
	upgrades(o options, how scope) string
	parseUpgrades(output string) ([]offer, error)
	// leftovers asks what an upgrade leaves out. With rehearse, the upgrade has not run.
	// It is empty if the log, which is the output of upgrade or of upgrades, says it all.
	leftovers(o options, how scope, rehearse bool) string
	parseLeftovers(log, answer string, how scope) ([]leftover, error)
	// unneeded prints the names of the packages that autoremove would remove.
	unneeded() string

	install(items []item, o options) string
	// simulate asks what install would do with packages from the repositories.
	simulate(items []item, o options) string
	parseSimulation(output string) ([]offer, error)
	remove(items []item, o options, purge bool) string
	upgrade(o options, how scope) string
	autoremove(purge bool) string

	// holds asks which packages are held. It is empty if the database says that.
	holds() string
	parseHolds(output string) []string
	hold(names []string, on bool) string

	// lockMessage returns the line that says who holds a lock, if that is why a command failed.
	lockMessage(out modules.Output) string
	// recovery says how to mend an interrupted transaction.
	recovery() string

	// undoScript is the manager's part of sh/undo.sh.
	undoScript() string
	// holdFiles names the files that have the holds, unless undoScript puts those back.
	holdFiles() []string
}

// A ranker is a driver whose list of offers does not say which one the manager would choose.
type ranker interface {
	// candidates asks for that one. The answer may have older versions beside it.
	candidates(names []string, o options) string
	parseCandidates(output string) []offer
}

var drivers = map[platform.Packager]driver{
	platform.Apt:    apt{},
	platform.Dnf:    newDnf(),
	platform.Dnf5:   newDnf5(),
	platform.Yum:    newYum(),
	platform.Zypper: zypper{},
	platform.Pacman: pacman{},
	platform.Apk:    apk{},
}

// habits are the ways of a manager that states must allow for.
type habits struct {
	// matchesVersions is set if install takes a version with wildcards.
	matchesVersions bool
	// keepsBack is set if only a dist-upgrade installs new dependencies.
	keepsBack bool
	// liftsHolds is the default of update_holds.
	liftsHolds bool
	// overridesHolds is set if install would change a held package that is named.
	overridesHolds bool
	// listsDependencies is set if upgrades also names the new packages that they need.
	listsDependencies bool
	// knowsAdvisories is set if upgrade and upgrades heed the advisories of a scope themselves.
	knowsAdvisories bool
}

// item is a package for a manager to install or remove.
type item struct {
	name, version string // the version is optional
	file          string // an sh word, in place of the name
	installed     bool   // in some version
	upgrade       bool   // it is named only to choose its version, not for its own sake
	downgrade     bool
	reinstall     bool
}

// offer is a version that a repository has.
type offer struct {
	name, arch, version string
	// rank is 1 for the version that would be installed, and -1 for one that would not. Without a 1, it is the newest with 0.
	rank int
}
