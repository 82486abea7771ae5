# Writes the $size bytes of standard input, which is a whole file, over $f. in_place.sh runs first.
# The functions before, after and undo are the caller's: they make a backup, and set owner and mode.
: "${f?}" "${size?}" "${spare_name?}"

[ -e "$f" ] || { printf '%s: No such file or directory\n' "$f" >&2; exit 1; }
if ! is_stored || [ ! -r "$f" ]; then
	before && cat >"$f" && after
	exit
fi
exec 3<>"$f"

# The file is cut only at the end. Until then it keeps its blocks, so what was overwritten can be put back on a full disk.
spare=
for dir in "${TMPDIR-}" /var/tmp /tmp /run /dev/shm "${HOME-}" "${f%/*}"; do
	{ [ -d "$dir" ] && [ -w "$dir" ]; } || continue
	if why=$( (umask 077; set -C; head -c "$size" "$f" >"$dir/$spare_name") 2>&1); then spare=$dir/$spare_name; break; fi
	rm -f "$dir/$spare_name"
done
[ -n "$spare" ] || { printf 'no scratch folder takes a copy of the old contents, so the file was left alone: %s\n' "${why-}" >&2; exit 1; }

if before && cat >&3 && cut_to "$size"; then
	rm -f "$spare"
	after
	exit
fi
saved=$(($(wc -c <"$spare")))
{ [ "$saved" = "$size" ] || cut_to "$saved"; cat "$spare" 1<>"$f"; } 2>/dev/null
if head -c "$size" "$f" | cmp -s - "$spare"; then
	rm -f "$spare"
	undo
	echo 'The file has its old contents.' >&2
else
	printf 'The file is half written. Its first %s bytes were those of %s.\n' "$saved" "$spare" >&2
fi
exit 1
