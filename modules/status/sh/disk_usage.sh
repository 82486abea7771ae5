# Prints "BLOCK_SIZE TOTAL AVAILABLE PATH" for each path in "$@" that exists, or "- - - PATH" if it cannot be examined.
for path; do
	[ -e "$path" ] || continue
	printf '%s %s\n' "$(stat -f -c '%S %b %a' -- "$path" 2>/dev/null || echo - - -)" "$path"
done
