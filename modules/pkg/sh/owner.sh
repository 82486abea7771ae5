# Prints a line for each path in "$@": the name of the package that has it, or nothing.
# Each manager fails in the same way for a path without an owner and for a broken database, so the database is tried first.
: "${manager?}"

case $manager in
apt-get)
	dpkg-query -W dpkg >/dev/null || exit
	owner() { dpkg -S -- "$1" | sed -n '/^\(local \)\{0,1\}diversion /d; s/:.*//p' | head -n 1; };;
pacman)
	pacman -Qq >/dev/null || exit
	owner() { pacman -Qoq -- "$1" | head -n 1; };;
apk)
	apk info >/dev/null || exit
	owner() { apk info -W -- "$1" | sed -n 's/.* is owned by \(.*\)-[^-]*-r[0-9]*$/\1/p'; };;
*)
	[ -n "$(rpm -qa | head -n 1)" ] || { echo "rpm lists no package" >&2; exit 1; }
	owner() { names=$(rpm -qf --queryformat '%{NAME}\n' -- "$1") && printf '%s\n' "$names" | head -n 1; };;
esac
for path; do printf '%s\n' "$(owner "$path" 2>/dev/null)"; done
