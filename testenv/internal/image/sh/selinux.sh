# A virtual machine with SELinux enforcing, and no udev.
sed -i 's/^SELINUX=.*/SELINUX=enforcing/' /etc/selinux/config
cat >/etc/systemd/system/network.service <<EOF
[Unit]
Description=The address that QEMU forwards to
Before=ssh.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -ec 'modprobe virtio_net; ip address add 10.0.2.15/24 dev eth0; ip link set eth0 up'
[Install]
WantedBy=multi-user.target
EOF
systemctl -q enable network.service
# Emulation is slow, so units get more time, and those that no test needs are left out.
printf '[Manager]\nDefaultTimeoutStartSec=10min\n' >/etc/systemd/system.conf.d/emulation.conf
systemctl -q mask modprobe@.service dev-mqueue.mount sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount \
	kmod-static-nodes.service systemd-modules-load.service systemd-random-seed.service systemd-sysctl.service \
	systemd-tmpfiles-setup-dev-early.service systemd-tmpfiles-setup-dev.service systemd-update-done.service
for generator in /usr/lib/systemd/system-generators/*; do
	ln -sf /dev/null "/etc/systemd/system-generators/${generator##*/}"
done
# Each host fills these in, and keeps their labels.
touch /etc/hostname /etc/hosts /etc/machine-id /root/.ssh/authorized_keys2
rm -f /.autorelabel
