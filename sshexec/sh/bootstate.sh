# Prints the name of the note of a scheduled shutdown, if plan_scheduled is set and there is one.
# Otherwise it prints the state of the boot in systemd's words, or "none" if nothing tells.
if ls /run/systemd/system >/dev/null 2>&1; then
	[ -n "${plan_scheduled-}" ] && ls /run/systemd/shutdown/scheduled 2>/dev/null && exit
	exec systemctl is-system-running
fi
if [ -d /run/openrc ]; then
	case $(cat /run/openrc/softlevel 2>/dev/null) in
	sysinit | boot) echo starting; exit ;;
	shutdown | reboot) echo stopping; exit ;;
	esac
	[ ! -e /run/openrc/rc.stopping ] || { echo stopping; exit; }
	[ ! -e /run/openrc/rc.starting ] || { echo starting; exit; }
fi
# Without shutdown(8), a timer of the system module keeps this note.
if [ -n "${plan_scheduled-}" ] && ! command -v shutdown >/dev/null; then
	ls /run/plan-shutdown 2>/dev/null || echo running
else
	echo none
fi
