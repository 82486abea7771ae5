# Part of a job's wrapper. SELinux lets a confined program use the pipes that it inherits, but not
# our files: its output would be lost in silence. So there, tee carries each stream to its file.
# shellcheck disable=SC2154 # wrapper.sh sets these

# plan_relay FILE leaves tee reading this input, for as long as a daemon keeps that open.
# Unlike cat it reads on when the disk is full, so the command gets no SIGPIPE.
plan_relay() {
	exec 3<&0
	tee -a "$plan_dir/$plan_prefix$1" <&3 >/dev/null 2>&1 3<&- 4>&- &
	echo "$!" >&4
}

plan_feed() {
	trap : HUP INT TERM
	if [ "$plan_input" = /dev/null ]; then
		(eval "$plan_command") </dev/null 4>&-
	else
		{ cat "$plan_input" 2>/dev/null 4>&- & } | (eval "$plan_command") 4>&-
	fi
	echo "status=$?" >&4
}

# plan_drain PID waits until a relay has ended or sleeps: it sleeps only on an empty pipe.
# The limit is for a daemon that never stops writing.
plan_drain() {
	plan_polls=0
	while read -r plan_stat <"/proc/$1/stat" && [ $plan_polls -lt 3000 ]; do
		case ${plan_stat##*) } in [SZ]*) break ;; esac
		plan_polls=$((plan_polls + 1))
		sleep 0.01
	done
} 2>/dev/null

# Runs the command, and returns its status once all that it wrote is in the files. The relays ignore
# signals from their birth, as the command may signal its group at once. plan_feed undoes that for the command.
plan_work_on_pipes() {
	plan_status=137
	for plan_word in $(
		trap '' HUP INT TERM
		exec 4>&1 >/dev/null
		{ { exec 2>&1 >&3 3>&-; plan_feed; } | plan_relay err; } 3>&1 | plan_relay out
	); do
		case $plan_word in
		status=*) plan_status=${plan_word#*=} ;;
		*) plan_drain "$plan_word" ;;
		esac
	done
	return "$plan_status"
}
