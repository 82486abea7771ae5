# Makes /export a system of BusyBox, OpenRC, Dropbear, doas and git, with the libraries that they need.
set -eu
cd /tmp

sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >/etc/apt/sources.list.d/source.list
apt-get -qq -o APT::Update::Error-Mode=any update
apt-get -qqy --no-install-recommends install gcc libc6-dev make libeinfo1 librc1t64
apt-get -qq download openrc opendoas
apt-get -qq source --download-only busybox

# Debian's BusyBox lacks applets that Alpine's has, so a second program is built for them.
tar -xf busybox_*.orig.tar.bz2
cd busybox-*/
make -s allnoconfig HOSTCFLAGS=-O0 >/dev/null
for option in BUSYBOX SHOW_USAGE FEATURE_VERBOSE_USAGE LONG_OPTS LFS FEATURE_SUID FEATURE_SHADOWPASSWDS \
	USE_BB_CRYPT USE_BB_CRYPT_SHA ADDUSER ADDGROUP DELUSER DELGROUP CHPASSWD PASSWD CRYPTPW SU FEATURE_SU_CHECKS_SHELLS \
	FEATURE_ADDUSER_TO_GROUP FEATURE_DEL_USER_FROM_GROUP FEATURE_CHECK_NAMES CROND FEATURE_CROND_SPECIAL_TIMES CRONTAB \
	FLOCK NOHUP NICE PGREP PKILL FUSER CKSUM COMM SPLIT SUM FSYNC INSTALL MOUNTPOINT CHATTR LSATTR; do
	sed -i "s/^# CONFIG_$option is not set/CONFIG_$option=y/" .config
done
sed -i '/^CONFIG_\(LAST_ID\|FIRST_SYSTEM_ID\|LAST_SYSTEM_ID\|FEATURE_DEFAULT_PASSWD_ALGO\|FEATURE_CROND_DIR\)=/d' .config
printf '%s\n' CONFIG_LAST_ID=256000 'CONFIG_FEATURE_DEFAULT_PASSWD_ALGO="sha512"' >>.config
yes '' | make -s oldconfig HOSTCFLAGS=-O0 >/dev/null
make -s -j"$(nproc)" HOSTCFLAGS=-O0 EXTRA_CFLAGS=-O1 busybox

mkdir -p /export/usr/bin /export/usr/sbin /export/usr/lib /export/usr/lib64
install -m 4755 busybox /export/usr/bin/bbsuid
cd /export
for dir in bin sbin lib lib64; do ln -s "usr/$dir" "$dir"; done
for deb in /tmp/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -x; done
{
	dpkg -L busybox dropbear-bin git tzdata
	ls /usr/lib/*/security/pam_unix.so /usr/lib/*/security/pam_permit.so /usr/sbin/unix_chkpwd /etc/ssl/certs/ca-certificates.crt
} | grep ^/ | tar -c --no-recursion --ignore-failed-read -T - 2>/dev/null | tar -x
find usr/bin usr/sbin usr/lib -type f \( -perm -100 -o -name '*.so' \) -exec ldd {} + 2>/dev/null |
	grep '^[[:space:]]' | grep -o '/[^ ]*' | sort -u | while read -r library; do
	mkdir -p ".${library%/*}"
	cp -L "$library" ".$library"
done

for applet in $(busybox --list); do
	case $applet in
	busybox | dpkg | dpkg-deb | rpm | rpm2cpio | start-stop-daemon) ;; # Alpine's lacks them
	*) ln -s busybox "usr/bin/$applet" ;;
	esac
done
# The program answers to the name busybox only.
ln -s /export/usr/bin/bbsuid /tmp/busybox
for applet in $(/tmp/busybox --list); do
	[ -e "usr/bin/$applet" ] || ln -s bbsuid "usr/bin/$applet"
done
