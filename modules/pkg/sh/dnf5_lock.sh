# Fails while another process holds dnf 5's lock, for which dnf 5.4 and later would wait without end.
lock=/var/lib/dnf/system-repo.lock
if [ -e $lock ]; then
	while read -r _ _ _ _ pid _; do
		for file in "/proc/$pid/fd/"*; do
			# shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef
			[ "$file" -ef $lock ] || continue
			echo "$lock is held by process $pid ($(cat "/proc/$pid/comm"))" >&2
			exit 1
		done
	done </proc/locks
fi
