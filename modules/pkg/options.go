package pkg

import (
	"time"

	"github.com/sshplan/sshplan/modules/internal/runas"
)

// options are the arguments that go to the manager.
type options struct {
	Refresh           *bool         `salt:"refresh" help:"Refresh the package indexes first. Where that is the default, it is done once a run."`
	FromRepo          string        `salt:"fromrepo,alias=repo" help:"The release (apt), repository (dnf, yum, zypper, pacman) or tag (apk) to take packages from."`
	SkipVerify        bool          `salt:"skip_verify" help:"Accept packages without a valid signature."`
	CacheValidTime    time.Duration `salt:"cache_valid_time" help:"apt: skip the refresh if the indexes are younger than this."`
	InstallRecommends *bool         `salt:"install_recommends" help:"Also install recommended packages. By default, as the manager is configured."`
	NoRecommends      bool          `salt:"no_recommends" help:"The same as install_recommends: false."`
	OnlyUpgrade       bool          `salt:"only_upgrade" help:"Leave out packages that are not installed yet."`
	DownloadOnly      bool          `salt:"downloadonly,alias=download_only" help:"Download packages, and install nothing."`
	ForceYes          bool          `salt:"force_yes" help:"apt: allow downgrades, unsigned packages, changes to held packages and the removal of essential ones."`
	ForceConfNew      bool          `salt:"force_conf_new" help:"apt: replace edited configuration files with the package's. By default they are kept."`
	AllowDowngrades   bool          `salt:"allow_downgrades" help:"apt: let an upgrade go to older versions, where pins ask for them."`
	RestartServices   *bool         `salt:"restart_services" help:"apt: whether needrestart restarts the services that use replaced libraries. By default, as the host is configured: Ubuntu 24.04 and later do."`
	UpdateHolds       *bool         `salt:"update_holds" help:"Lift the hold of a package that is named, and put it back afterwards. As in Salt, the default is true for apt and false otherwise."`
	EnableRepo        []string      `salt:"enablerepo" help:"dnf, yum: repositories to enable for this command."`
	DisableRepo       []string      `salt:"disablerepo" help:"dnf, yum: repositories to disable for this command."`
	DisableExcludes   string        `salt:"disableexcludes" help:"dnf, yum: excludes to disregard: all, main or a repository."`
	Exclude           []string      `salt:"exclude" help:"dnf, yum: packages to leave out."`
	SetOpt            []string      `salt:"setopt" help:"dnf, yum: settings for this command, each as key=value."`
	ReleaseVer        string        `salt:"releasever" help:"dnf, yum: the release to take packages from. Amazon Linux 2023 is patched by naming a newer one, or 'latest'."`
	EnablePlugin      []string      `salt:"enableplugin" help:"dnf, yum: plugins to enable for this command."`
	DisablePlugin     []string      `salt:"disableplugin" help:"dnf, yum: plugins to disable for this command."`
	AllowErasing      bool          `salt:"allowerasing" help:"dnf: remove installed packages that are in the way."`
	NoBest            bool          `salt:"nobest" help:"dnf: settle for an older version if the newest cannot be installed."`
	SkipBroken        bool          `salt:"skip_broken,alias=skip-broken" help:"dnf, yum: leave out packages whose dependencies cannot be met."`
	Env               runas.Env     `salt:"env,credentials" help:"Environment variables for the manager."`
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

// advisories are the arguments that limit an upgrade to what the vendor's advisories name.
type advisories struct {
	Security bool     `salt:"security" help:"apt, dnf, yum, zypper: upgrade only the packages that lack a security fix."`
	Bugfix   bool     `salt:"bugfix" help:"dnf, yum: only upgrades that a bug fix advisory names."`
	Advisory []string `salt:"advisory,alias=advisories" help:"dnf, yum: only the upgrades of these advisories."`
	CVE      []string `salt:"cve,alias=cves" help:"dnf, yum: only the upgrades that fix these CVEs."`
}

func (a advisories) given() bool { return a.Security || a.Bugfix || len(a.Advisory)+len(a.CVE) > 0 }

// scope says how far an upgrade goes.
type scope struct {
	dist bool
	advisories
}

// ignored are Salt's arguments that tune its own checks and caches.
var ignored = []string{"skip_suggestions", "normalize", "resolve_capabilities", "watch_flags", "split_arch", "saltenv"}
