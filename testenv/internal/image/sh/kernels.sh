# Installs the oldest cloud kernel of the release. Puts the newest, with the metapackage that asks for it, in /srv/kernel.
set -eu

apt-get -qq -o APT::Update::Error-Mode=any update
images=$(apt-cache pkgnames linux-image- | grep -x 'linux-image-[0-9].*-cloud-amd64' | sort -V)
old=$(echo "$images" | head -n 1)
new=$(echo "$images" | tail -n 1)
[ "$old" != "$new" ] || { echo "The mirror must have two cloud kernels for amd64, and has: $images" >&2; exit 1; }

rm /etc/kernel/postinst.d/tiny-initramfs # the machine boots without one
apt-get -qqy --no-install-recommends install "$old"
rm -f /var/cache/apt/archives/*.deb
mkdir -p /srv/kernel /tmp/meta/DEBIAN
cd /srv/kernel
apt-get -qq download "$new" linux-image-cloud-amd64
apt-ftparchive packages . >Packages

# The mirror keeps no older metapackage.
printf 'Package: linux-image-cloud-amd64\nVersion: 0\nArchitecture: amd64\nMaintainer: testenv\nDescription: test fixture\nDepends: %s\n' \
	"$old" >/tmp/meta/DEBIAN/control
dpkg-deb -b /tmp/meta /tmp/meta.deb
dpkg -i /tmp/meta.deb
