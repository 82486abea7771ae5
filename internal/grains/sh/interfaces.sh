# interfaces prints what ParseInterfaces reads. Without ip(8), as in small
# containers, it gives the addresses without their interfaces.
interfaces() {
	if command -v ip >/dev/null; then
		ip addr show
	else
		addresses=$(hostname -I) || { echo 'the host has neither ip nor hostname -I: install iproute2' >&2; return 1; }
		for a in 127.0.0.1/8 $addresses; do echo "inet $a"; done
	fi
}
