// Package image builds and caches the trees that system hosts boot from, all
// from Debian's packages. Only the build needs a network.
package image

import (
	"context"
	"fmt"
	"io"
)

// An Image is a system that is ready to boot.
type Image struct {
	Layers []string // folders, topmost first
	// Systemd is false where BusyBox's init boots, and makes ReadyFile when it has finished.
	Systemd bool
	// UnifiedCgroups is set for a systemd that is too new for the old hierarchies.
	UnifiedCgroups bool
	// Virtual is set for a virtual machine. Its only layer holds the file "disk".
	Virtual bool
	// ManagesNetwork lets a container change its own network, as firewalls and container engines do.
	ManagesNetwork bool
	// StartDemoApp is the script that installs the fixture demo-app, and starts it for good.
	StartDemoApp string
}

// ReadyFile is what a host without systemd makes at the end of a boot.
const ReadyFile = "/run/booted"

const systemPackages = basePackages + " login acl attr e2fsprogs zstd"

// Get returns the image of a distro, and builds the layers that the cache lacks.
// It tells log when it does. tools adds the second layer of Debian 12.
func Get(ctx context.Context, distro string, tools bool, log io.Writer) (Image, error) {
	const (
		enable   = " && systemctl enable --now demo-app"
		startDeb = "dpkg -i /srv/repo/demo-app_1.0.deb" + enable
		startRPM = "rpm -i /srv/rpm/demo-app-1.0-1.noarch.rpm" + enable
	)
	var (
		trixie = bootstrap("trixie", systemPackages)
		sid    = unstable(systemPackages)
		python = install("python", "python3 python3-venv python3-pip")
		rpm    = install("rpm", "rpm createrepo-c cronie")
	)
	image := Image{Systemd: true, UnifiedCgroups: true, StartDemoApp: startDeb}
	var layers []layer
	switch distro {
	case "debian12":
		image.UnifiedCgroups = false
		layers = debian12(tools)
	case "debian13":
		layers = []layer{trixie, python, install("apt-extras", "opendoas needrestart apt-utils python3-apt"),
			configure(distro, debSources(mergedFixtures()), "accounts", "systemd", "apt", "debian13")}
	case "servers":
		image.ManagesNetwork = true
		layers = []layer{trixie, python,
			install("servers", "apt-utils openssl socat postgresql mariadb-server haproxy nginx apache2 nftables iptables firewalld"),
			install("engines", "docker.io docker-cli podman crun netavark"), install("languages", "ruby npm"), install("utilities", "rsync patch logrotate aardvark-dns"),
			configure("servers-settings", debSources(mergedFixtures()), "accounts", "systemd", "apt", "servers")}
	case "ubuntu":
		layers = []layer{sid, install("rust", "rust-coreutils sudo-rs needrestart apt-utils python3"),
			configure(distro, debSources(mergedFixtures()), "accounts", "systemd", "apt", "ubuntu")}
	case "rocky":
		image.StartDemoApp = startRPM
		layers = []layer{trixie, python, rpm, install("dnf", "dnf dnf-plugins-core python3-dateutil python3-dbus"),
			configure(distro, rpmSources(redHatFixtures()), "accounts", "systemd", "foreign", "rpm", "redhat", "rocky")}
	case "fedora":
		image.StartDemoApp = startRPM
		layers = []layer{sid, install("dnf5", "dnf5 rpm createrepo-c cronie"),
			configure(distro, rpmSources(redHatFixtures()), "accounts", "systemd", "foreign", "rpm", "redhat", "fedora")}
	case "suse":
		image.StartDemoApp = startRPM
		layers = []layer{trixie, python, rpm, install("zypper", "zypper"),
			configure(distro, rpmSources(suseFixtures()), "accounts", "systemd", "foreign", "rpm", "suse")}
	case "arch":
		image.StartDemoApp = "pacman -U --noconfirm /srv/pacman/demo-app-1.0-1-any.pkg.tar.gz" + enable
		layers = []layer{trixie, install("pacman", "pacman-package-manager makepkg libarchive-tools fakeroot cronie"),
			configure(distro, pacmanSources(archFixtures()), "accounts", "systemd", "foreign", "arch")}
	case "alpine":
		image = Image{StartDemoApp: "apk add demo-app && rc-update add demo-app default && rc-service demo-app start"}
		layers = []layer{trixie, export("busybox"), configure(distro, apkSources(alpineFixtures()), "alpine")}
	case "selinux":
		image.Virtual = true
		layers = []layer{trixie, install("policy", "selinux-policy-default policycoreutils selinux-utils kmod tiny-initramfs apt-utils"), kernels(),
			install("storage", "policycoreutils-python-utils lvm2"),
			configure(distro, debSources(mergedFixtures()), "accounts", "systemd", "apt", "selinux"), labelledDisk()}
	default:
		return Image{}, fmt.Errorf("there is no image of %s", distro)
	}
	var err error
	image.Layers, err = ensureAll(ctx, layers, log)
	return image, err
}
