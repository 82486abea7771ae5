# Arch Linux, with pacman. Builds the fixture packages, and installs those that a new host has.
os_release arch '' '' 'Arch Linux'
echo BUILD_ID=rolling >>/usr/lib/os-release
: >/etc/arch-release
secure_path /usr/local/sbin:/usr/local/bin:/usr/bin:/usr/sbin

mkdir -p /srv/pacman /var/lib/pacman /var/cache/pacman/pkg
sed -i "s/^PKGEXT=.*/PKGEXT='.pkg.tar.gz'/" /etc/makepkg.conf
cat >/etc/pacman.conf <<EOF
[options]
HoldPkg = pacman glibc
Architecture = auto
SigLevel = Never

[demo]
Server = http://127.0.0.1:8990/pacman
EOF
chown -R nobody /tmp/recipe/pacman
for dir in /tmp/recipe/pacman/*; do
	(cd "$dir" && setpriv --reuid nobody --regid nogroup --clear-groups env HOME=/tmp makepkg --nodeps)
done
cp /tmp/recipe/pacman/*/*.pkg.tar.gz /srv/pacman
cd /srv/pacman || exit
# A repository holds one version of each package: the last that was added.
for package in *.pkg.tar.gz; do repo-add -q demo.db.tar.gz "$package"; done
rm -f ./*.old
pacman -Sy
xargs pacman -U --noconfirm </tmp/recipe/installed
