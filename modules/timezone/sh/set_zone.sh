# Sets the time zone. systemd does it if it can, since that also tells the kernel.
: "${zone?}"

umask 022
# shellcheck disable=SC3013 # dash, bash and BusyBox have -ef
if ! timedatectl set-timezone "$zone" 2>/dev/null || ! [ /etc/localtime -ef "/usr/share/zoneinfo/$zone" ]; then
	t=/etc/localtime.plan.$$
	{ ln -s "/usr/share/zoneinfo/$zone" "$t" && mv -f "$t" /etc/localtime; } || { rm -f "$t"; exit 1; }
fi
# systemd does not always keep these files in step.
if [ -e /etc/timezone ]; then echo "$zone" >/etc/timezone || exit; fi
if [ -e /etc/sysconfig/clock ]; then sed -i "s|^\(\(TIME\)\{0,1\}ZONE\)=.*|\1=\"$zone\"|" /etc/sysconfig/clock; fi
