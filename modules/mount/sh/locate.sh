# answer NAME prints stat's record of a path, or of the device with a tag such as UUID=..., and then
# its path without links. For what does not exist, the record is empty.
answer() {
	case $1 in
	/*) path=$1;;
	*)
		command -v findfs >/dev/null || { echo 'findfs was not found: install util-linux'; return 127; }
		path=$(findfs "$1" 2>/dev/null) || { echo; return; };;
	esac
	if [ -e "$path" ]; then stat -L -c '%f %d %i %t %T' "$path" || return; else echo; fi
	readlink -f "$path" 2>/dev/null || printf '%s\n' "$path"
}
