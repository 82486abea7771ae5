# Starts the session's Python, unless it is there. It needs pipes.sh, and the functions interpret and require.
: "${name?}"
if ! connect; then
	exec 4<&- 5>&-
	require
	[ -z "$dir" ] || rm -rf "$dir"
	for place; do
		dir=$place/$name
		mkdir -m 700 "$dir" 2>/dev/null && break
		dir=
	done
	[ -n "$dir" ] || { echo "none of these folders can be written: $*" >&2; exit 91; }
	interpret serve "$dir" "$PPID" || { rm -rf "$dir"; exit 91; }
fi
