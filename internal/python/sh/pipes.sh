# A session's Python listens on two named pipes in a private folder. This finds that folder, and defines connect.
: "${name?}"
set -- /run "${HOME-}/.sshplan" "${TMPDIR:-/tmp}" /tmp /dev/shm
for place; do
	dir=$place/$name
	[ -O "$dir" ] && [ ! -h "$dir" ] && break
	dir=
done
trap '' PIPE
# connect fails unless Python is there. Opening a pipe would wait for its other end, so 3 stands in for that a moment.
# The newline ends any request that a killed script has left half written.
connect() {
	[ -n "$dir" ] && [ -p "$dir/requests" ] || return
	# shellcheck disable=SC2094,SC2261 # these are pipes
	exec 3<>"$dir/replies" 4<"$dir/replies" 3<>"$dir/requests" 5>"$dir/requests" 3>&-
	echo >&5 2>/dev/null
}
