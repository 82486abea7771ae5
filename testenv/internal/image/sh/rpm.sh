# Builds the fixture RPMs, and installs those that a new host has.
mkdir -p /etc/rpm /srv/rpm
# Debian's rpm would keep its database in the caller's home.
printf '%s\n' '%_dbpath /var/lib/rpm' '%__os_install_post %{nil}' >/etc/rpm/macros.testenv
for spec in /tmp/recipe/rpm/*.spec; do
	rpmbuild --quiet -bb -D '_topdir /tmp/rpmbuild' -D "tree ${spec%.spec}" "$spec"
done
cp /tmp/rpmbuild/RPMS/noarch/*.rpm /srv/rpm
createrepo_c -q /srv/rpm
cd /srv/rpm || exit
xargs rpm -i </tmp/recipe/installed-rpms

demo_repository() { printf '[demo]\nname=demo\nbaseurl=http://127.0.0.1:8990/rpm\nenabled=1\ngpgcheck=0\n'; }
