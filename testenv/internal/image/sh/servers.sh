# No server starts at boot: a test starts those that it needs.
systemctl -q disable postgresql mariadb haproxy nginx apache2 apache-htcacheclean nftables firewalld docker.service docker.socket containerd
rm -f /etc/systemd/system/*.wants/podman* /etc/systemd/system/*.wants/netavark*

# The root is an overlay, on which no other can be made, and the host's cgroup has no controllers.
mkdir -p /etc/docker /etc/containers
echo '{"storage-driver": "vfs"}' >/etc/docker/daemon.json
printf '[storage]\ndriver = "vfs"\nrunroot = "/run/containers/storage"\ngraphroot = "/var/lib/containers/storage"\n' >/etc/containers/storage.conf
printf '[containers]\ncgroups = "disabled"\nkeyring = false\ndefault_ulimits = []\n' >/etc/containers/containers.conf
# Podman's name server does not start without this file.
echo 'nameserver 127.0.0.1' >/etc/resolv.conf

# There is no registry, so "docker import" makes images of this.
mkdir -p /tmp/rootfs/bin
cp /usr/bin/busybox /tmp/rootfs/bin
for program in sh sleep httpd cat; do ln -s busybox "/tmp/rootfs/bin/$program"; done
ldd /usr/bin/busybox | grep -o '/[^ ]*' | xargs -I{} cp -L --parents {} /tmp/rootfs
tar -C /tmp/rootfs -cf /srv/busybox.tar .
