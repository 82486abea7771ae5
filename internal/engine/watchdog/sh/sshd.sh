# sshd keeps the settings that it has read, and a command or a boot may have made it read those that are now put back.
: "${report?}"

if [ -O / ] && printf '%s\n' "$report" | grep -q '^restored path /etc/ssh/'; then
	if ls /run/systemd/system >/dev/null 2>&1; then
		for unit in ssh sshd; do
			case $(systemctl is-active $unit.service) in active | activating | failed) ;; *) continue ;; esac
			systemctl reset-failed $unit.service 2>/dev/null
			if said=$(systemctl reload-or-restart $unit.service 2>&1); then echo "restored settings of $unit"; else echo "failed settings of $unit: $said"; fi
			break
		done
	elif [ -e /etc/runlevels/default/sshd ]; then
		if rc-service sshd restart >/dev/null 2>&1; then echo 'restored settings of sshd'; else echo 'failed settings of sshd'; fi
	fi
fi
