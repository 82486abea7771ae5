package pkg_test

import (
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

// A family is a package manager, and the scripts that work beside it.
type family struct {
	program    string
	alsoLogged string // programs whose calls are counted too
	lister     string // the program that reads the database
	refresh    string // a word of the command that refreshes
	install    string // the command, before a name

	release, depVersion string // what the fixtures' versions end in, and all of demo-dep's
	candidateOfOne      string // a release candidate of version 1.0
	file                string // the path of a fixture, by name and version
	putWord             string // what put takes, if not such files
	vendorRepo          string // what fromrepo calls the repository "vendor"

	prepare      string
	put, drop    string // take such files, and names
	hold, isHeld string // take a name
	// addRepo takes REPOSITORY low|high NAME VERSION [DEPENDENCY], and runs in the repository's new folder.
	addRepo, dropRepo string
	afterDeath        string // runs once the folder of the repository "stuck" is gone

	standIn         bool // the program is not the real one
	allOrNothing    bool // one broken dependency fails a whole upgrade
	removesOrphans  bool
	lacksAdvisories bool
	ignoresScripts  bool // a package counts as installed though its script failed

	own map[string]func(*testing.T, rig) // further tests
}

var families = map[testenv.Distro]family{
	testenv.Debian12: apt, testenv.Debian13: apt, testenv.Ubuntu: apt, testenv.SELinux: apt,
	testenv.Rocky: dnf, testenv.Fedora: dnf5(), testenv.SUSE: zypper, testenv.Arch: pacman, testenv.Alpine: apk,
}

var apt = family{
	program: "apt-get", alsoLogged: "apt-cache dpkg-query", lister: "dpkg-query", refresh: "update", install: "apt-get install -y",
	depVersion: "1:1.5-2", candidateOfOne: "1.0~rc1", file: "/srv/repo/%s_%s.deb", vendorRepo: "vendor",
	prepare: "rm -f /etc/apt/apt.conf.d/70debconf; echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/test",
	// apt keeps its cache if dpkg's list has the size and the second that it had.
	put: `rm -f /var/cache/apt/pkgcache.bin; dpkg -i --force-depends "$@"`, drop: `rm -f /var/cache/apt/pkgcache.bin; dpkg -P --force-all "$@"`,
	hold: `apt-mark hold $1`, isHeld: `dpkg --get-selections $1 | grep -q hold`,
	addRepo: `mkdir -p tree/DEBIAN
printf "Package: $3\nVersion: $4\nArchitecture: all\nMaintainer: test\nDescription: test\n${5:+Depends: $5\n}" >tree/DEBIAN/control
dpkg-deb -Znone -b tree it.deb
{ cat tree/DEBIAN/control; echo "Filename: ./it.deb"; echo "Size: $(wc -c <it.deb)"; echo "SHA256: $(sha256sum <it.deb | cut -c-64)"; } >Packages
printf 'Suite: %s\nDate: %s\nSHA256:\n %s %s Packages\n' $1 "$(date -Ru)" $(sha256sum <Packages | cut -c-64) $(wc -c <Packages) >Release
[ $2 = high ] || echo 'NotAutomatic: yes' >>Release
echo "deb [trusted=yes] copy:/srv/$1 ./" >/etc/apt/sources.list.d/$1.list`,
	dropRepo: `rm -rf /srv/$1 /etc/apt/sources.list.d/$1.list`,
	// A missing file is fatal to apt, and a server that is down is not.
	afterDeath: `sed -i 's|copy:|http://127.0.0.1:9|' /etc/apt/sources.list.d/stuck.list; echo 'Acquire::Retries "0";' >/etc/apt/apt.conf.d/dead`,
	own:        map[string]func(*testing.T, rig){"undo and packages' scripts": testUndoWithScripts, "undo refusals": testUndoRefusals},
}

const (
	putRPM  = `rpm -U --quiet --force --nodeps "$@"`
	dropRPM = `for name; do ! rpm -q --quiet $name || rpm -e --nodeps $name; done`
	rpmFile = "/srv/rpm/%s-%s-1.noarch.rpm"
	// buildRPM leaves a repository's section in $section.
	buildRPM = `printf "Name: $3\nVersion: $4\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n${5:+Requires: $5\n}%%description\n%%files\n" >spec
rpmbuild --quiet -bb -D "_topdir $PWD/top" -D "_rpmdir $PWD" spec; createrepo_c -q .
case $1 in *-security)
	echo "<updates><update type='security'><id>DEMO-1</id><title>t</title><issued date='2026-01-01 00:00:00'/><pkglist><collection>
<package name='$3' epoch='0' version='$4' release='1' arch='noarch'/></collection></pkglist></update></updates>" >updateinfo.xml
	modifyrepo_c updateinfo.xml repodata
esac
section="[$1]\nname=$1\nbaseurl=http://127.0.0.1:8990/$1\nenabled=1\ngpgcheck=0\nskip_if_unavailable=1\nretries=1\n"
[ $2 = high ] || section="${section}priority=120\n"
`
)

var dnf = family{
	program: "dnf", lister: "rpm", refresh: "makecache", install: "dnf install -y",
	release: "-1", depVersion: "1:1.5-2", candidateOfOne: "1.0~rc1", file: rpmFile, vendorRepo: "vendor",
	// Here demo-kernel needs a kernel of its version, which would show among the changes.
	prepare: "rpm -i --quiet /srv/rpm/kernel-2.0-1.*.rpm",
	put:     putRPM, drop: dropRPM, hold: `dnf -q versionlock add $1`, isHeld: `grep -q "^$1-" /etc/dnf/plugins/versionlock.list`,
	addRepo: buildRPM + `printf "$section" >/etc/yum.repos.d/$1.repo`, dropRepo: `rm -rf /srv/$1 /etc/yum.repos.d/$1.repo`,
	own: map[string]func(*testing.T, rig){"kernels": testKernelSymbols, "flags": testDnfFlags},
}

func dnf5() family {
	f := dnf
	f.program, f.isHeld = "dnf5", `grep -q "name = \"$1\"" /etc/dnf/versionlock.toml`
	return f
}

var zypper = family{
	program: "zypper", lister: "rpm", refresh: "refresh", install: "zypper install -y",
	release: "-1", depVersion: "1:1.5-2", candidateOfOne: "1.0~rc1", file: rpmFile, vendorRepo: "vendor",
	put: putRPM, drop: dropRPM, hold: `zypper -q addlock $1`, isHeld: `grep -qx "solvable_name: $1" /etc/zypp/locks`,
	addRepo: buildRPM + `printf "$section" >/etc/zypp/repos.d/$1.repo`, dropRepo: `rm -rf /srv/$1 /etc/zypp/repos.d/$1.repo /var/cache/zypp/*/$1`,
}

var pacman = family{
	program: "pacman", lister: "pacman-conf", refresh: "-Sy", install: "pacman -S --noconfirm",
	release: "-1", depVersion: "1:1.5-2", candidateOfOne: "1.0rc1", file: "/srv/pacman/%s-%s-1-any.pkg.tar.gz", vendorRepo: "vendor",
	// A repository has one version of a package, so the older ones need another.
	prepare: `cd /srv/pacman; repo-add -q old.db.tar.gz demo-*-1.0-1-any.pkg.tar.gz; printf '[old]\nServer = file:///srv/pacman\n' >>/etc/pacman.conf; pacman -Sy`,
	put:     `pacman -Udd --noconfirm "$@"`, drop: `for name; do ! pacman -Qq | grep -qx $name || pacman -Rddn --noconfirm $name; done`,
	hold: `sed -i "/^\[options/a IgnorePkg = $1" /etc/pacman.conf`, isHeld: `pacman-conf IgnorePkg | grep -qx $1`,
	addRepo: `printf "pkgname = $3\npkgver = $4-1\narch = any\nsize = 1\n${5:+depend = $5\n}" >.PKGINFO
bsdtar -czf $3-$4-1-any.pkg.tar.gz .PKGINFO; repo-add -q $1.db.tar.gz *.pkg.tar.gz
if [ $2 = high ]; then where='/^\[demo/i'; else where='$a'; fi
sed -i "$where [$1]\nServer = http://127.0.0.1:8990/$1" /etc/pacman.conf`,
	dropRepo:     `rm -rf /srv/$1; sed -i "/^\[$1/,+1d" /etc/pacman.conf`,
	allOrNothing: true, lacksAdvisories: true, ignoresScripts: true,
}

var apk = family{
	program: "apk", lister: "awk", refresh: "update", install: "apk add",
	release: "-r0", depVersion: "1.5-r2", candidateOfOne: "1.0_rc1", putWord: "%s=%s-r0",
	put:  `apk add "$@" && for word; do sed -i "s/^$word\$/${word%=*}/" /etc/apk/world; done`,
	drop: `for name; do sed -i "/^$name\([=@].*\)*\$/d" /etc/apk/world; done; apk del`,
	hold: `apk add $1=$(cat /usr/share/$1/version)-r0`, isHeld: `grep -q "^$1=" /etc/apk/world`,
	standIn: true, allOrNothing: true, lacksAdvisories: true, removesOrphans: true,
}
