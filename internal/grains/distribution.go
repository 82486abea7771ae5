package grains

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// osByID holds the distributions whose "os" is not their NAME less the word Linux.
var osByID = map[string]string{
	"rhel": "RedHat", "ol": "OEL", "linuxmint": "Mint", "pop": "Pop", "neon": "KDE neon", "archarm": "Arch ARM",
	"scientific": "ScientificLinux", "cloudlinux": "CloudLinux", "alinux": "Alinux", "alpine": "Alpine",
	"amzn": "Amazon", "fedora": "Fedora", "fedoraremixforwsl": "Fedora",
}

// familyByID is looked up with ID, and then with each word of ID_LIKE.
var familyByID = map[string]string{
	"debian": "Debian", "ubuntu": "Debian",
	"rhel": "RedHat", "fedora": "RedHat", "centos": "RedHat", "amzn": "RedHat", "ol": "RedHat", "photon": "RedHat",
	"suse": "Suse", "opensuse": "Suse", "sles": "Suse",
	"arch": "Arch", "alpine": "Alpine", "gentoo": "Gentoo",
}

var (
	wordLinux       = regexp.MustCompile(`(?i)\W(gnu/)?linux`)
	bracketed       = regexp.MustCompile(`\((.+)\)`)
	dottedRelease   = regexp.MustCompile(`\d+(\.\d+)+`)
	shellEscapes    = regexp.MustCompile("\\\\([\\\\$\"'`])")
	osReleaseEntry  = regexp.MustCompile(`(?m)^([A-Z_]+)=["']?(.*?)["']?\s*$`)
	codenameInParen = map[string]bool{"rhel": true, "rocky": true, "almalinux": true}
)

type distribution struct{ os, family, fullName, release, codename string }

func addDistribution(g *value.Map, s sections, k kernel) {
	fields := map[string]string{}
	for _, entry := range osReleaseEntry.FindAllStringSubmatch(s["os-release"], -1) {
		fields[entry[1]] = shellEscapes.ReplaceAllString(entry[2], "$1")
	}
	d := distribution{os: k.name, family: k.name, fullName: k.name, release: k.release}
	if len(fields) > 0 {
		d = describe(fields, s["centos-release"])
		g.Set("lsb_distrib_id", fields["NAME"])
		g.Set("lsb_distrib_release", d.release)
		g.Set("lsb_distrib_codename", d.codename)
		g.Set("lsb_distrib_description", fields["PRETTY_NAME"])
	}
	g.Set("os", d.os)
	g.Set("os_family", d.family)
	g.Set("osfullname", d.fullName)
	g.Set("oscodename", d.codename)
	addRelease(g, d)
	if d.family == "Debian" {
		g.Set("osarch", cmp.Or(s["dpkg-arch"], k.machine))
	} else {
		g.Set("osarch", k.machine)
	}
}

func describe(fields map[string]string, centOSRelease string) distribution {
	id := fields["ID"]
	d := distribution{
		os:       cmp.Or(osByID[id], strings.TrimSpace(wordLinux.ReplaceAllString(fields["NAME"], "")), id),
		fullName: cmp.Or(fields["NAME"], id),
		release:  cmp.Or(fields["VERSION_ID"], fields["BUILD_ID"]),
		codename: fields["PRETTY_NAME"],
	}
	if codename, set := fields["VERSION_CODENAME"]; set {
		d.codename = codename // Fedora's is empty
	}
	// The os-release of CentOS Linux has only the major release.
	if release := dottedRelease.FindString(centOSRelease); release != "" && fields["NAME"] == "CentOS Linux" {
		d.release = release
	}
	for _, like := range strings.Fields(id + " " + fields["ID_LIKE"]) {
		d.family = cmp.Or(d.family, familyByID[like])
	}
	d.family = cmp.Or(d.family, d.os)
	if d.family == "Suse" {
		d.os = "SUSE"
	}
	if d.fullName == "openSUSE Leap" {
		d.fullName = "Leap"
	}
	if name := bracketed.FindStringSubmatch(fields["VERSION"]); name != nil && codenameInParen[id] {
		d.codename = name[1]
	}
	return d
}

func addRelease(g *value.Map, d distribution) {
	parts := strings.Split(d.release, ".")
	info := value.NewTuple()
	for _, part := range parts {
		if n, err := strconv.Atoi(part); err == nil {
			info.Append(n)
		} else {
			info.Append(part)
		}
	}
	g.Set("osrelease", d.release)
	g.Set("osrelease_info", info)
	if major, ok := info.Items[0].(int); ok {
		g.Set("osmajorrelease", major)
	}
	name, version := d.fullName, parts[0]
	switch d.os {
	case "Debian", "Raspbian":
		name = d.os
	case "Ubuntu", "Pop":
		version = d.release
	}
	g.Set("osfinger", name+"-"+version)
}
