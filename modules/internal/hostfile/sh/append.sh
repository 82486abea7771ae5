# Appends the $size bytes that the function contents prints to $f, on a line of their own. in_place.sh and selinux.sh run first.
# If they are already at the offset $expected, an earlier try has written them.
: "${f?}" "${size?}" "${sum?}" "${hasher?}" "${expected?}" "${create?}"

length() { stat -L -c %s "$f" 2>/dev/null || wc -c <"$f"; }
from() { tail -c "+$(($1 + 1))" "$f"; }
addition() { { [ -z "$open_line" ] || echo; } && contents; }

made=
if [ ! -e "$f" ]; then
	[ -n "$create" ] || { printf '%s: No such file or directory\n' "$f" >&2; exit 1; }
	true >>"$f" || exit
	relabel "$f"
	[ -h "$f" ] || made=1
fi
measures=$(exec stat -L -c '%s %b' "$f" 2>/dev/null) || measures=
old=${measures% *} blocks=${measures#* } disk=
# A block is a multiple of 512 bytes, so the disk need not be asked about text that fits in the file's last 512.
if [ ! -f "$f" ] || [ "${blocks:-0}" = 0 ] || [ $(((old + 511) / 512)) != $(((old + size + 512) / 512)) ]; then
	is_stored || { contents >>"$f"; exit; }
fi
[ -n "$old" ] || old=$(($(length)))
if [ -n "$expected" ] && [ "$old" -ge $((expected + size)) ]; then
	case $(from "$expected" 2>/dev/null | head -c "$size" | $hasher) in "$sum"*) exit 0;; esac
fi
# The shell reads a small file sooner than it starts tail.
rest=
if [ "$old" -le 4096 ]; then while IFS= read -r rest; do :; done <"$f"; else rest=$(tail -c 1 "$f"); fi 2>/dev/null
open_line=${rest:+1}

# fits ALL FREE FREE_FOR_ANYBODY BLOCK_SIZE. An append-only file cannot be cut back, so it does not count on reserved blocks.
fits() {
	needed=$(((old + ${open_line:-0} + size + $4 - 1) / $4 - (old + $4 - 1) / $4))
	[ "$needed" -le "$3" ] || { [ "$needed" -le "$2" ] && true 2>/dev/null 1<>"$f"; }
}
# shellcheck disable=SC2086 # four numbers
if [ -n "$disk" ] && ! fits $disk; then
	printf '%s: No space left on device\n' "$f" >&2
else
	addition >>"$f" && exit
	# Only what was written here is taken back.
	added=$(($(length) - old))
	if [ "$added" -gt 0 ] && ! { [ "$(addition 2>/dev/null | head -c "$added" | $hasher)" = "$(from "$old" | $hasher)" ] && cut_to "$old"; }; then
		echo 'A part of the text may be in the file.' >&2
	fi
fi
[ -z "$made" ] || [ -s "$f" ] || rm -f "$f"
exit 1
