# The watchdog, and all that is asked of it: "sh FOLDER/watchdog OPERATION". arm.sh puts PATH, HOME and
# $limit ahead of this text, and the scripts reseal and put-back beside it.
#
# The folder has one empty file whose name is the state: armed, confirmed, reverting or reverted. Confirming
# and reverting both rename "armed", so only one of them can happen, and neither needs room on the disk.
: "${limit?}" "${refusal?}"
dir=${0%/*}
name=plan-watchdog-${dir##*-}
unit=/etc/systemd/system/$name.service wanted=/etc/systemd/system/multi-user.target.wants/$name.service
local_script=/etc/local.d/$name.start

# stamp PID fails if the process has ended, and else sets $started to what tells it from a later one with that PID.
stamp() {
	started=0
	[ -r /proc/self/stat ] || { kill -0 "$1"; return; }
	read -r stat <"/proc/$1/stat" || return
	# shellcheck disable=SC2086 # split into the fields after the program's name
	set -- ${stat##*) }
	started=${20}
	[ "$1" != Z ]
} 2>/dev/null
# is_alive PID.START
is_alive() { stamp "${1%.*}" && [ "$started" = "${1#*.}" ]; }
is_watching() { read -r watcher <"$dir/pid" && is_alive "$watcher"; } 2>/dev/null
has_systemd() { ls /run/systemd/system >/dev/null 2>&1; }
# An old sync takes no names.
persist() { sync "$@" 2>/dev/null || sync; }

# Each command leaves a file busy.PID.START. This sets $busy if one of them runs, and $stirred if one has run since the files were last removed.
look_for_commands() {
	busy='' stirred='' ended=''
	for file in "$dir"/busy.*; do
		[ -e "$file" ] || continue
		stirred=yes
		if is_alive "${file##*/busy.}"; then busy=yes; else ended="$ended ${file##*/}"; fi
	done
}
restart_timer() { true >"$dir/busy.0.none"; } 2>/dev/null

# An upload is no command, and may stall for good, so it counts while its file grows.
has_upload_grown() {
	read -r folder <"$dir/upload" || return
	earlier=${staged-}
	staged=$(ls -ln "$folder"/.plan-file-* "${TMPDIR-}"/.plan-file-* /var/tmp/.plan-file-* /tmp/.plan-file-* /run/.plan-file-* /dev/shm/.plan-file-* "$HOME"/.plan-file-*)
	[ "$staged" != "$earlier" ]
} 2>/dev/null

