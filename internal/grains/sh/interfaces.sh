# interfaces prints what ParseInterfaces reads. Without ip(8), as in small
# containers, it gives the addresses without their interfaces.
interfaces() {
	if command -v ip >/dev/null; then
		ip addr show
	else
		for a in 127.0.0.1/8 $(hostname -I); do echo "inet $a"; done
	fi
}
