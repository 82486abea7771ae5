# Starts a service that ran before the job, once all else is back. undo.sh runs first.
: "${subject?}" "${data?}" "${entry?}" "${init?}"

state() { eval "$data"; condition; }

# restore does its own checking, as a service that did not run is not this kind's to stop.
same() { :; }

restore() {
	eval "$data"
	[ "$(cat "$entry/before")" = running ] || return 0
	read_unit_files && now=$(condition) || return
	case $now in
	# It is missing if the job had also installed it.
	running | missing) return 0;;
	stopped)
		if [ ! -e "$(stop_mark)" ] && [ "$(cat "$entry/after" 2>/dev/null)" = running ]; then
			cannot "that $subject ran: it was stopped after the job, and is left so"
			return
		fi;;
	esac
	# systemd refuses a unit that has failed too often, and OpenRC counts one that has crashed as started.
	case $init:$now in
	systemd:failed) order reset-failed; order start;;
	openrc:failed) order restart;;
	*) order start;;
	esac || return
	[ "$(condition)" = running ] || { echo "$subject does not run after the order to start it" >&2; return 1; }
}