# The watchdog has to come back by itself after a boot, which may be what shuts the door.
add_boot_hook() {
	case $dir in /var/lib/*) [ -O / ] || return ;; *) return 1 ;; esac
	if has_systemd; then
		# KillMode spares the daemons that a revert starts without systemd.
		printf '%s\n' '[Unit]' 'Description=Undo a run of plan unless a login confirms it' "ConditionPathExists=$dir/watchdog" \
			'[Service]' "ExecStart=/bin/sh $dir/watchdog boot" KillMode=process >"$unit" &&
			chmod 644 "$unit" && ln -sf "$unit" "$wanted" && persist "$unit" "${unit%/*}" "${wanted%/*}"
	elif [ -e /etc/runlevels/default/local ]; then
		printf '#!/bin/sh\nsetsid /bin/sh %s boot </dev/null >/dev/null 2>&1 &\n' "$dir/watchdog" >"$local_script" &&
			chmod 700 "$local_script" && persist "$local_script" "${local_script%/*}"
	else
		return 1
	fi
} 2>/dev/null
remove_boot_hook() { [ ! -O / ] || rm -f "$wanted" "$unit" "$local_script"; } 2>/dev/null

is_booting() {
	if has_systemd; then
		case $(systemctl is-system-running) in initializing | starting) ;; *) return 1 ;; esac
	else
		[ -e /run/openrc/rc.starting ]
	fi
} 2>/dev/null

# Starts the watchdog, if it has work to do and does not run.
ensure_watching() {
	[ -e "$dir/armed" ] || [ -e "$dir/reverting" ] || return 0
	is_watching && return
	launcher='nohup'
	! command -v setsid >/dev/null || launcher=setsid
	$launcher /bin/sh "$dir/watchdog" detach </dev/null >/dev/null 2>&1 &
	tries=0
	until is_watching || [ -e "$dir/reverted" ]; do
		[ $((tries += 1)) -lt 300 ] || { echo 'the watchdog did not start' >&2; return 1; }
		sleep 0.05 2>/dev/null || { sleep 1; tries=$((tries + 19)); }
	done
}

# A scope of its own keeps systemd from killing the watchdog with the login, or with sshd.
detach() {
	if ! has_systemd; then
		:
	elif [ -O / ]; then
		systemd-run -q --scope /bin/sh "$dir/watchdog" watch && exit
	elif [ -e "/var/lib/systemd/linger/${LOGNAME-}" ]; then
		systemd-run -q --user --scope /bin/sh "$dir/watchdog" watch && exit
	fi
}

# It counts seconds of sleep, which no setting of the clock moves. Of two watchdogs, the earlier ends.
watch() {
	trap : HUP
	cd / && stamp $$ || exit
	me=$$.$started idle=0 booting=${1:-0} unsealed=''
	echo "$me" 1<>"$dir/pid"
	while sleep 1; [ -e "$dir/armed" ] || [ -e "$dir/reverting" ]; do
		read -r watcher <"$dir/pid" && [ "$watcher" != "$me" ] && exit 0
		if [ "$booting" -gt 0 ] && is_booting; then
			booting=$((booting - 1))
			continue
		fi
		look_for_commands
		# shellcheck disable=SC2086 # plain names
		[ -z "$ended" ] || (cd "$dir" && rm -f $ended)
		# A run that is cut off cannot note that what its commands did to a kept file is its own doing.
		case $ended in *busy.[1-9]*) unsealed=yes ;; esac
		if [ -n "$unsealed" ] && { [ -z "$stirred" ] || [ "$ended$busy" = ' busy.0.none' ]; }; then unsealed=''; /bin/sh "$dir/reseal"; fi
		booting=0 idle=$((idle + 1)) reprieve=0
		if [ -n "$stirred" ] || has_upload_grown; then idle=0; fi
		[ ! -s "$dir/reboot" ] || read -r reprieve <"$dir/reboot"
		if [ -e "$dir/armed" ]; then
			# A command notes itself and then looks at the state. So after the claim, any that got through is seen.
			{ [ $idle -ge $((limit + reprieve)) ] && mv "$dir/armed" "$dir/reverting"; } || continue
			persist "$dir"
			look_for_commands
		fi
		[ -n "$busy" ] || revert
	done
	[ -e "$dir/confirmed" ] || remove_boot_hook
	exit 0
}

revert() {
	# The report is written last, as putting back may be what frees the disk.
	report=$(cd "$dir" && /bin/sh ./put-back 2>&1)
	printf '%s\n' "$report" >>"$dir/report"
	logger -t plan "no login confirmed a run within ${limit}s, so its changes were put back; see $dir/report"
	sync
	mv "$dir/reverting" "$dir/reverted" && persist "$dir"
}

# The states are tried in the order that they follow each other, so none is missed in passing.
answer() {
	for state in armed confirmed reverting reverted; do
		[ -e "$dir/$state" ] || continue
		printf '%s\n%s\n' "${1:-$state}" "$dir"
		[ $state != reverted ] || cat "$dir/report" 2>/dev/null
		exit 0
	done
	echo none
}

case $1 in
enter)
	# It comes before each command, whose shell is the parent.
	stamp $PPID && { true >"$dir/busy.$PPID.$started"; } 2>/dev/null
	ensure_watching 2>/dev/null
	[ -e "$dir/armed" ] || [ -e "$dir/confirmed" ] || { echo "$refusal" >&2; exit 125; }
	;;
arm)
	[ ! -e "$dir/confirmed" ] || mv "$dir/confirmed" "$dir/armed" || exit
	[ ! -e "$dir/armed" ] || add_boot_hook || set -- arm unhooked
	find "$dir" "${dir%/*}/log" -exec sync "${dir%/*}" "${dir%/*/*}" {} + 2>/dev/null || sync
	restart_timer
	ensure_watching || exit
	if [ -e "$dir/armed" ]; then answer "${2-}"; else answer; fi
	;;
ask)
	ensure_watching
	answer
	;;
renew)
	restart_timer
	ensure_watching
	answer
	;;
reprieve)
	restart_timer
	echo "$2" >"$dir/reboot" || exit
	answer
	;;
upload) printf '%s\n' "$2" >"$dir/upload"; answer ;;
confirm)
	look_for_commands
	if [ -z "$busy" ] && [ -e "$dir/armed" ]; then mv "$dir/armed" "$dir/confirmed" 2>/dev/null; fi
	if [ -e "$dir/confirmed" ]; then persist "$dir"; remove_boot_hook; else ensure_watching; fi
	answer
	;;
remove)
	if [ -e "$dir/confirmed" ] || [ -e "$dir/reverted" ]; then
		remove_boot_hook
		rm -rf "$dir"
		[ -s "${dir%/*}/log" ] || { rm -f "${dir%/*}/log"; rmdir "${dir%/*}" "${dir%/*/*}"; } 2>/dev/null
	fi
	answer
	;;
detach) detach; watch ;;
watch) watch ;;
boot) rm -f "$dir/reboot"; watch 300 ;;
esac
