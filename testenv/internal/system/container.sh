# One boot of a container.
mkdir -p "$DISK/upper" "$DISK/root" /run/systemd/nspawn
cd "$DISK" || exit
rm -rf work
mkdir work
# "volatile" skips every sync, but needs Linux 5.10.
overlay="lowerdir=$LAYERS,upperdir=upper,workdir=work"
mount -t overlay overlay -o "volatile,$overlay" root 2>/dev/null || mount -t overlay overlay -o "$overlay" root
mount -t tmpfs tmpfs /run/systemd/nspawn

if [ ! -e formatted ]; then
	echo "$NAME" >root/etc/hostname
	echo "$MACHINE_ID" >root/etc/machine-id
	printf '127.0.0.1 localhost\n127.0.1.1 %s\n' "$NAME" >root/etc/hosts
	chmod 644 root/etc/hosts
	printf %s "$AUTHORIZED_KEY" >root/root/.ssh/authorized_keys
	printf %s "$AUTHORIZED_KEY" >root/home/ops/.ssh/authorized_keys
	printf %s "$HOST_KEY" >root/etc/ssh/ssh_host_ed25519_key
	printf %s "$PUBLIC_HOST_KEY" >root/etc/ssh/ssh_host_ed25519_key.pub
	: >formatted
fi

set --
if [ -n "${MANAGES_NETWORK-}" ]; then
	# Of the kernel's settings, only those of the host's own network become writable.
	export SYSTEMD_NSPAWN_API_VFS_WRITABLE=network
	set -- --capability=CAP_NET_ADMIN --system-call-filter='add_key keyctl bpf'
fi

export SYSTEMD_NSPAWN_LOCK=0
exec systemd-nspawn "$@" --quiet --boot --register=no --keep-unit --console=pipe --notify-ready=yes --settings=no \
	--resolv-conf=off --timezone=off --link-journal=no --machine="$NAME" --directory=root --network-namespace-path="$NETWORK"
