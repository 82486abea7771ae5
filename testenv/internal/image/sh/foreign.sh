# Takes away what only Debian has, and makes bash the sh.
rm -rf /usr/bin/apt /usr/bin/apt-* /usr/bin/dpkg /usr/bin/dpkg-* /usr/sbin/dpkg-* /usr/bin/debconf* /usr/bin/deb-systemd-* \
	/etc/apt /etc/dpkg /var/lib/apt /var/lib/dpkg /var/cache/apt /etc/debian_version /etc/init.d/* /etc/rc?.d \
	/usr/sbin/update-rc.d /usr/sbin/invoke-rc.d /usr/sbin/start-stop-daemon \
	/usr/sbin/adduser /usr/sbin/addgroup /usr/sbin/deluser /usr/sbin/delgroup /etc/cron.daily/*
ln -sf bash /usr/bin/sh
groupadd -r wheel
sed -i 's|^SHELL=.*|SHELL=/bin/bash|' /etc/default/useradd

# secure_path PATH sets the PATH of sudo.
secure_path() { sed -i "s|secure_path=.*|secure_path=\"$1\"|" /etc/sudoers; }

# rename_unit OLD NEW gives an enabled service the name that it has on this system.
rename_unit() {
	systemctl -q disable "$1"
	sed '/^Alias=/d' "/usr/lib/systemd/system/$1.service" >"/usr/lib/systemd/system/$2.service"
	rm "/usr/lib/systemd/system/$1.service"
	systemctl -q enable "$2"
}
rm -f /etc/systemd/system/multi-user.target.wants/cron.service
