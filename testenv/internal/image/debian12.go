package image

import (
	_ "embed"

	"github.com/sshplan/sshplan/testenv/internal/fixture"
)

const (
	basePackages = "systemd systemd-sysv dbus libpam-systemd openssh-server sudo procps iproute2 cron busybox tcsh " +
		"dropbear-bin git curl ca-certificates gnupg xz-utils unzip bzip2 tzdata locales"
	toolPackages = "dnf python3-dateutil zypper rpm createrepo-c python3-venv python3-pip python3-apt virtualenv needrestart fish"
)

//go:embed base.sh
var baseScript string

//go:embed tools.sh
var toolsScript string

const buildBase = `
mmdebstrap --quiet --mode=root --variant=minbase --include="$4" \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*.gz' \
	--dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-include=/usr/share/locale/de/*' \
	--dpkgopt='path-include=/usr/share/locale/locale.alias' --dpkgopt=force-unsafe-io "$3" "$1/tree" "$2"
cp -R "$1/recipe" "$1/tree/tmp/recipe"
chroot "$1/tree" sh /tmp/recipe/script
rm -r "$1/tree/tmp/recipe"`

const buildTools = `
cd "$1"
mkdir tree work root
mount -t overlay overlay -o "lowerdir=$5,upperdir=tree,workdir=work" root
mount -t proc -o ro proc root/proc
cp -R recipe root/tmp/recipe
cp -L /etc/resolv.conf /etc/hosts root/etc
chroot root sh /tmp/recipe/script "$2" "$3" $4
rm -r root/tmp/recipe root/etc/resolv.conf`

func debian12(tools bool) []layer {
	base := layer{name: "base", release: "bookworm", packages: basePackages, build: buildBase, recipe: debSources(fixture.Packages())}
	base.recipe["script"] = baseScript
	if !tools {
		return []layer{base}
	}
	top := layer{name: "tools", release: "bookworm", packages: toolPackages, build: buildTools, recipe: rpmSources(append(fixture.Packages(), rpmBase))}
	top.recipe["script"] = toolsScript
	return []layer{base, top}
}
