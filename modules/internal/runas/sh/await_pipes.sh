# Reads a script's exit status, and exits with it once the input closes, which it does when the script's
# output has been copied. A background child can keep the input open for good, so the wait is bounded.
{
	read -r plan_status
	sleep 3 & plan_timer=$!
	# shellcheck disable=SC2034 # read only waits for the end
	{ read -r plan_line <&9; kill -KILL $plan_timer; } &
	wait $plan_timer && kill -KILL $!
	exit "${plan_status:-1}"
} 9<&0 2>/dev/null
