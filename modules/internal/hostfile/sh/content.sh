# heads PATH... prints the first $size bytes of each regular file, with one process.
# head(1) prints each file's name in a header, so the empty file $divider separates them.
: "${divider?}" "${size?}"

heads() {
	for p; do shift; [ -f "$p" ] && [ -r "$p" ] || p=/dev/null; set -- "$@" "$p" "$divider"; done
	head -c "$size" "$@" || exit
}
