# stat_formats.sh runs first.
: "${gnu?}" "${bsd?}" "${mark?}" "${newline?}"

# absence MESSAGE: does stat only say that nothing is there? The words are glibc's and musl's.
absence() {
	case ${1% \(os error *\)} in
	*': No such file or directory' | *': Not a directory' | *'ame too long' | *' of symbolic links' | *': Symbolic link loop') ;;
	*) return 1;;
	esac
}
only_absence() {
	saved=$IFS IFS=$newline
	set -f
	# shellcheck disable=SC2086 # split into lines
	set -- $why
	set +f
	IFS=$saved
	for line; do absence "$line" || return; done
	[ $# -gt 0 ]
}
# all OPTION PATH... prints the paths' records, with one process unless something is wrong.
all() {
	{ why=$(stat -c "$gnu" "$@" 2>&1 >&3); } 3>&1 && return
	ended=$?
	if [ "$ended" -lt 126 ] && only_absence; then return; fi
	if stat -c %s / >/dev/null 2>&1; then flag=-c format=$gnu
	elif stat -f %z / >/dev/null 2>&1; then flag=-f format=$bsd
	else printf 'stat does not work on this host: %s\n' "$why" >&2; exit 1; fi
	# One that was killed, or did not start, has left out records, and those paths would seem to be missing.
	[ "$ended" -lt 126 ] || { printf 'stat ended with status %s: %s\n' "$ended" "$why" >&2; exit 1; }
	option=$1; shift
	[ "$flag" = -c ] || stat "$flag" "$format" "$option" "$@" 2>/dev/null
	# A path that could not be examined gets a record of its own kind: "!", the path, and why.
	for p; do
		if [ -e "$p" ] || { [ "$option" = -- ] && [ -h "$p" ]; }; then continue; fi
		why=$(stat "$flag" "$format" "$option" "$p" 2>&1) || absence "$why" || printf '!%s%s,%s%s.\n' "$p" "$mark" "$why" "$mark"
	done
}
# both PATH... prints the paths' records and then, if there are links, those of what they lead to.
both() {
	all -- "$@"
	for p; do if [ -h "$p" ]; then all -L "$@"; break; fi; done
}
