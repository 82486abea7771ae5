# Puts $t in the place of $f. report.sh and selinux.sh run first.
: "${t?}" "${f?}" "${replacing?}" "${in_place?}"

# mv would move the file into a directory that a link leads to.
if [ -d "$f" ]; then rm -f "$f" || exit; fi
if ! why=$(mv -f "$t" "$f" 2>&1); then
	# No rename can replace a mount point.
	case $why in *[Rr]'esource busy' | *'esource busy (os error '*) exit "$in_place";; esac
	printf '%s\n' "$why" >&2
	exit 1
fi
[ -n "$replacing" ] || relabel "$f"
report
