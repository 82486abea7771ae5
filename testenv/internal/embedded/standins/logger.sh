# logger keeps its arguments in the host's own log, and out of the machine's.
printf '%s\n' "$*" >>"$ROOT/var/log/syslog"
