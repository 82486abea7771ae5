# Prints a line for each file, package and unit of a test host. It shares nothing with the code that undoes.
# Logs, caches, the managers' own databases and the backups of their tools are left out.
set -e
if [ -n "${PLAN_TESTENV_ROOT-}" ]; then
	set -- "$PLAN_TESTENV_ROOT"
else
	set --
	for path in /etc /srv /opt /home /root /mnt /tmp /var/tmp /var/spool /var/mail /var/www /var/lib/dpkg/alternatives /var/lib/alternatives \
		/usr/local /usr/share/demo-* /usr/lib/systemd/system/demo-* /run/systemd/system; do
		[ ! -e "$path" ] || set -- "$@" "$path"
	done
fi
set -- "$@" \( -name '.plan-*' -o -name '.sshplan*' -o -name sshplan -o -name 'systemd-private-*' -o -path '/var/spool/cron' -o -path /etc/crontabs -o -path '/root/.cache' \
	-o -path '/etc/*-' -o -path /etc/.pwd.lock -o -path /etc/ld.so.cache -o -path '*/var/log' \) -prune -o
find "$@" ! -type l -exec stat -c '%n: %A %u:%g' {} + -o -exec stat -c '%N: %u:%g' {} +
find "$@" -type f -exec cksum {} + | sed 's/^\([0-9]* [0-9]*\) \(.*\)/\2: holds \1/'
[ -z "${PLAN_TESTENV_ROOT-}" ] || exit 0

if command -v getfacl >/dev/null; then
	find "$@" ! -type l -exec getfacl -nsp {} + | awk '/^# file: / { file = substr($0, 9) } /^[a-z]/ { print file ": ACL " $0 }'
fi
for table in /var/spool/cron/* /var/spool/cron/*/* /etc/crontabs/*; do
	[ ! -f "$table" ] || [ "${table##*/}" = cron.update ] || crontab -u "${table##*/}" -l 2>&1 | grep -v '^# (\|^# DO NOT' | grep -n '' | sed "s|^|crontab ${table##*/}: |"
done

if command -v dpkg-query >/dev/null; then
	dpkg-query -W -f 'package ${Package}: ${Version} ${Status}\n' | grep -v ' not-installed$'
	# apt's mark outlasts a package that dpkg alone has removed.
	awk '$1 == "Package:" { name = $2 } /^Status: .* installed$/ { there[name] = 1 } /^Auto-Installed: 1/ && name in there { print "package " name ": automatic" }' \
		/var/lib/dpkg/status /var/lib/apt/extended_states
elif command -v rpm >/dev/null; then rpm -qa --qf 'package %{NAME}: %{EVR}\n'
elif command -v pacman >/dev/null; then pacman -Q | sed 's/^/package /'; pacman -Qdq | sed 's/.*/package &: automatic/'
else sed -n '/^P:/{N;s/^P:\(.*\)\nV:/package \1: /p}' /lib/apk/db/installed
fi

# Whether a unit is enabled or masked is among the files. Those of logins come and go.
if [ -d /run/systemd/system ]; then
	systemctl list-units --plain --no-legend --state=active --type=service,timer,socket,path |
		awk '$1 !~ /^(user|run-|plan|sshplan|systemd-|dbus|sshd?@)/ { print "unit " $1 ": active" }'
else
	for unit in /run/openrc/started/*; do echo "unit ${unit##*/}: active"; done
fi
