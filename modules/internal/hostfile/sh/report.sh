# report prints what parseWritten reads.
: "${f?}"

# shellcheck disable=SC3067 # dash, bash and BusyBox have -O and -G
report() { [ -O "$f" ] || echo user; [ -G "$f" ] || echo group; umask; }
