# Prints the manager and the distribution, and then lines "key=value" about the host. Then it prints each
# repository file's name and text, between NUL bytes, in the manager's order. platform's packager.sh runs first.
: "${manager?}"

echo "$manager $(eval "$(cat /etc/os-release 2>/dev/null)"; echo "$ID $ID_LIKE")"

show() {
	for file; do
		if [ -f "$file" ]; then printf '\0%s\0' "$file"; cat "$file" || exit; fi
	done
}

# A pattern finds nothing in a folder that is closed, which must not pass for one that is empty.
readable() {
	if [ -d "$1" ] && ! { [ -r "$1" ] && [ -x "$1" ]; }; then echo "$1: Permission denied" >&2; exit 1; fi
}

# Shows the main configuration, which is the last argument, and the files in $folders or in the folders that it names.
show_dnf() {
	for main; do
		[ -f "$main" ] || continue
		# shellcheck disable=SC2016 # sed reads the $
		named=$(sed -n '/^reposdir[[:blank:]]*=/{s/^[^=]*=//;s/[,[:space:]]/ /g;h;};${x;p;}' "$main") || exit
		folders=${named:-$folders}
	done
	echo "folders=$folders"
	show "$main"
	for folder in $folders; do
		readable "$folder"
		show "$folder"/*.repo
	done
}

case $manager in
apt-get)
	arch=$(dpkg --print-architecture) || exit
	echo "arch=$arch"
	command -v add-apt-repository >/dev/null || echo ppa=no
	readable /etc/apt/sources.list.d
	show /etc/apt/sources.list
	for part in /etc/apt/sources.list.d/*; do
		# apt passes over a file with an odd name.
		case ${part##*/} in *[!A-Za-z0-9_:.-]*) ;; *.list|*.sources) show "$part";; esac
	done;;
zypper)
	readable /etc/zypp/repos.d
	show /etc/zypp/repos.d/*.repo /etc/zypp/repos.d/*.repo_[0-9]*;;
yum)
	folders='/etc/yum/repos.d /etc/yum.repos.d'
	show_dnf /etc/yum.conf;;
dnf)
	folders='/etc/yum.repos.d /etc/yum/repos.d /etc/distro.repos.d'
	show_dnf /etc/dnf/dnf.conf;;
dnf5)
	folders='/etc/yum.repos.d /etc/distro.repos.d /usr/share/dnf5/repos.d'
	show_dnf /usr/share/dnf5/libdnf.conf.d/*.conf /etc/dnf/libdnf5.conf.d/*.conf /etc/dnf/dnf.conf
	readable /etc/dnf/repos.override.d
	show /etc/dnf/repos.override.d/*.repo /usr/share/dnf5/repos.override.d/*.repo;;
esac
