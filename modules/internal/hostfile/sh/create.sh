# What attributes.sh and rename.sh do, for a file $f that is new. report.sh and selinux.sh run first.
: "${t?}" "${f?}" "${owner?}" "${mode?}"

[ -z "$owner" ] || chown -h -- "$owner" "$t" || exit
# mv would move the file into a directory that a link leads to.
if [ -d "$f" ]; then rm -f "$f" || exit; fi
chmod "$mode" "$t" && mv -f "$t" "$f" || exit
relabel "$f"
report
