# What both the shell and a job's wrapper use.
# shellcheck disable=SC2034 # the other files read what these set

# plan_stamp PID fails if the process has ended, and else sets plan_start to its start time.
plan_stamp() {
	plan_start=-
	[ -r /proc/self/stat ] || { kill -0 "$1"; return; }
	read -r plan_stat <"/proc/$1/stat" || return
	# shellcheck disable=SC2086 # split into the fields after the program's name
	set -- ${plan_stat##*) }
	plan_start=${20}
	[ "$1" != Z ]
} 2>/dev/null

# Sets plan_now to the uptime in hundredths of a second, which no setting of the clock moves.
plan_uptime() {
	read -r plan_now _ </proc/uptime || plan_now=$(date +%s).00
	plan_now=${plan_now%.*}${plan_now#*.}
} 2>/dev/null

# plan_renew [TEXT] overwrites the start of the lease with the time and TEXT, which needs no space.
plan_renew() {
	[ -f "${plan_hold-}" ] && [ -O "$plan_hold" ] && plan_uptime && printf '%14s%s' "$plan_now" "${1:+ $1}" 1<>"$plan_hold"
} 2>/dev/null

# plan_check_room FOLDER leaves the flag "full" in a job's folder if its disk takes no more.
plan_check_room() {
	printf '%4096s' '' >>"$1/room-for-claim" || true >"$1/full"
	true >"$1/room-for-claim"
} 2>/dev/null
