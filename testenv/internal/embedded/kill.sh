# Kills the processes whose PLAN_TESTENV_HOST begins with $1. The mark is random and
# inherited, so it finds exactly the descendants of those hosts, also the detached ones.
marked() {
	if [ -r /proc/self/environ ]; then
		LC_ALL=C grep -lsF "PLAN_TESTENV_HOST=$1" /proc/[0-9]*/environ | cut -d/ -f3
	else
		ps -axEww -o pid= -o command= | awk -v mark="$1" 'index($0, "PLAN_TESTENV_HOST=" mark) { print $1 }'
	fi
}
# Look twice: a process shows no environment while it starts a program.
quiet=0 looks=0
while [ $quiet -lt 2 ] && [ $((looks += 1)) -lt 100 ]; do
	pids=$(marked "${1:?}")
	quiet=$((quiet + 1))
	if [ -n "$pids" ]; then
		quiet=0
		kill -KILL $pids 2>/dev/null
	fi
done
