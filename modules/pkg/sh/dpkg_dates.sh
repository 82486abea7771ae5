# Prints "SECONDS PATH" for the list of files of each package in "$@", or of all. dpkg writes it when it installs one.
[ $# -gt 0 ] || set -- '*'
for name; do
	# shellcheck disable=SC2086 # a name may be a glob
	stat -c '%Y %n' /var/lib/dpkg/info/$name.list /var/lib/dpkg/info/$name:*.list 2>/dev/null
done
:
