# If $plan_user is set, logs in as that user with the shell $plan_shell, runs $plan_command, and exits.
# That command first prints $plan_started. check_account.sh and spell.sh run first.
: "${plan_user?}" "${plan_group?}" "${plan_uid?}" "${plan_gid?}" "${plan_shell?}" "${plan_command?}" "${plan_started?}" "${plan_word?}"

if [ -n "$plan_user" ]; then
	plan_shell=$(command -v -- "$plan_shell")
	if command -v runuser >/dev/null; then
		set -- runuser
		if [ -n "$plan_group" ]; then
			plan_spell "$plan_group" "$plan_gid"; set -- "$@" -g "$plan_word"
			# By number, since a name may hold a space.
			for plan_gid in $(id -G -- "$plan_user"); do
				if plan_group=$(getent group "$plan_gid"); then plan_spell "${plan_group%%:*}" "$plan_gid"; set -- "$@" -G "$plan_word"; fi
			done
		fi
		plan_spell "$plan_user" "$plan_uid"; set -- "$@" -l -s "$plan_shell" -- "$plan_word"
	elif [ -z "$plan_group" ] || [ "$plan_gid" = "$(id -g -- "$plan_user")" ]; then
		set -- su -l -s "$plan_shell" -- "$plan_user"
	else
		# BusyBox's su cannot choose a group. Its nsenter can, and enters no namespace unless it is given one.
		command -v nsenter >/dev/null || plan_refuse "Running a command in another group needs runuser or nsenter on the host"
		# shellcheck disable=SC2016 # the user's shell expands it
		plan_home=$(su -s /bin/sh -- "$plan_user" -c 'printf %s "$HOME"' </dev/null)
		set -- env -i "HOME=$plan_home" "USER=$plan_user" "LOGNAME=$plan_user" "SHELL=$plan_shell" "PATH=$PATH" \
			nsenter -S "$plan_uid" -G "$plan_gid" -- "$plan_shell" -l
	fi
	# The command writes to descriptors 5 and 6. What su and the user's profile
	# print is captured, and shown only if the command never started.
	exec 5>&1 6>&2
	# -c follows the user's name so that it goes to the shell. su's own -c
	# would start a new session, which the kill after a timeout would miss.
	plan_noise=$("$@" -c "$plan_command" </dev/null 2>&1)
	plan_status=$?
	case $plan_noise in *"$plan_started"*) exit "$plan_status";; esac
	plan_refuse "Could not log in as '$plan_user': $plan_noise"
fi
