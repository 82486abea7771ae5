# Sets $markers to the files that ask for a reboot or tell a container, and defines list_kernels.
# That prints the running kernel and, except in a container, which boots none of them, the installed ones.
# It reads through ls, which embedded test hosts answer.
markers=$(ls -d /run/reboot-required /run/reboot-needed /run/systemd/container /run/.containerenv /.dockerenv 2>/dev/null)

# Sets $names to what is in a folder, which may be missing, but not unreadable.
list() {
	names=$(ls "$1" 2>/dev/null) && return
	if ls -d "$1" >/dev/null 2>&1; then ls "$1" >/dev/null; exit 1; fi
}

list_kernels() {
	running=$(uname -r) || exit
	echo "running $running"
	case $markers in *container*|*dockerenv*) return;; esac
	if command -v openrc >/dev/null; then
		case $(openrc --sys 2>/dev/null) in LXC|DOCKER|PODMAN|OPENVZ|RKT|SYSTEMD-NSPAWN|VSERVER) return;; esac
	fi
	list /boot
	for name in $names; do
		case $name in
		vmlinu[xz]-[0-9]*|Image-[0-9]*) echo "installed ${name#*-}";;
		vmlinu[xz]-*) list /lib/modules; for release in $names; do echo "installed $release"; done;;
		esac
	done
}
