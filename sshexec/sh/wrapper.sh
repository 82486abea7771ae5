# The detached process of a job. The controller adds plan_command, plan_limit and plan_stamp.
# It outlives signals that the command sends to its own group, so that a status is written.
trap : HUP INT TERM
plan_dir=${0%/*} plan_lease=$plan_env_lease plan_mark=$plan_env_mark
PLAN_LC_ALL=$plan_env_lc PLAN_LANGUAGE=$plan_env_language
plan_stamp $$
plan_me="$$ $plan_start $plan_env_boot"
unset plan_env_boot plan_env_lease plan_env_mark plan_env_lc plan_env_language
true >"$plan_dir/room"

# The claim: noclobber lets one wrapper through.
set -C
{ echo "$plan_me" || { rm -f "$plan_dir/record"; exit 1; }; } >"$plan_dir/record" || exit 1
# The start marks: one in another file tree, and one beside the folder, without which nothing runs.
[ -e "$plan_mark" ] || true >"$plan_mark"
plan_mark=${plan_dir%/*}/${plan_mark##*/}
[ -e "$plan_mark" ] || true >"$plan_mark" || { rm -f "$plan_dir/record"; exit 1; }
set +C
[ -f "$plan_lease" ] && [ -O "$plan_lease" ] && echo "$plan_me" >>"$plan_lease"
plan_input=/dev/null
[ ! -e "$0.in" ] || plan_input=$0.in

# Output is appended, so that it overwrites nothing that came through /dev/stdout.
plan_work() {
	(eval "$plan_command") <"$plan_input" >>"$plan_dir/out" 2>>"$plan_dir/err"
	plan_status=$? plan_how=whole
	echo >"$plan_dir/room" || plan_how=full
	echo "$plan_status $plan_how" >>"$plan_dir/record"
}

if [ -z "$plan_limit" ]; then
	plan_work
else
	{
		/bin/sh -c 'trap "" HUP INT TERM; echo $$; exec sleep "$0"' "$plan_limit" &&
			echo "137 timeout" >>"$plan_dir/record" &&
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
