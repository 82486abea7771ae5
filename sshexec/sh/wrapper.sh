# The detached process of a job. The controller puts plan_command, plan_limit, plan_grouped and shared.sh first,
# pipes.sh where the host needs it, and parts.sh for a group.
# It outlives signals that the command sends to its own group, so that a status is written.
# shellcheck disable=SC2154 # set by the controller, and by plan_try in job.sh
trap : HUP INT TERM
plan_dir=${0%/*} plan_hold=$plan_env_hold plan_leased=$plan_env_lease plan_mark=$plan_env_mark plan_tight=$plan_env_tight
# shellcheck disable=SC2034 # the command reads these
PLAN_LC_ALL=$plan_env_lc PLAN_LANGUAGE=$plan_env_language
plan_stamp $$
plan_me="$$ $plan_start $plan_env_boot"
unset plan_env_boot plan_env_hold plan_env_lease plan_env_mark plan_env_tight plan_env_lc plan_env_language plan_env_shell
true >"$plan_dir/room-for-claim"

# The claim: noclobber lets one wrapper through.
set -C
# shellcheck disable=SC2094 # a record that could not be written is taken back
{ echo "$plan_me" || { rm -f "$plan_dir/record"; exit 1; }; } >"$plan_dir/record" || exit 1
# The start marks: one in another file tree, and one beside the folder, without which nothing runs.
[ -e "$plan_mark" ] || true >"$plan_mark"
plan_mark=${plan_dir%/*}/${plan_mark##*/}
[ -e "$plan_mark" ] || true >"$plan_mark" || { rm -f "$plan_dir/record"; exit 1; }
set +C
for plan_file in "$plan_hold" "$plan_leased"; do
	[ -f "$plan_file" ] && [ -O "$plan_file" ] && echo "$plan_me" >>"$plan_file"
done
plan_input=/dev/null plan_prefix=
[ ! -e "$0.in" ] || plan_input=$0.in

# A disk with little room may fill under the command, and be freed again before its end.
plan_sampler=
if [ -n "$plan_tight" ]; then
	while { sleep 0.1 || sleep 1; } && kill -0 $$ && [ ! -e "$plan_dir/full" ]; do plan_check_room "$plan_dir"; done &
	plan_sampler=$!
fi

# plan_finish STATUS HOW
plan_finish() {
	[ -z "$plan_sampler" ] || [ -e "$plan_dir/full" ] || kill -KILL "$plan_sampler"
	plan_check_room "$plan_dir"
	# The command and its input may hold secrets, and nobody may come back for them.
	# The input is not emptied, as a child in the background may still be reading it.
	true >"$0"
	for plan_file in "$0".in*; do [ ! -e "$plan_file" ] || rm -f "$0".in*; done
	true >"$plan_dir/room-for-status"
	plan_renew
	echo "$1 $2" >>"$plan_dir/record"
}

# Output is appended, so that it overwrites nothing that came through /dev/stdout.
plan_perform() {
	if command -v plan_work_on_pipes >/dev/null; then
		plan_work_on_pipes
	else
		(eval "$plan_command") <"$plan_input" >>"$plan_dir/${plan_prefix}out" 2>>"$plan_dir/${plan_prefix}err"
	fi
}
plan_work() {
	if [ -n "$plan_grouped" ]; then plan_perform_parts; else plan_perform; fi
	plan_finish $? whole
}

# One group, so that the shell has read all of this file before plan_finish empties it.
{
	if [ -z "$plan_limit" ]; then
		plan_work
	else
		{
			/bin/sh -c 'trap "" HUP INT TERM; echo $$; exec sleep "$0"' "$plan_limit" &&
				plan_finish 137 timeout &&
				{ kill -KILL -$$ || kill -KILL $$; }
		} | {
			trap : HUP INT TERM
			read -r plan_timer
			plan_work
			kill -KILL "$plan_timer"
		}
	fi
	# Tells the launcher that the job ran, even if it removed its own folder.
	exit 99
}
