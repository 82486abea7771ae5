# Prints the name of systemd's note of a scheduled shutdown, if plan_scheduled is set and there
# is one. Otherwise it prints systemd's state, or "none" without systemd.
ls /run/systemd/system >/dev/null 2>&1 || { echo none; exit; }
[ -n "${plan_scheduled-}" ] && ls /run/systemd/shutdown/scheduled 2>/dev/null && exit
systemctl is-system-running
