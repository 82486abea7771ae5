# Rocky Linux 9, with dnf 4.
os_release rocky 'rhel centos fedora' 9.6 'Rocky Linux'
echo 'Rocky Linux release 9.6' >/etc/redhat-release
echo 9 >/etc/dnf/vars/releasever
# Debian turns on plugins that Red Hat ships apart. One breaks installs, and others add to the output.
cd /usr/lib/python3/dist-packages/dnf-plugins || exit
rm local.py leaves.py show_leaves.py system_upgrade.py expired-pgp-keys.py ./*-transaction-actions.py /etc/dnf/plugins/local.conf
ln -sf dnf /usr/bin/yum
ln -sf ../libexec/dnf-utils-3 /usr/bin/needs-restarting
