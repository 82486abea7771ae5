# Copies this machine's rsync, with its libraries, to /opt/rsync on a host, whose image has none.
# Usage: lend-rsync.sh SSH_CONFIG HOST
set -e
program=$(command -v rsync)
mkdir lent
# shellcheck disable=SC2046 # one word for each library
cp -L "$program" $(ldd "$program" | grep -o '/[^ ]*') lent
printf '#!/bin/sh\nexec /opt/rsync/ld-* --library-path /opt/rsync /opt/rsync/rsync "$@"\n' >lent/run
chmod +x lent/run
tar -C lent -c . | ssh -F "$1" "$2" 'mkdir /opt/rsync && tar -C /opt/rsync -x'
