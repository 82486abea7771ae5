# A job is a private folder. Its wrapper claims the file "record" (line 1: who runs it, in
# which boot), and appends the status when it ends. Until the claim, all here can be repeated.
# The wrapper also leaves two empty start marks outside the folder, which outlast its deletion.
# shellcheck disable=SC2154 # the other files set these

plan_find_job() { plan_dir=$1/$plan_name; [ -d "$plan_dir" ] && plan_ours "$plan_dir"; }
plan_find_foreign() { [ -e "$1/$plan_mark" ] || [ -e "$1/$plan_name" ]; }

# The request defines plan_write, which writes the wrapper and its input. Two files keep space
# for the record, and the wrapper empties each when it needs that. The output files are made
# here, so that a place with no inodes for them is passed over.
plan_fill() {
	plan_write && printf '%8192s' '' >"$plan_dir/room-for-claim" && printf '%8192s' '' >"$plan_dir/room-for-status" &&
		true >>"$plan_dir/out" && true >>"$plan_dir/err"
} 2>/dev/null
plan_make_job() {
	plan_dir=$1/$plan_name
	[ -w "$1" ] && mkdir -m 700 "$plan_dir" 2>/dev/null || return
	plan_fill || { rm -rf "$plan_dir"; return 1; }
}

# Sets plan_state as plan_look does, or to one of these:
#   removed  it started, and its record is gone
#   missing  there is no trace of it
# The marks are read first, as they are written last.
plan_locate() {
	plan_state=missing plan_marked=
	plan_each_place plan_has "$plan_mark" && plan_marked=yes
	plan_each_place plan_find_job && plan_look
	case $plan_marked$plan_state in yesmissing | yesunclaimed) plan_state=removed ;; esac
}

# plan_job NAME MARK REPLY CAP PUSH SENT [PLACES] answers as REPLY once the job has ended.
# Only with PLACES may it start the job. SENT says that another login may have started it.
plan_job() {
	plan_name=$1 plan_mark=$2 plan_reply=$3 plan_cap=$4 plan_push=$5 plan_places=$7 plan_script=run.$plan_token.$3
	plan_locate
	[ "$plan_state" = missing ] && [ -n "$6" ] && plan_each_place plan_find_foreign && plan_state=foreign
	# The first job that cannot be protected is turned back, so that the warning comes before it.
	if [ -n "$7" ] && [ -z "${plan_scope+known}" ] && ! plan_choose_scope; then
		plan_say note unprotected
		return
	fi
	case ${7:+start}-$plan_state in
	start-missing) "$7" plan_make_job && plan_state=staged || plan_state=full ;;
	start-unclaimed) plan_fill && plan_state=staged || plan_state=full ;;
	esac
	[ "$plan_state" != staged ] || plan_measure_disk "${plan_dir%/*}"
	plan_say note state "$plan_state"
	case $plan_state in
	staged | claiming | running)
		plan_watch &
		plan_say note watcher $!
		[ -z "$plan_push" ] || plan_watcher=$! plan_flag=$plan_dir/turn.$plan_token.$plan_reply
		;;
	*) set -- "$plan_id"; plan_id=$plan_reply; plan_report; plan_id=$1 ;;
	esac
}

# Sets plan_state: unclaimed, claiming, running, ended, died or crashed.
plan_look() {
	plan_read_record
	[ "$plan_state" = running ] || return 0
	if [ "$plan_of" != "$plan_boot" ]; then
		plan_state=crashed
	elif ! plan_alive "$plan_pid" "$plan_since"; then
		plan_read_record
		[ "$plan_state" = ended ] || plan_state=died
	fi
}
plan_read_record() {
	plan_state=unclaimed
	{
		plan_state=claiming
		read -r plan_pid plan_since plan_of && [ -n "$plan_of" ] && plan_state=running &&
			read -r plan_status plan_how && [ -n "$plan_how" ] && plan_state=ended
	} <"$plan_dir/record"
} 2>/dev/null

# plan_measure_disk PLACE sets plan_tight if it has less than 256 MiB free. A shell asks once.
plan_measure_disk() {
	[ "$1" != "${plan_measured-}" ] || return 0
	plan_measured=$1 plan_tight=
	plan_text=$(exec stat -f -c '%a*%S' "$1")
	# shellcheck disable=SC2004 # the text is a product
	case $plan_text in [0-9]*\**[0-9]) [ $(($plan_text)) -ge 268435456 ] || plan_tight=yes ;; esac
} 2>/dev/null

