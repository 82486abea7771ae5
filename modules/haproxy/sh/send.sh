# Defines send, which gives one command to HAProxy at $socket, and prints the answer.
: "${socket?}"

# The places where Salt, Debian and Red Hat expect it.
if [ -z "$socket" ]; then
	for socket in /var/run/haproxy.sock /run/haproxy/admin.sock /var/lib/haproxy/stats; do [ ! -S "$socket" ] || break; done
	[ -S "$socket" ] || { echo 'HAProxy has no socket in a usual place. Start it, or give its socket' >&2; exit 127; }
fi
[ -S "$socket" ] || { printf '%s is not a socket\n' "$socket" >&2; exit 127; }

if command -v socat >/dev/null; then
	send() { printf '%s\n' "$1" | socat -t 30 - "UNIX-CONNECT:$socket"; }
elif command -v perl >/dev/null; then
	send() { perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(shift) or die "$!\n"; print $s shift, "\n"; print <$s>' -- "$socket" "$1"; }
elif command -v nc >/dev/null; then
	send() { printf '%s\n' "$1" | nc -U "$socket"; }
else
	echo 'Talking to HAProxy needs socat, perl or nc on the host' >&2; exit 127
fi
