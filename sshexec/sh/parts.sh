# Part of the wrapper of a group. The controller defines plan_parts, which calls plan_part for each part.
# The file "log" gets a line before a part starts: its number, its kind, and the status of the one before.
# shellcheck disable=SC2034,SC2154 # shared with wrapper.sh
plan_shell=$plan_env_shell plan_next=0 plan_last=0 plan_must_sync='' plan_before=

# plan_part NUMBER KIND NEXT ELSE PREMISE COMMAND runs a part if its turn has come. KIND is once, guard, again or look.
plan_part() {
	[ "$plan_next" = "$1" ] || return 0
	plan_next='' plan_prefix=$1. plan_command=$6 plan_input=/dev/null
	# Once the controller has gone, what is left waits for its return.
	[ "$1" = 0 ] || kill -0 "$plan_shell" || return 0
	[ -e "$plan_dir/record" ] && [ ! -e "$plan_dir/full" ] && eval "$5" || return 0
	[ "$2" = look ] || { true >"$plan_dir/$1.out" && true >"$plan_dir/$1.err"; } || return 0
	echo "$1 $2 $plan_last" >>"$plan_dir/log" || return 0
	[ "$2" = look ] || plan_sync_log "$2" || return 0
	plan_before=$2
	[ ! -e "$0.in$1" ] || plan_input=$0.in$1
	[ "$2" = look ] || plan_perform
	plan_last=$?
	case $2 in once | guard) plan_check_room "$plan_dir" ;; esac
	if [ "$plan_last" = 0 ]; then plan_next=$3; elif [ "$plan_last" -lt 125 ]; then plan_next=$4; fi
}

# A crash loses what is not on the disk. So the log is synced before a part that may run only once, and before the one after it.
# A guard right behind such a part goes without. If the sync fails, the line is taken back. If that fails too, no status may vouch for the log.
plan_sync_log() {
	case $1/$plan_before/$plan_must_sync in
	guard/once/* | guard/guard/* | again/*/) ;;
	*) dd if=/dev/null of="$plan_dir/log" conv=notrunc,fsync || { echo withdrawn >>"$plan_dir/log" || exit 99; return 1; } ;;
	esac
	plan_must_sync=${1#again}
}

plan_perform_parts() {
	true >>"$plan_dir/log"
	plan_parts
	return "$plan_last"
}
