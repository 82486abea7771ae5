# Has the init script $name start at boot, or not: $verb is enable or disable.
: "${name?}" "${verb?}"

if command -v update-rc.d >/dev/null; then
	if [ "$verb" = enable ]; then update-rc.d "$name" defaults || exit; fi
	update-rc.d "$name" "$verb"
elif ! command -v chkconfig >/dev/null; then
	echo "Cannot $verb $name: this host has neither update-rc.d nor chkconfig" >&2
	exit 127
elif [ "$verb" = enable ]; then chkconfig "$name" on
else chkconfig --level 2345 "$name" off
fi
