# Makes a link at the unused name $t, and renames it to $f. The function make_way removes what is at $f,
# and label gives that its SELinux label.
: "${t?}" "${f?}" "${target?}" "${owner?}"

trap '[ ! -h "$t" ] || rm -f "$t"' EXIT
ln -s -- "$target" "$t" || exit
[ -z "$owner" ] || chown -h -- "$owner" "$t" || exit
make_way
# Replacing a link to a directory takes mv -T. Where mv lacks that, there is a moment with no link.
if [ -d "$f" ]; then mv -fT "$t" "$f" 2>/dev/null && { label; exit; }; rm -f "$f" || exit; fi
mv -f "$t" "$f" && label
