# If $plan_user is set, logs in as that user with the shell $plan_shell, runs $plan_command, and exits.
# That command first prints $plan_started. check_account.sh runs first.
: "${plan_user?}" "${plan_group?}" "${plan_shell?}" "${plan_command?}" "${plan_started?}"

if [ -n "$plan_user" ]; then
	if command -v runuser >/dev/null; then set -- runuser; else set -- su; fi
	if [ -n "$plan_group" ]; then
		set -- "$@" -g "$plan_group"
		for plan_group in $(id -Gn -- "$plan_user"); do set -- "$@" -G "$plan_group"; done
	fi
	# The command writes to descriptors 5 and 6. What su and the user's profile
	# print is captured, and shown only if the command never started.
	exec 5>&1 6>&2
	# -c follows the user's name so that it goes to the shell. su's own -c
	# would start a new session, which the kill after a timeout would miss.
	plan_noise=$("$@" -l -s "$(command -v -- "$plan_shell")" -- "$plan_user" -c "$plan_command" </dev/null 2>&1)
	plan_status=$?
	case $plan_noise in *"$plan_started"*) exit "$plan_status";; esac
	plan_refuse "Could not log in as '$plan_user': $plan_noise"
fi
