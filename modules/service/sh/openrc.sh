# Prints lines "NAME Key=value" about OpenRC's services. "$@" holds each service's name and unit.
while [ $# -gt 0 ]; do
	if [ -x "/etc/init.d/$1" ]; then
		printf '%s HasFile=yes\n' "$1"
		said=$(rc-service "$1" status 2>&1)
		status=$?
		printf '%s Status=%s\n' "$1" $status
		if [ -h "/run/openrc/started/$1" ]; then printf '%s MarkedStarted=yes\n' "$1"; fi
		# OpenRC fails with status 1 on a system that it did not boot, such as a bare container.
		if [ $status = 126 ] || [ $status = 127 ] || { [ $status = 1 ] && [ ! -e /run/openrc/softlevel ]; }; then
			printf '%s Doubt=exit status %s: %s\n' "$1" $status "$(printf %s "$said" | tr '\n' ' ')"
		fi
		for link in /etc/runlevels/*/"$1"; do
			if [ -h "$link" ]; then printf '%s AtBoot=yes\n' "$1"; fi
		done
	fi
	shift 2
done
