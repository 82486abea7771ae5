# Runs $program, which stops the host, after a pause in which the answer can get back.
# It checks what it can beforehand, since nobody will see the program fail.
: "${program?}"

[ "$(id -u)" = 0 ] || { echo "Only root can stop a host: set 'sudo: true' for it" >&2; exit 1; }
command -v "$program" >/dev/null || { echo "$program: not found" >&2; exit 127; }
(trap '' HUP; sleep 3; exec "$program") </dev/null >/dev/null 2>&1 &
