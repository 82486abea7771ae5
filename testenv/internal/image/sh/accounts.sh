# The logins of a host with shadow's tools and sudo.
useradd -m -s /bin/bash ops
echo 'ops ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/ops
chmod 440 /etc/sudoers.d/ops
for home in /root /home/ops; do
	mkdir -p -m 700 "$home/.ssh"
	touch "$home/.ssh/authorized_keys"
done
chown -R ops:ops /home/ops

# Tests log in wrongly on purpose, and all from one address.
echo 'PerSourcePenalties no' >/etc/ssh/sshd_config.d/testenv.conf

localedef -i de_DE -f UTF-8 de_DE.UTF-8
