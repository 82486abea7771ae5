# Fedora, with dnf 5.
os_release fedora '' 44 'Fedora Linux'
echo 'Fedora release 44' >/etc/redhat-release
echo 44 >/etc/dnf/vars/releasever
# Debian turns on a plugin that Fedora ships apart, and that breaks installs.
rm -f /etc/dnf/libdnf5-plugins/local.conf /usr/lib/*/libdnf5/plugins/local.so
ln -sf dnf5 /usr/bin/dnf
ln -sf dnf5 /usr/bin/yum
