# Prints a block of properties for each unit, by the function show_units, and then lines "NAME Key=value".
# "$@" holds each service's name and unit.
# shellcheck disable=SC3013 # dash, bash and BusyBox have -ef
shown=$(show_units) || exit
printf '%s\n\n' "$shown"
while [ $# -gt 0 ]; do
	if [ "/etc/systemd/system/$2" -ef /dev/null ]; then printf '%s Masked=yes\n' "$1"
	elif [ -e "/etc/systemd/system/$2" ]; then printf '%s HasFile=yes\n' "$1"; fi
	if [ "/run/systemd/system/$2" -ef /dev/null ]; then printf '%s RuntimeMasked=yes\n' "$1"; fi
	# A template cannot be shown, and systemd 219 shows an instance as enabled if any other one is.
	case $2 in *@*) printf '%s TemplateState=%s\n' "$1" "$(systemctl is-enabled -- "$2" 2>/dev/null)";; esac
	case $shown in *init.d/*) linked "$1";; esac
	shift 2
done
