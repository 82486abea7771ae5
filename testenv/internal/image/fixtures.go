package image

import (
	"strings"

	"github.com/sshplan/sshplan/testenv/internal/fixture"
)

// mergedFixtures are the fixtures for a system whose /lib is a link.
func mergedFixtures() []fixture.Package {
	packages := fixture.Packages()
	for _, p := range packages {
		for _, path := range files(p.Files).paths() {
			if strings.HasPrefix(path, "lib/") {
				p.Files["usr/"+path] = p.Files[path]
				delete(p.Files, path)
			}
		}
	}
	return packages
}

// withKernel has demo-kernel ask for a reboot in a system's own way, instead of Debian's.
func withKernel(adapt func(*fixture.Package)) []fixture.Package {
	packages := mergedFixtures()
	for i := range packages {
		if p := &packages[i]; p.Name == "demo-kernel" {
			p.Configure = ""
			adapt(p)
		}
	}
	return packages
}

// dnf's needs-restarting goes by the names of packages, such as kernel and glibc.
func redHatFixtures() []fixture.Package {
	return append(withKernel(func(p *fixture.Package) { p.Depends = "kernel = " + p.Version }), rpmBase,
		fixture.Package{Name: "kernel", Version: "1.0", Installed: true}, fixture.Package{Name: "kernel", Version: "2.0"},
		fixture.Package{Name: "glibc", Version: "1.0"}, fixture.Package{Name: "glibc", Version: "2.0"})
}

func suseFixtures() []fixture.Package {
	return append(withKernel(func(p *fixture.Package) { p.Provides = "installhint(reboot-needed)" }), rpmBase)
}

// On Arch and Alpine, an upgrade takes away the modules of the old kernel.
func ownModules(p *fixture.Package) { p.Files["usr/lib/modules/"+p.Version+"-demo/modules.order"] = "" }

func archFixtures() []fixture.Package { return withKernel(ownModules) }

const openRCApp = `#!/sbin/openrc-run
description=demo-app
command=/bin/sleep
command_args=2147483647
command_background=yes
pidfile=/run/demo-app.pid
extra_started_commands=reload
reload() { :; }
`

func alpineFixtures() []fixture.Package {
	packages := withKernel(ownModules)
	for _, p := range packages {
		if p.Name == "demo-app" {
			delete(p.Files, "usr/lib/systemd/system/demo-app.service")
			p.Files["etc/init.d/demo-app"] = openRCApp
		}
	}
	return packages
}
