# Checks what it can before $program is left to stop the host, since nobody will see that fail.
: "${program?}"

[ "$(id -u)" = 0 ] || { echo "Only root can stop a host: set 'sudo: true' for it" >&2; exit 1; }
command -v "$program" >/dev/null || { echo "$program: not found" >&2; exit 127; }
