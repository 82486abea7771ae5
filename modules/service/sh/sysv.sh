# Prints lines "NAME Key=value" about init scripts. "$@" holds each service's name and unit.
# By the LSB, status 4 means that the script cannot tell. 126 and 127 mean that it could not be run.
while [ $# -gt 0 ]; do
	if [ -x "/etc/init.d/$1" ]; then
		printf '%s HasFile=yes\n' "$1"
		said=$(service "$1" status 2>&1)
		status=$?
		case $status in
		0) printf '%s ActiveState=active\n' "$1";;
		4|126|127) printf '%s Doubt=exit status %s: %s\n' "$1" $status "$(printf %s "$said" | tr '\n' ' ')";;
		esac
		linked "$1"
	fi
	shift 2
done
