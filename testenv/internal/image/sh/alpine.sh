# Alpine Linux: BusyBox's init starts OpenRC, which starts Dropbear and crond.
rm -rf /etc/init.d/* /etc/runlevels /etc/conf.d/* /usr/share/doc /usr/share/man /usr/sbin/openrc-shutdown /usr/sbin/openrc-init
mkdir -p /etc/runlevels/sysinit /etc/runlevels/boot /etc/runlevels/default /etc/runlevels/shutdown /etc/crontabs /etc/dropbear \
	/etc/ssh /etc/skel /home /mnt /opt /run /srv /sys /usr/local/bin /usr/local/sbin /var/cache /var/lib /var/log /var/spool/cron
mkdir -m 1777 /var/tmp
ln -s ../run /var/run
ln -s /etc/crontabs /var/spool/cron/crontabs
for applet in init reboot halt poweroff nologin; do
	rm "/usr/bin/$applet"
	ln -s ../bin/busybox "/usr/sbin/$applet"
done
ln -s ../lib/rc/sbin/start-stop-daemon /usr/sbin/start-stop-daemon

printf 'NAME="Alpine Linux"\nID=alpine\nVERSION_ID=3.22.0\nPRETTY_NAME="Alpine Linux v3.22"\n' >/etc/os-release
echo 3.22.0 >/etc/alpine-release

printf '%s\n' root:x:0:0:root:/root:/bin/sh daemon:x:2:2:daemon:/sbin:/sbin/nologin \
	nobody:x:65534:65534:nobody:/:/sbin/nologin ops:x:1000:1000::/home/ops:/bin/sh >/etc/passwd
printf '%s:*::0:::::\n' root daemon nobody ops >/etc/shadow
printf '%s\n' root:x:0:root daemon:x:2: adm:x:4: tty:x:5: wheel:x:10:root uucp:x:14: shadow:x:42: users:x:100: \
	nogroup:x:65533: nobody:x:65534: ops:x:1000: >/etc/group
chown root:shadow /etc/shadow
chmod 640 /etc/shadow
printf '/bin/sh\n/bin/ash\n' >/etc/shells
echo 'export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' >/etc/profile
for home in /root /home/ops; do
	mkdir -p -m 700 "$home/.ssh"
	touch "$home/.ssh/authorized_keys"
done
chmod 700 /root
chown -R ops:ops /home/ops
echo 'permit nopass ops' >/etc/doas.conf
chmod 400 /etc/doas.conf
printf 'auth required pam_unix.so\naccount required pam_permit.so\nsession required pam_permit.so\n' | tee /etc/pam.d/other >/etc/pam.d/doas

echo 'rc_sys="lxc"' >/etc/rc.conf
# Without this OpenRC complains at each call: of cgroups that are read-only, and of files that only Debian's build reads.
: >/usr/lib/rc/sh/rc-cgroup.sh
: >/etc/insserv.conf
mkdir /etc/insserv.conf.d
cat >/etc/inittab <<EOF
::sysinit:/bin/sh -c 'rm -rf /tmp/* /tmp/.[!.]*; hostname -F /etc/hostname'
::sysinit:/sbin/openrc sysinit
::sysinit:/sbin/openrc boot
::wait:/sbin/openrc default
::once:/bin/touch /run/booted
::shutdown:/sbin/openrc shutdown
EOF

# service NAME LINE... makes a service of the default runlevel.
service() {
	name=$1
	shift
	printf '%s\n' '#!/sbin/openrc-run' "pidfile=/run/$name.pid" "$@" >"/etc/init.d/$name"
	chmod +x "/etc/init.d/$name"
	ln -s "/etc/init.d/$name" /etc/runlevels/default
}
service dropbear command=/usr/sbin/dropbear 'start_pre() {
	[ -e /etc/dropbear/dropbear_ed25519_host_key ] ||
		dropbearconvert openssh dropbear /etc/ssh/ssh_host_ed25519_key /etc/dropbear/dropbear_ed25519_host_key
}'
service crond command=/usr/bin/crond 'command_args="-f -c /etc/crontabs"' command_background=yes
service srv-http command=/usr/bin/httpd 'command_args="-f -p 127.0.0.1:8990 -h /srv"' command_background=yes

cp -R /tmp/recipe/apk /srv/apk
install -m 755 /tmp/recipe/apk-standin /sbin/apk
mkdir -p /etc/apk /lib/apk/db
touch /etc/apk/world /lib/apk/db/installed
xargs apk add </tmp/recipe/installed
sed -i 's/=.*//' /etc/apk/world
