# Prints "systemd" and a block of properties for each unit, or else "scripts". Then it prints lines "NAME Key=value".
# "$@" holds each service's name and unit. The function show_units prints the blocks.
linked() {
	for link in /etc/rc[2-5].d/S[0-9][0-9]"$1" /etc/runlevels/*/"$1"; do
		if [ -h "$link" ]; then printf '%s AtBoot=yes\n' "$1"; return; fi
	done
}
# shellcheck disable=SC3013 # dash, bash and BusyBox have -ef
if shown=$(show_units) && [ -n "$shown" ]; then
	printf 'systemd\n%s\n\n' "$shown"
	while [ $# -gt 0 ]; do
		if [ "/etc/systemd/system/$2" -ef /dev/null ]; then printf '%s Masked=yes\n' "$1"
		elif [ -e "/etc/systemd/system/$2" ]; then printf '%s HasFile=yes\n' "$1"; fi
		if [ "/run/systemd/system/$2" -ef /dev/null ]; then printf '%s RuntimeMasked=yes\n' "$1"; fi
		case $2 in *@.*) printf '%s TemplateState=%s\n' "$1" "$(systemctl is-enabled -- "$2" 2>/dev/null)";; esac
		case $shown in *init.d/*) linked "$1";; esac
		shift 2
	done
elif ls -d /run/systemd/system >/dev/null 2>&1; then
	# systemd runs, but did not answer.
	exit 1
else
	echo scripts
	while [ $# -gt 0 ]; do
		if [ -x "/etc/init.d/$1" ]; then
			printf '%s HasFile=yes\n' "$1"
			if service "$1" status >/dev/null 2>&1; then printf '%s ActiveState=active\n' "$1"; fi
			linked "$1"
		fi
		shift 2
	done
fi
