# systemctl and service. A unit is a file in lib/systemd/system, and runs nothing. It is enabled
# if etc/enabled names it, and then active, unless run/units holds another state for this boot.
[ "$program" = systemctl ] || set -- "$2" "$1"

verb= units= quiet= now= properties= bare=
while [ $# -gt 0 ]; do
	case $1 in
	-q | --quiet) quiet=1 ;;
	--now) now=1 ;;
	--value) bare=1 ;;
	--version) echo 'systemd 252 (simulated)' && exit ;;
	-p | --property) shift && properties=$properties,$1 ;;
	--property=*) properties=$properties,${1#*=} ;;
	-*) ;;
	*) if [ -z "$verb" ]; then verb=$1; else units="$units ${1%.service}"; fi ;;
	esac
	shift
done

say() {
	[ -n "$quiet" ] || echo "$1"
}

look() {
	load=not-found enabled= active=inactive
	[ -e "$ROOT/lib/systemd/system/$unit.service" ] || return 0
	load=loaded enabled=disabled
	[ ! -e "$ROOT/etc/enabled/$unit" ] || enabled=enabled active=active
	[ ! -e "$ROOT/run/units/$unit" ] || read -r active <"$ROOT/run/units/$unit"
}

become() {
	mkdir -p "$ROOT/run/units" && echo "$1" >"$ROOT/run/units/$unit"
}

show() {
	sub=dead
	[ $active != active ] || sub=running
	for line in "Id=$unit.service" LoadState=$load ActiveState=$active SubState=$sub UnitFileState=$enabled NeedDaemonReload=no; do
		case ${properties:-,${line%%=*}}, in
		*,${line%%=*},*) if [ -n "$bare" ]; then echo "${line#*=}"; else echo "$line"; fi ;;
		esac
	done
}

change() {
	if [ $load != loaded ]; then
		echo "Failed to $verb $unit.service: Unit $unit.service not found." >&2
		return 5
	fi
	case $verb in
	start | restart | reload-or-restart) become active ;;
	stop) become inactive ;;
	reload | try-restart) [ $active = active ] || [ $verb != reload ] ;;
	enable)
		[ -z "$now" ] || active=active
		become $active && mkdir -p "$ROOT/etc/enabled" && : >"$ROOT/etc/enabled/$unit"
		;;
	disable)
		[ -z "$now" ] || active=inactive
		become $active && rm -f "$ROOT/etc/enabled/$unit"
		;;
	*) unsupported "$verb" ;;
	esac
}

case $verb in
reboot | poweroff | halt) exec "$SHARED/bin/$verb" ;;
is-system-running) say running && exit ;;
daemon-reload) exit ;;
esac
[ -n "$units" ] || unsupported "$verb"

set -f
status=0 shown=
for unit in $units; do
	look
	case $verb in
	is-active | status) say $active && [ $active = active ] || status=3 ;;
	is-enabled) say "${enabled:-not-found}" && [ "$enabled" = enabled ] || status=1 ;;
	show) printf %b "$shown" && show && shown='\n' ;;
	*) change || status=$? ;;
	esac
done
exit $status