# Sets plan_place to where the second start mark goes. The next login may have another
# $TMPDIR, so a job that is kept there is marked elsewhere.
plan_choose_mark_place() {
	if [ "$plan_places" = plan_each_lasting ] && [ "${plan_dir%/*}" = "$plan_tmp" ]; then
		for plan_place in "${HOME-}" /var/tmp /tmp /dev/shm; do
			[ -w "$plan_place" ] && return
		done
	fi
	plan_each_volatile plan_writable
}

# Runs the wrapper under a launcher, and fails if it did not get as far as its claim.
plan_try() {
	plan_env_boot=$plan_boot plan_env_hold=${plan_hold-} plan_env_lease=${plan_leased-} plan_env_mark=$plan_place/$plan_mark \
		plan_env_tight=$plan_tight plan_env_lc=$PLAN_LC_ALL plan_env_language=$PLAN_LANGUAGE plan_env_shell=$$ \
		"$@" /bin/sh "$plan_dir/$plan_script"
	[ $? = 99 ] || [ -e "$plan_dir/record" ] || [ ! -e "$plan_dir/$plan_script" ]
}

# The best launcher that the host has. "&" made SIGINT and SIGQUIT ignored, which no sh undoes.
# shellcheck disable=SC2086 # plan_scope is several words, or none
plan_launch() {
	plan_choose_mark_place
	plan_try env --default-signal=INT,QUIT setsid $plan_scope ||
		{ [ -n "$plan_scope" ] && plan_try setsid $plan_scope; } ||
		plan_try setsid ||
		{ set -m; plan_try nohup; }
} >/dev/null 2>&1 3<&-

# In the background. As the wrapper's parent it needs no polling.
plan_watch() {
	plan_id=$plan_reply plan_polls=0 plan_none=removed
	[ "$plan_state" != staged ] || plan_launch || plan_none=unstarted
	while plan_look; do
		plan_polls=$((plan_polls + 1))
		case $plan_state in
		running) ;;
		claiming) [ $plan_polls -lt 20 ] || { plan_state=died; break; } ;;
		unclaimed) plan_state=$plan_none; break ;;
		*) break ;;
		esac
		kill -0 $$ || exit
		if [ $plan_polls -lt 20 ]; then sleep 0.1; else sleep 0.5; fi || sleep 1
	done 2>/dev/null
	plan_flag=$plan_dir/turn.$plan_token.$plan_reply
	if [ "$plan_state" = "$plan_none" ]; then
		plan_say note state "$plan_state"
		plan_end
	elif [ -n "$plan_push" ] && { true >"$plan_flag.watcher"; } 2>/dev/null && [ ! -e "$plan_flag.shell" ]; then
		plan_report
	else
		plan_say note state ready
		plan_end
	fi
}

# One watcher at a time may push its job's result unasked, on the channel that the shell uses.
# Each raises its flag and then looks at the
# other's, so only one writes; a watcher that loses says "ready", and is asked again.
plan_lock_output() {
	plan_own_flag=
	[ -d "${plan_flag%/*}" ] || return 0
	plan_own_flag=$plan_flag.shell
	{ true >"$plan_own_flag" && [ ! -e "$plan_flag.watcher" ]; } 2>/dev/null || wait "$plan_watcher"
}
plan_unlock_output() { [ ! -e "$plan_own_flag" ] || rm -f "$plan_own_flag"; }

# Both output files are made before the command starts, so a missing one is not an empty one.
plan_print() { if [ -s "$1" ]; then head -c "$plan_cap" "$1"; else [ -e "$1" ]; fi || plan_gone=yes; }

# The request defines plan_then.
plan_report() {
	plan_say note state "$plan_state"
	if [ "$plan_state" = ended ]; then
		plan_say note ended "$plan_pid" "$plan_how"
		[ ! -e "$plan_dir/full" ] || plan_say note disk full
		[ -e "$plan_dir/full" ] || [ -z "${plan_tight-}" ] || plan_say note disk tight
		plan_gone=
		plan_say out
		plan_print "$plan_dir/out"
		plan_say joberr
		plan_print "$plan_dir/err"
		plan_say status "$plan_status"
		[ -z "$plan_gone" ] || plan_say note output gone
		plan_then
	fi
	plan_end
}

# plan_poll NAME WATCHER looks after a job that is taking its time.
plan_poll() {
	plan_name=$1
	plan_stamp "$2" || plan_say note unwatched
	plan_each_place plan_find_job && plan_look && [ "$plan_state" = running ] && plan_check_room "$plan_dir"
}

# plan_peek NAME FILE OFFSET COUNT prints new output of a running job.
plan_peek() {
	plan_name=$1
	plan_each_place plan_find_job && [ -s "$plan_dir/$2" ] && tail -c "+$3" "$plan_dir/$2" | head -c "$4"
}
