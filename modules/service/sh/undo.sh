# What the kinds of undo for the service $subject share. $data is sh that sets $init.
: "${subject?}" "${entry?}" "${init?}"

# condition prints running, stopped, failed, or missing. One that is starting counts as running.
condition() {
	if [ "$init" = systemd ]; then
		case $subject in *@.*) echo stopped; return;; esac
		shown=$(systemctl show -p LoadState,ActiveState -- "$subject") || return
		case $shown in
		*ActiveState=activ* | *ActiveState=re*) echo running;;
		*LoadState=not-found*) echo missing;;
		*ActiveState=failed*) echo failed;;
		*) echo stopped;;
		esac
	elif [ ! -x "/etc/init.d/$subject" ]; then echo missing
	elif order status >/dev/null 2>&1; then echo running
	elif [ "$init" = openrc ] && [ ! -h "/run/openrc/started/$subject" ]; then echo stopped
	else echo failed
	fi
}

order() {
	case $init in
	systemd) systemctl "$1" -- "$subject";;
	openrc) rc-service "$subject" "$1";;
	*) service "$subject" "$1";;
	esac
}

# read_unit_files has systemd see a unit file that is back. It does not notice by itself that one it had lost is.
read_unit_files() {
	[ "$init" = systemd ] || return 0
	case $(systemctl show -p LoadState,NeedDaemonReload -- "$subject") in *NeedDaemonReload=yes* | *=not-found*) systemctl daemon-reload;; esac
}

# stop_mark names a file which tells the kinds that come last that the undo itself has stopped the service.
stop_mark() { printf '%s\n' "${entry%/*}/stopped-$subject"; }
