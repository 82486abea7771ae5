# plan_stamp PID fails if the process has ended, and else sets plan_start to its start time.
plan_stamp() {
	plan_start=-
	[ -r /proc/self/stat ] || { kill -0 "$1"; return; }
	read -r plan_stat <"/proc/$1/stat" || return
	set -- ${plan_stat##*) }
	plan_start=${20}
	[ "$1" != Z ]
} 2>/dev/null
