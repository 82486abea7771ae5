package image

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/testenv/internal/fixture"
)

// files are what a layer's script finds in /tmp/recipe, by path.
type files map[string]string

func (f files) paths() []string { return slices.Sorted(maps.Keys(f)) }

func debSources(packages []fixture.Package) files {
	out := files{}
	for _, p := range packages {
		_, version := splitEpoch(p.Version)
		tree := "deb/" + p.Name + "_" + version + "/"
		out[tree+"DEBIAN/control"] = field("Package", p.Name) + field("Version", p.Version) + field("Architecture", "all") +
			field("Maintainer", "testenv <testenv@example.invalid>") + field("Depends", p.Depends) +
			field("Provides", p.Provides) + field("Description", "test fixture")
		out[tree+"DEBIAN/postinst"] = "#!/bin/sh\nROOT=\n" + p.Configure + "\n"
		for _, path := range files(p.Files).paths() {
			out[tree+path] = p.Files[path]
			if isConfiguration(path) {
				out[tree+"DEBIAN/conffiles"] += "/" + path + "\n"
			}
		}
		if p.Installed {
			out["installed-debs"] += p.Name + "=" + p.Version + "\n"
		}
	}
	return out
}

// The RPM database starts empty, and every scriptlet depends on a shell.
var rpmBase = fixture.Package{Name: "demo-base", Version: "1.0", Provides: "/bin/sh", Installed: true}

func rpmSources(packages []fixture.Package) files {
	out := files{}
	for _, p := range packages {
		epoch, version, release := splitVersion(p.Version, "1")
		name := p.Name + "-" + version + "-" + release
		out["rpm/"+name+".spec"] = field("Name", p.Name) + field("Epoch", epoch) + field("Version", version) +
			field("Release", release) + field("Requires", p.Depends) + field("Provides", p.Provides) + specBody(p)
		for path, text := range p.Files {
			out["rpm/"+name+"/"+path] = text
		}
		if p.Installed {
			out["installed-rpms"] += name + ".noarch.rpm\n"
		}
	}
	return out
}

func specBody(p fixture.Package) string {
	body := "Summary: test fixture\nLicense: none\nBuildArch: noarch\nAutoReqProv: no\n%description\ntest fixture\n"
	if len(p.Files) > 0 {
		body += "%install\ncp -R %{tree}/. %{buildroot}\n"
	}
	switch {
	case p.Broken: // rpm only warns of a failed %post
		body += "%pre\n" + p.Configure + "\n"
	case p.Configure != "":
		body += "%post\nROOT=\n" + p.Configure + "\n"
	}
	body += "%files\n"
	for _, path := range files(p.Files).paths() {
		if isConfiguration(path) {
			body += "%config(noreplace) "
		}
		body += "/" + path + "\n"
	}
	return body
}

func pacmanSources(packages []fixture.Package) files {
	out := files{}
	for _, p := range packages {
		epoch, version, release := splitVersion(p.Version, "1")
		dir := "pacman/" + p.Name + "-" + version + "/"
		var backup []string
		for _, path := range files(p.Files).paths() {
			out[dir+"files/"+path] = p.Files[path]
			if isConfiguration(path) {
				backup = append(backup, path)
			}
		}
		out[dir+"PKGBUILD"] = fmt.Sprintf(pkgbuild, p.Name, epoch, version, release, p.Depends, p.Provides, strings.Join(backup, " "))
		if p.Configure != "" {
			out[dir+"PKGBUILD"] += "install=hooks\n"
			out[dir+"hooks"] = "post_install() {\nROOT=\n" + p.Configure + "\n}\npost_upgrade() { post_install; }\n"
		}
		if p.Installed {
			out["installed"] += p.Name + "-" + version + "-" + release + "-any.pkg.tar.gz\n"
		}
	}
	return out
}

const pkgbuild = `pkgname=%s
epoch=%s
pkgver=%s
pkgrel=%s
pkgdesc='test fixture'
arch=(any)
depends=(%s)
provides=(%s)
backup=(%s)
options=(!strip !debug !zipman !purge)
package() { cp -R "$startdir/files/." "$pkgdir"; }
`

// apkSources are folders, not packages: Debian has no apk to make or read them with.
func apkSources(packages []fixture.Package) files {
	out := files{"apk-standin": script("apk")}
	for _, p := range packages {
		_, version, release := splitVersion(p.Version, "0")
		name := p.Name + "-" + version + "-r" + release
		dir := "apk/" + name + "/"
		out[dir+"configure"], out[dir+"depends"], out[dir+"provides"] = p.Configure+"\n", p.Depends+"\n", p.Provides+"\n"
		for path, text := range p.Files {
			out[dir+"files/"+path] = text
		}
		if p.Installed {
			out["installed"] += p.Name + "=" + version + "-r" + release + "\n"
		}
	}
	return out
}

func isConfiguration(path string) bool { return strings.HasPrefix(path, "etc/") }

func splitEpoch(version string) (epoch, rest string) {
	if epoch, rest, found := strings.Cut(version, ":"); found {
		return epoch, rest
	}
	return "", version
}

func splitVersion(full, defaultRelease string) (epoch, version, release string) {
	epoch, rest := splitEpoch(full)
	version, release, _ = strings.Cut(rest, "-")
	return epoch, version, cmp.Or(release, defaultRelease)
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf("%s: %s\n", name, value)
}
