# stat_formats.sh runs first.
: "${mark?}" "${gnu?}" "${bsd?}"

format=
# tree DIRECTORY TEST... prints the records of what find(1) selects. It ends with find's
# messages, if that failed, so that one directory's failure is not taken for another's.
tree() {
	why=
	if [ -d "$1" ]; then
		[ -n "$format" ] || if stat -c %s / >/dev/null 2>&1; then flag=-c format=$gnu; else flag=-f format=$bsd; fi
		{ why=$(exec 2>&1 >&3; cd "$1" && shift && exec find . -mindepth 1 "$@" -exec stat "$flag" "$format" {} +); } 3>&1 && why='' || why=${why:-failed}
	fi
	printf '%s!%s%s;' "$mark" "$why" "$mark"
}
