# plan_pulse SECONDS shows the controller that the link lives, where it has no keepalives of its
# own: through an ssh command. It also tells when the shell has ended.
# shellcheck disable=SC2034 # plan_say reads plan_id
plan_pulse() {
	{
		plan_id=0
		while plan_say pulse && { sleep "$1" || sleep "$1"; } >/dev/null; do
			kill -0 $$ || { plan_say exit; break; }
		done
	} </dev/null 2>/dev/null &
	# shellcheck disable=SC2064 # the PID is that of now
	trap "kill $! 2>/dev/null; plan_id=0; plan_say exit" EXIT
}
