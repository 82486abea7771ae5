# reboot, poweroff, halt and shutdown, which ask the process that serves the host.
schedule=$ROOT/run/systemd/shutdown/scheduled

request() {
	echo "${ROOT##*/} $PLAN_TESTENV_BOOT $1" >"$SHARED/power"
}

case $program in
reboot) action=reboot minutes=0 ;;
shutdown) action=poweroff minutes=1 ;;
*) action=poweroff minutes=0 ;;
esac
for word; do
	case $word in
	-r | --reboot) action=reboot ;;
	-h | -H | -P | -p | -f | --force | --no-wall) ;;
	-c) exec rm -f "$schedule" ;;
	-*) unsupported "$@" ;;
	now) minutes=0 && break ;;
	+* | [0-9]*) minutes=${word#+} && break ;; # the rest is a message
	esac
done
case $minutes in
0) request $action ;;
'' | *[!0-9]*) unsupported "$@" ;;
*)
	plan="USEC=$(($(date +%s) + minutes * 60))000000
MODE=$action"
	mkdir -p "${schedule%/*}"
	echo "$plan" >"$schedule"
	(sleep $((minutes * 60)) && [ "$("$real_cat" "$schedule")" = "$plan" ] && request $action) </dev/null >/dev/null 2>&1 &
	;;
esac
