# Installs the Debian packages that the arguments name, and starts no service.
set -eu

printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
echo 'man-db man-db/auto-update boolean false' | debconf-set-selections
apt-get -qq -o APT::Update::Error-Mode=any update
apt-get -qqy --no-install-recommends install "$@"
rm -f /usr/sbin/policy-rc.d /var/cache/apt/archives/*.deb
