# make_dirs DIRECTORY OWNER MODE makes a directory and its missing parents, or exits. selinux.sh runs first.
make_dirs() {
	[ ! -d "$1" ] || return 0
	case $1 in ?*/*) make_dirs "${1%/*}" "$2" "$3";; esac
	[ ! -d "$1" ] || return 0
	# Another process may make the same directory meanwhile.
	mkdir ${3:+-m "$3"} "$1" || { [ -d "$1" ] && return; exit 1; }
	[ -z "$2" ] || chown -h -- "$2" "$1" || { rmdir "$1"; exit 1; }
	# Not every mkdir sets the set-ID bits that it is given, or clears the one that a parent hands down.
	[ -z "$3" ] || chmod "$3" "$1" || { rmdir "$1"; exit 1; }
	relabel "$1"
}
