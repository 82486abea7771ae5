# Ubuntu 26.04 has the Rust rewrites of coreutils and sudo, but keeps GNU's cp, mv and rm.
os_release ubuntu debian 26.04 Ubuntu
printf 'VERSION_CODENAME=resolute\nUBUNTU_CODENAME=resolute\n' >>/usr/lib/os-release
for tool in /usr/lib/cargo/bin/coreutils/*; do
	name=${tool##*/}
	case $name in cp | mv | rm) continue ;; esac
	if dpkg -L coreutils | grep -qxF "/usr/bin/$name"; then ln -sf "$tool" "/usr/bin/$name"; fi
done
ln -sf /usr/lib/cargo/bin/sudo /usr/bin/sudo
ln -sf /usr/lib/cargo/bin/visudo /usr/sbin/visudo
