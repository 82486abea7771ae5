# Defines linked, which prints "NAME AtBoot=yes" if a runlevel starts the init script of that name.
linked() {
	for link in /etc/rc[2-5].d/S[0-9][0-9]"$1"; do
		if [ -h "$link" ]; then printf '%s AtBoot=yes\n' "$1"; return; fi
	done
}
