# Builds the fixture debs, and installs those that a new host has.
mkdir -p /srv/repo
cd /srv/repo || exit
for tree in /tmp/recipe/deb/*; do
	dpkg-deb -Zgzip -b "$tree" "${tree##*/}.deb" >/dev/null
done
apt-ftparchive packages . >Packages
printf 'Types: deb\nURIs: file:/srv/repo\nSuites: ./\nTrusted: yes\n' >/etc/apt/sources.list.d/demo.sources
apt-get -qq update
NEEDRESTART_SUSPEND=1 xargs apt-get -qqy install </tmp/recipe/installed-debs
rm /run/reboot-required
