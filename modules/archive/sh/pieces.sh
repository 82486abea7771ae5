# Defines the functions that extract from the plain tar at $a, on a host without tar. Each exits if it fails.
: "${a?}"

is_root=
[ "$(id -u)" != 0 ] || is_root=1
make_directory() { [ -d "$1" ] || mkdir -p "$1" || exit; }
# place PATH COMMAND... clears the way, and runs the command with the path as its last word.
place() {
	new=$1; shift
	make_directory "${new%/*}"
	if [ -e "$new" ] || [ -h "$new" ]; then rm -f "$new" || exit; fi
	"$@" "$new" || exit
}
# cut_out FIRST_BYTE SIZE PATH. The pipe would hide a failure to read, so the size is checked.
cut_out() {
	(umask 077; set -C; tail -c "+$1" "$a" 2>/dev/null | head -c "$2" >"$3") || return
	[ $(($(wc -c <"$3"))) = "$2" ] || { printf '%s: cannot be read from the archive\n' "$3" >&2; return 1; }
}
# settle PATH OWNER_BY_NUMBER OWNER_BY_NAME MODE TIME. As with tar, only root gives files away, and a known name wins.
settle() {
	if [ -n "$is_root" ] && [ -n "$2" ]; then
		case $3 in ?*:?*) chown -h -- "$3" "$1" 2>/dev/null;; *) false;; esac || chown -h "$2" "$1" || exit
	fi
	[ -h "$1" ] || { chmod "$4" "$1" && TZ=UTC0 touch -t "$5" "$1"; } || exit
}
