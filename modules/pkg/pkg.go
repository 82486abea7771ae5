// Package pkg installs, upgrades, holds and removes packages with apt, dnf, yum or zypper.
//
// States and functions are written once, against [manager]. What they report
// as changed comes from the package database, never from a manager's messages.
package pkg

import (
	"time"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// Register adds the pkg functions and states.
func Register(r *modules.Registry) {
	registerQueries(r)
	registerInstall(r)
	registerInstalled(r)
	registerLatest(r)
	registerUpgrade(r)
	registerRemove(r)
	registerHold(r)
}

// A manager writes one package manager's commands, as sh text, and reads their output.
type manager interface {
	database() *database

	refresh(o options, strict bool) string
	parseRefresh(output string) indexes

	// offers asks which versions of packages the repositories have.
	offers(names []string, o options) string
	parseOffers(output string) ([]offer, error)
	// upgrades asks what upgrade would install.
	upgrades(o options, dist bool) string
	parseUpgrades(output string) ([]offer, error)
	// unneeded prints the names of the packages that autoremove would remove.
	unneeded() string

	install(items []item, o options) string
	remove(items []item, o options, purge bool) string
	upgrade(o options, dist bool) string
	autoremove(purge bool) string

	// holds asks which packages are held. It is empty if the database says that.
	holds() string
	parseHolds(output string) []string
	hold(names []string, on bool) string

	// lockMessage returns the line that says who holds a lock, if that is why a command failed.
	lockMessage(out modules.Output) string
	// recovery says how to mend an interrupted transaction.
	recovery() string
}

var managers = map[string]manager{
	packager.Apt:    apt{},
	packager.Dnf:    yum{program: packager.Dnf},
	packager.Yum:    yum{program: packager.Yum},
	packager.Zypper: zypper{},
}

// item is a package for a manager to install or remove.
type item struct {
	name, version string // the version is optional
	file          string // an sh word, in place of the name
	downgrade     bool
	reinstall     bool
}

// offer is a version that a repository has.
type offer struct {
	name, arch, version string
	// rank is 1 for the version that would be installed and -1 for the others, or 0 if that is simply the newest.
	rank int
}

// options are the arguments that go to the manager.
type options struct {
	Refresh           *bool         `salt:"refresh" help:"Refresh the package indexes first. Where that is the default, it is done once a run."`
	FromRepo          string        `salt:"fromrepo,alias=repo" help:"The release (apt) or repository (dnf, yum, zypper) to take packages from."`
	SkipVerify        bool          `salt:"skip_verify" help:"Accept packages without a valid signature."`
	CacheValidTime    time.Duration `salt:"cache_valid_time" help:"apt: skip the refresh if the indexes are younger than this."`
	InstallRecommends *bool         `salt:"install_recommends" help:"Also install recommended packages. By default, as the manager is configured."`
	NoRecommends      bool          `salt:"no_recommends" help:"The same as install_recommends: false."`
	OnlyUpgrade       bool          `salt:"only_upgrade" help:"Leave out packages that are not installed yet."`
	DownloadOnly      bool          `salt:"downloadonly,alias=download_only" help:"Download packages, and install nothing."`
	ForceYes          bool          `salt:"force_yes" help:"apt: allow downgrades, unsigned packages, changes to held packages and the removal of essential ones."`
	ForceConfNew      bool          `salt:"force_conf_new" help:"apt: replace edited configuration files with the package's. By default they are kept."`
	AllowDowngrades   bool          `salt:"allow_downgrades" help:"apt: let an upgrade go to older versions, where pins ask for them."`
	UpdateHolds       *bool         `salt:"update_holds" help:"Lift the hold of a package that is named, and put it back afterwards. As in Salt, the default is true for apt and false otherwise."`
	EnableRepo        []string      `salt:"enablerepo" help:"dnf, yum: repositories to enable for this command."`
	DisableRepo       []string      `salt:"disablerepo" help:"dnf, yum: repositories to disable for this command."`
	DisableExcludes   string        `salt:"disableexcludes" help:"dnf, yum: excludes to disregard: all, main or a repository."`
	Exclude           []string      `salt:"exclude" help:"dnf, yum: packages to leave out."`
	SetOpt            []string      `salt:"setopt" help:"dnf, yum: settings for this command, each as key=value."`
	Env               runas.Env     `salt:"env" help:"Environment variables for the manager."`
	lockArgs
}

type lockArgs struct {
	LockTimeout time.Duration `salt:"lock_timeout" default:"600" help:"How long to wait while another program holds the manager's lock."`
}

// recommends returns nil if the manager's own setting holds.
func (o options) recommends() *bool {
	if o.NoRecommends {
		return new(false)
	}
	return o.InstallRecommends
}

// ignored are Salt's arguments that tune its own checks and caches.
var ignored = []string{"skip_suggestions", "normalize", "resolve_capabilities", "aggregate", "watch_flags", "split_arch", "saltenv"}
