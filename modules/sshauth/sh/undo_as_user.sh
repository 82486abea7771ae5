# Works on the file $f. The first line of input says how: describe, read, or write. After "write"
# come what "describe" printed and what "read" did.
: "${f?}"

describe() {
	if [ -e "$f" ]; then
		attributes=$(stat -L -c '%a %g' "$f") && sum=$(cksum <"$f") && echo "file $attributes $sum"
	else
		missing=0 folder=${f%/*}
		while [ ! -d "$folder/" ]; do missing=$((missing + 1)) folder=${folder%/*}; done
		echo "none $missing"
	fi
}

# remove COUNT also removes that many folders above the file, if they are empty.
remove() {
	[ ! -e "$f" ] || rm -f "$(readlink -f "$f")" || return
	folder=$f count=$1
	while [ "$count" -gt 0 ] && folder=${folder%/*} && rmdir "$folder" 2>/dev/null; do count=$((count - 1)); done
}

# replace MODE GID SUM does as replace_keys.sh.
replace() {
	umask 077
	mkdir -p "${f%/*}/" && f=$(readlink -f "$f") || return
	t=$f.plan.$$
	trap 'rm -f "$t"' EXIT; trap 'exit 1' HUP INT PIPE TERM
	cat >"$t" || return
	[ "$(cksum <"$t")" = "$3" ] || { echo 'the contents did not arrive whole' >&2; return 1; }
	chgrp "$2" "$t" 2>/dev/null
	[ -e "$f" ] && cp --attributes-only --preserve=mode,xattr "$f" "$t" 2>/dev/null
	chmod "$1" "$t" && mv -f "$t" "$f" || return
	! command -v restorecon >/dev/null || restorecon "$f" >/dev/null 2>&1 || :
}

read -r verb
case $verb in
describe) describe;;
read) [ ! -e "$f" ] || cat "$f";;
write)
	read -r was number gid sum
	if [ "$was" = none ]; then remove "$number"; else replace "$number" "$gid" "$sum"; fi;;
esac
