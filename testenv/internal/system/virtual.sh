# One boot of a virtual machine. QEMU ends at each reboot, and this script plays the boot loader.
mkdir -p "$DISK"
cd "$DISK" || exit

# put PATH TEXT MODE replaces a file on the disk, and keeps its label.
put() {
	printf %s "$2" >text
	debugfs -w -f - disk >/dev/null 2>&1 <<EOF
ea_get -f label $1 security.selinux
rm $1
write text $1
ea_set -f label $1 security.selinux
set_inode_field $1 mode 0100$3
EOF
}

if [ ! -e formatted ]; then
	cp --sparse=always "$LAYERS/disk" disk
	put /etc/hostname "$NAME" 644
	put /etc/machine-id "$MACHINE_ID" 444
	put /etc/hosts "127.0.0.1 localhost
127.0.1.1 $NAME
" 644
	put /root/.ssh/authorized_keys "$AUTHORIZED_KEY" 644
	put /root/.ssh/authorized_keys2 "$PUBLIC_HOST_KEY" 644
	put /home/ops/.ssh/authorized_keys "$AUTHORIZED_KEY" 644
	put /etc/ssh/ssh_host_ed25519_key "$HOST_KEY" 600
	put /etc/ssh/ssh_host_ed25519_key.pub "$PUBLIC_HOST_KEY" 644
	printf '127.0.0.1 %s' "$PUBLIC_HOST_KEY" >known_hosts
	(umask 077 && printf %s "$HOST_KEY" >key)
	: >formatted
fi

# Debian keeps /vmlinuz pointing at the newest kernel. The journal may hold a change of it.
e2fsck -p -E journal_only disk || [ $? -le 2 ]
kernel=$(debugfs -R 'stat /vmlinuz' disk 2>/dev/null | sed -n 's/^Fast link dest: "\(.*\)"$/\1/p')
rm -f kernel
debugfs -R "dump /$kernel kernel" disk

# The kernel has NVMe and ext4 built in, so it needs no initramfs. The guest's network ends in the host's namespace.
# QEMU 7.2 emulates cmpxchg16b wrongly, which makes the kernel panic.
exec nsenter --net="$NETWORK" qemu-system-x86_64 -nodefaults -no-reboot -display none -serial stdio -accel tcg -cpu qemu64,-cx16 -m 768 \
	-kernel kernel -append 'root=/dev/nvme0n1 rw rootwait console=ttyS0 quiet systemd.show_status=1 panic=-1 security=selinux enforcing=1 mitigations=off' \
	-drive file=disk,format=raw,if=none,id=disk,cache=unsafe -device nvme,drive=disk,serial=disk -device virtio-rng-pci \
	-netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:22-:22 -device virtio-net-pci,netdev=net,romfile=
