# Sets $init to what runs the host's services: systemd, openrc, scripts, or the name of another system.
# A container without an init system counts as having scripts.
# shellcheck disable=SC2034 # the script that follows uses $init
if ls -d /run/systemd/system >/dev/null 2>&1; then init=systemd
elif command -v rc-service >/dev/null; then init=openrc
else
	init=$(cat /proc/1/comm 2>/dev/null)
	case $init in runit|s6-svscan|dinit|shepherd|procd) ;; *) init=scripts;; esac
fi
