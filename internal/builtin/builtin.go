// Package builtin lists the modules that plan ships with.
package builtin

import (
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/alternatives"
	"github.com/sshplan/sshplan/modules/archive"
	"github.com/sshplan/sshplan/modules/cmd"
	"github.com/sshplan/sshplan/modules/config"
	"github.com/sshplan/sshplan/modules/cp"
	"github.com/sshplan/sshplan/modules/cron"
	"github.com/sshplan/sshplan/modules/defaults"
	"github.com/sshplan/sshplan/modules/environ"
	"github.com/sshplan/sshplan/modules/file"
	"github.com/sshplan/sshplan/modules/git"
	"github.com/sshplan/sshplan/modules/grains"
	"github.com/sshplan/sshplan/modules/group"
	"github.com/sshplan/sshplan/modules/hashutil"
	"github.com/sshplan/sshplan/modules/host"
	"github.com/sshplan/sshplan/modules/http"
	"github.com/sshplan/sshplan/modules/log"
	"github.com/sshplan/sshplan/modules/match"
	"github.com/sshplan/sshplan/modules/module"
	"github.com/sshplan/sshplan/modules/network"
	"github.com/sshplan/sshplan/modules/pillar"
	"github.com/sshplan/sshplan/modules/pip"
	"github.com/sshplan/sshplan/modules/pkg"
	"github.com/sshplan/sshplan/modules/pkgrepo"
	"github.com/sshplan/sshplan/modules/random"
	"github.com/sshplan/sshplan/modules/sdb"
	"github.com/sshplan/sshplan/modules/service"
	"github.com/sshplan/sshplan/modules/slsutil"
	"github.com/sshplan/sshplan/modules/sshauth"
	"github.com/sshplan/sshplan/modules/sysctl"
	"github.com/sshplan/sshplan/modules/system"
	"github.com/sshplan/sshplan/modules/test"
	"github.com/sshplan/sshplan/modules/timezone"
	"github.com/sshplan/sshplan/modules/user"
	"github.com/sshplan/sshplan/modules/virtualenv"
)

// Register adds every built-in module.
func Register(r *modules.Registry) {
	test.Register(r)
	module.Register(r)
	cmd.Register(r)
	pkg.Register(r)
	pkgrepo.Register(r)
	service.Register(r)
	system.Register(r)
	file.Register(r)
	archive.Register(r)
	virtualenv.Register(r)
	pip.Register(r)
	git.Register(r)
	http.Register(r)
	user.Register(r)
	group.Register(r)
	sshauth.Register(r)
	cron.Register(r)
	host.Register(r)
	sysctl.Register(r)
	timezone.Register(r)
	alternatives.Register(r)
	pillar.Register(r)
	grains.Register(r)
	config.Register(r)
	slsutil.Register(r)
	defaults.Register(r)
	log.Register(r)
	match.Register(r)
	network.Register(r)
	environ.Register(r)
	random.Register(r)
	hashutil.Register(r)
	cp.Register(r)
	sdb.Register(r)
}
