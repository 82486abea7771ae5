# Waits up to $seconds until $column of the server's statistics is $value, in any case, and prints what it is then. send.sh runs first.
: "${backend?}" "${server?}" "${column?}" "${value?}" "${seconds?}"

end=$(($(date +%s) + seconds))
while :; do
	statistics=$(send 'show stat') || exit
	now=$(printf '%s\n' "$statistics" | awk -F, -v backend="$backend" -v server="$server" -v name="$column" \
		'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i } at && $1 == backend && $2 == server { print tolower($at) }')
	[ -n "$now" ] || { echo "HAProxy has no server $backend/$server" >&2; exit 1; }
	if [ "$now" = "$value" ] || [ "$(date +%s)" -ge "$end" ]; then break; fi
	sleep 1
done
printf %s "$now"
