# Runs the function plan_refresh, prints its output, $plan_mark and its status, and exits if it failed.
: "${plan_mark?}"

plan_refresh 2>&1
status=$?
printf '%s%s\n' "$plan_mark" $status
[ $status = 0 ] || exit $status
