# stat_formats.sh runs first.
: "${gnu?}" "${bsd?}"

one() {
	out=$(stat -c "$gnu" "$@" 2>/dev/null)
	[ -n "$out" ] || out=$(stat -f "$bsd" "$@" 2>/dev/null)
	[ -n "$out" ] || { echo 'stat does not work on this host' >&2; exit 1; }
	printf '%s\n' "$out"
}
# both PATH... prints the paths' records, and then those of what they lead to.
# It starts no process unless a path exists, and a second only for links.
# It also asks about "/", so that a stat that does not work is not taken for missing files.
both() {
	any='' links=''
	for p; do if [ -h "$p" ]; then any=1 links=1; break; elif [ -e "$p" ]; then any=1; fi; done
	[ -z "$any" ] || one / "$@"
	[ -z "$links" ] || one -L / "$@"
}
