package image

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/testenv/internal/fixture"
)

// files are what a layer's script finds in /tmp/recipe, by path.
type files map[string]string

func (f files) paths() []string { return slices.Sorted(maps.Keys(f)) }

func debSources() files {
	out := files{}
	for _, p := range fixture.Packages() {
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

func rpmSources() files {
	// The RPM database starts empty, and every scriptlet depends on a shell.
	base := fixture.Package{Name: "demo-base", Version: "1.0", Provides: "/bin/sh", Installed: true}
	out := files{}
	for _, p := range append(fixture.Packages(), base) {
		epoch, rest := splitEpoch(p.Version)
		version, release, found := strings.Cut(rest, "-")
		if !found {
			release = "1"
		}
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

func isConfiguration(path string) bool { return strings.HasPrefix(path, "etc/") }

func splitEpoch(version string) (epoch, rest string) {
	if epoch, rest, found := strings.Cut(version, ":"); found {
		return epoch, rest
	}
	return "", version
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf("%s: %s\n", name, value)
}
