# A host boots in a fraction of a second without these, and a login costs less.
systemctl -q mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
	fstrim.timer man-db.timer systemd-tmpfiles-clean.timer console-getty.service getty-static.service getty.target \
	dev-hugepages.mount sys-fs-fuse-connections.mount systemd-binfmt.service proc-sys-fs-binfmt_misc.automount \
	systemd-journal-flush.service systemd-sysusers.service systemd-remount-fs.service systemd-firstboot.service \
	systemd-network-generator.service systemd-ask-password-console.path systemd-ask-password-wall.path user@.service \
	ldconfig.service systemd-journal-catalog-update.service dnf-makecache.timer
systemctl -q set-default multi-user.target
mkdir -p /etc/systemd/system.conf.d /etc/systemd/system-generators
printf '[Manager]\nDefaultTimeoutStopSec=20s\nDefaultStartLimitIntervalSec=0\n' >/etc/systemd/system.conf.d/testenv.conf
ln -s /dev/null /etc/systemd/system-generators/systemd-ssh-generator

# Repositories are served over http too, because file:// hides the faults of a cache.
serve='/usr/bin/busybox httpd -p 127.0.0.1:8990 -h /srv'
cat >/etc/systemd/system/srv-http.service <<EOF
[Unit]
Description=/srv over http
Before=ssh.service
[Service]
Type=forking
ExecStart=$serve
[Install]
WantedBy=multi-user.target
EOF
systemctl -q enable srv-http.service
$serve

rm -rf /var/log/journal /etc/hostname /etc/resolv.conf /var/lib/dbus/machine-id /etc/apt/sources.list /var/lib/apt/lists/*_*

# os_release ID ID_LIKE VERSION_ID NAME gives the host another system's name.
os_release() {
	printf 'ID="%s"\nID_LIKE="%s"\nVERSION_ID="%s"\nNAME="%s"\nPRETTY_NAME="%s"\n' "$1" "$2" "$3" "$4" "$4${3:+ $3}" |
		grep -v '=""' >/usr/lib/os-release
}
