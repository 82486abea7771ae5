# The first process of new mount, network and process namespaces. It runs a libvirt that
# shares nothing with this machine's, in the working folder, until its input ends.
set -eu

ip link set lo up
mkdir -p lib/images log cache
cp -R /etc/libvirt etc
rm -rf etc/qemu etc/storage etc/secrets
printf 'security_driver = "none"\ncgroup_controllers = [ ]\nnamespaces = [ ]\nremember_owner = 0\n' >etc/qemu.conf
: >empty
for file in /etc/resolv.conf /dev/kvm; do
	[ ! -e $file ] || mount --bind empty $file
done
mount -t tmpfs -o mode=755 tmpfs /run
for part in lib log cache; do
	mount --bind $part /var/$part/libvirt
done
mount --bind etc /etc/libvirt

virtlogd --daemon
libvirtd --daemon
virsh --connect qemu:///system version >&2
echo ready
read -r _
