# Prints the facts that Parse reads, in sections. It changes nothing and asks no name server.
# interfaces.sh runs first.
: "${mark?}" "${own_file?}"

section() { printf '\n%s%s\n' "$mark" "$1"; }
# line SECTION FILE prints the file's first line, without starting a process.
line() { v=; [ -r "$2" ] && IFS= read -r v <"$2"; section "$1"; printf '%s\n' "$v"; }
has() { command -v "$1" >/dev/null; }
{
	section disks
	for f in /sys/block/*; do
		[ -e "/sys/devices/virtual/block/${f##*/}" ] || { read -r v <"$f/queue/rotational" && printf '%s %s\n' "$v" "${f##*/}"; }
	done
	section secure-boot
	for f in /sys/firmware/efi/efivars/SecureBoot-*; do [ -r "$f" ] && od -An -tu1 "$f"; done
	set -f
	u=$(uname -snrvm); section uname; printf '%s\n' "$u"
	# shellcheck disable=SC2086 # the second word is the host's name
	set -- $u
	section hosts; grep -iwF -e "${2:-localhost}" /etc/hosts
	section os-release; cat /etc/os-release || cat /usr/lib/os-release
	line centos-release /etc/centos-release
	section dpkg-arch; has dpkg && dpkg --print-architecture
	section id; id
	section hardware; grep -hE '^(processor|model name|MemTotal|SwapTotal)' /proc/meminfo /proc/cpuinfo
	section cpu-flags; grep -m 1 -E '^(flags|Features)' /proc/cpuinfo
	section init; if ls -d /run/systemd/system >/dev/null; then echo systemd; else cat /proc/1/comm; fi
	section systemd; has systemctl && systemctl --version
	section virtual
	if [ -e /.dockerenv ]; then echo docker
	elif [ -e /run/.containerenv ]; then echo podman
	elif has systemd-detect-virt; then systemd-detect-virt
	else tr '\0' '\n' </proc/1/environ | sed -n 's/^container=//p'
	fi
	section interfaces; interfaces
	section routes; has ip && ip -4 route show default
	section routes6; has ip && ip -6 route show default
	section resolver; cat /etc/resolv.conf
	line machine-id /etc/machine-id
	line selinux /sys/fs/selinux/enforce
	for f in sys_vendor product_name product_serial product_uuid bios_version bios_vendor bios_date board_name; do
		line "$f" "/sys/class/dmi/id/$f"
	done
	line cmdline /proc/cmdline
	section features
	[ -d /sys/firmware/efi ] && echo efi
	[ -d /sys/module/zfs ] && echo zfs_support
	has transactional-update && echo transactional
	# With -V, Python prints and exits before it loads anything.
	section python; command -v python3 && python3 -V
	section locale; printf '%s\n' "${LC_ALL:-${LC_CTYPE:-${LANG:-}}}"
	section cwd; pwd
	section path; printf '%s\n' "$PATH"
	section shell; printf '%s\n' "${SHELL:-/bin/sh}"
	section unreadable; [ ! -e "$own_file" ] || [ -r "$own_file" ] || cat "$own_file" 2>&1
	# The host's own file comes last, so that nothing in it can pass for a section.
	section own; cat "$own_file"
} 2>/dev/null
true
