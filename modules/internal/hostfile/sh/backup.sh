# Copies $f to $backup by way of the unused name $b.
# A second run finds the new contents in place, and keeps the copy of the old ones.
: "${t?}" "${f?}" "${b?}" "${backup?}" "${backup_dir?}"

if ! cmp -s "$t" "$f"; then
	(umask 077; mkdir -p "$backup_dir" && cp -p "$f" "$b" && mv -f "$b" "$backup") || { rm -f "$b"; exit 1; }
fi
