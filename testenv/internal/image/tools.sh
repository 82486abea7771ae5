# Runs inside the base image, under a new layer. $1 is the Debian mirror, $2 the
# release, and the rest are packages. /tmp/recipe holds a spec for each fixture RPM.
set -eu

echo "deb $1 $2 main" >/etc/apt/sources.list.d/build.list
shift 2
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
echo 'man-db man-db/auto-update boolean false' | debconf-set-selections
apt-get -qq -o APT::Update::Error-Mode=any update
apt-get -qqy -o Dpkg::Options::=--force-unsafe-io --no-install-recommends install "$@"
# Debian will not install dnf's plugins beside zypper: both have a needs-restarting in /usr/bin.
cd /tmp
apt-get -qq download dnf-plugins-core
dpkg-deb --fsys-tarfile dnf-plugins-core_*.deb |
	tar -xC / --wildcards '*/dnfpluginscore/*' '*/needs_restarting.py' '*/config_manager.py' '*/versionlock.*'
rm dnf-plugins-core_*.deb
rm /etc/apt/sources.list.d/build.list /usr/sbin/policy-rc.d
apt-get clean
apt-get -qq update

# Debian's rpm would keep its database in the caller's home.
mkdir -p /etc/rpm /srv/rpm /etc/yum.repos.d /etc/zypp/repos.d /etc/dnf/vars
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.testenv
for spec in /tmp/recipe/rpm/*.spec; do
	rpmbuild --quiet -bb -D '_topdir /tmp/rpmbuild' -D '__os_install_post %{nil}' -D "tree ${spec%.spec}" "$spec"
done
cp /tmp/rpmbuild/RPMS/noarch/*.rpm /srv/rpm
createrepo_c -q /srv/rpm
printf '[demo]\nname=demo\nbaseurl=file:///srv/rpm\nenabled=1\ngpgcheck=0\n' | tee /etc/yum.repos.d/demo.repo >/etc/zypp/repos.d/demo.repo
echo 9 >/etc/dnf/vars/releasever
cd /srv/rpm
xargs rpm -i </tmp/recipe/installed-rpms

rm -rf /tmp/rpmbuild /run/reboot-required
