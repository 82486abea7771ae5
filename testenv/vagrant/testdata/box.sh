# Builds local.box in the working folder: Debian for libvirt without KVM, with two
# packages to upgrade. $1 is the mirror, and $2 the folder of fixture debs.
set -eu
umask 022

mmdebstrap --quiet --mode=root --variant=minbase \
	--include=linux-image-cloud-amd64,systemd,systemd-sysv,udev,dbus,libpam-systemd,openssh-server,sudo,iproute2,procps \
	bookworm tree "$1"

cp -R "$2" tree/srv/repo
rm -f tree/etc/apt/sources.list.d/* tree/etc/resolv.conf
echo 'deb [trusted=yes] file:/srv/repo ./' >tree/etc/apt/sources.list
: >tree/etc/resolv.conf
echo debian >tree/etc/hostname
printf '127.0.0.1 localhost\n127.0.1.1 debian\n' >tree/etc/hosts
printf '[Match]\nName=e*\n[Network]\nDHCP=ipv4\n[DHCPv4]\nClientIdentifier=mac\n' >tree/etc/systemd/network/dhcp.network
echo 'vagrant ALL=(ALL) NOPASSWD:ALL' >tree/etc/sudoers.d/vagrant

# Otherwise each login starts a user's systemd, which is slow under emulation.
mkdir -p tree/var/lib/systemd/linger
: >tree/var/lib/systemd/linger/vagrant

# Vagrant's well-known first key, which it replaces at the first login.
key=$(find /usr/share/rubygems-integration /usr/share/vagrant /opt/vagrant -path '*/keys/vagrant.pub' 2>/dev/null | head -n 1)
chroot tree sh -ec '
	useradd -m -s /bin/bash vagrant
	mkdir -m 700 /home/vagrant/.ssh
	cat >/home/vagrant/.ssh/authorized_keys
	chown -R vagrant:vagrant /home/vagrant
	systemctl -q enable systemd-networkd
	systemctl -q mask apt-daily.timer apt-daily-upgrade.timer systemd-networkd-wait-online.service
	dpkg -i /srv/repo/demo-lib_1.0.deb /srv/repo/demo-kernel_1.0.deb >/dev/null
	rm /run/reboot-required' <"${key:?Vagrant has no keys/vagrant.pub}"

mke2fs -q -t ext4 -d tree disk.raw 2G
qemu-img convert -O qcow2 disk.raw box.img
cp tree/boot/vmlinuz-* vmlinuz
cp tree/boot/initrd.img-* initrd.img
echo '{"provider": "libvirt", "format": "qcow2", "virtual_size": 2}' >metadata.json
cat >Vagrantfile <<'END'
Vagrant.configure("2") do |config|
  config.vm.provider "libvirt" do |machine|
    machine.driver = "qemu"
    machine.cpu_mode = "custom"
    machine.cpu_model = "qemu64"
    machine.graphics_type = "none"
    machine.kernel = File.expand_path("vmlinuz", __dir__)
    machine.initrd = File.expand_path("initrd.img", __dir__)
    machine.cmd_line = "root=/dev/vda rw console=ttyS0 quiet mitigations=off cryptomgr.notests"
  end
end
END
tar --remove-files -cf local.box box.img vmlinuz initrd.img metadata.json Vagrantfile
rm -rf tree disk.raw
