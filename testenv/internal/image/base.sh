# Runs inside the new base image. /tmp/recipe holds one tree for each fixture deb.
set -eu

mkdir -p /srv/repo
cd /srv/repo
for tree in /tmp/recipe/deb/*; do
	deb=${tree##*/}.deb
	dpkg-deb -Zgzip -b "$tree" "$deb" >/dev/null
	cat "$tree/DEBIAN/control"
	printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$deb" "$(wc -c <"$deb")" "$(sha256sum <"$deb" | cut -c-64)"
done >Packages
rm -f /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
echo 'Acquire::Languages "none";' >/etc/apt/apt.conf.d/testenv
apt-get -qq update
xargs apt-get -qqy install </tmp/recipe/installed-debs

localedef -i de_DE -f UTF-8 de_DE.UTF-8

useradd -m -s /bin/bash ops
echo 'ops ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/ops
chmod 440 /etc/sudoers.d/ops
for home in /root /home/ops; do
	mkdir -p -m 700 "$home/.ssh"
	touch "$home/.ssh/authorized_keys"
done
chown -R ops:ops /home/ops

# A host boots in a fraction of a second without these, and a login costs less.
systemctl -q mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
	fstrim.timer man-db.timer systemd-tmpfiles-clean.timer console-getty.service getty-static.service getty.target \
	dev-hugepages.mount sys-fs-fuse-connections.mount systemd-binfmt.service proc-sys-fs-binfmt_misc.automount \
	systemd-journal-flush.service systemd-sysusers.service systemd-remount-fs.service systemd-firstboot.service \
	systemd-update-utmp.service systemd-update-utmp-runlevel.service systemd-network-generator.service \
	systemd-ask-password-console.path systemd-ask-password-wall.path user@.service user-runtime-dir@.service
systemctl -q set-default multi-user.target
mkdir -p /etc/systemd/system.conf.d
printf '[Manager]\nDefaultTimeoutStopSec=20s\nDefaultStartLimitIntervalSec=0\n' >/etc/systemd/system.conf.d/testenv.conf

rm -rf /var/log/journal /run/reboot-required /etc/hostname /etc/resolv.conf /var/lib/dbus/machine-id
