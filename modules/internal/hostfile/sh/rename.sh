# Puts $t in the place of $f. report.sh and attributes.sh run first.
: "${t?}" "${f?}" "${owner?}" "${mode?}" "${replacing?}" "${owner_given?}"

# mv would move the file into a directory that a link leads to.
if [ -d "$f" ]; then rm -f "$f" || exit; fi
if ! why=$(mv -f "$t" "$f" 2>&1); then
	case $why in *[Rr]'esource busy') ;; *) printf '%s\n' "$why" >&2; exit 1;; esac
	# No rename can replace a mount point, so that is overwritten.
	cat "$t" >"$f" || exit
	[ -z "$owner_given" ] || chown -- "$owner" "$f" || exit
	chmod "$mode" "$f" || exit
fi
if [ -z "$replacing" ] && selinux; then restorecon "$f" >/dev/null 2>&1; fi
report
