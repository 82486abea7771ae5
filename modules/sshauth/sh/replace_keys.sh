# Puts standard input, whose checksum is $new, in the place of $f. It does so only if $f still has
# the checksum $old, so that root cannot be tricked into reading another file and handing that to the user.
: "${f?}" "${hasher?}" "${old?}" "${new?}" "${mode?}" "${gid?}"

umask 077
mkdir -p "${f%/*}/" && f=$(readlink -f "$f") || exit
# shellcheck disable=SC2002 # a missing file must count as an empty one
case $(cat "$f" 2>/dev/null | $hasher) in
"$new"*) exit 0;;
"$old"*) ;;
*) echo "$f changed meanwhile, or its user cannot read it" >&2; exit 1;;
esac
t=$f.plan.$$
trap 'rm -f "$t"' EXIT; trap 'exit 1' HUP INT PIPE TERM
cat >"$t" || exit
chgrp "$gid" "$t" 2>/dev/null
# cp brings the ACL and the extended attributes along. That of BusyBox cannot.
[ -e "$f" ] && cp --attributes-only --preserve=mode,xattr "$f" "$t" 2>/dev/null
chmod "$mode" "$t" || exit
case $($hasher <"$t") in "$new"*) ;; *) echo 'the contents did not arrive whole' >&2; exit 1;; esac
mv -f "$t" "$f" || exit
if command -v restorecon >/dev/null; then restorecon "${f%/*}" "$f" >/dev/null 2>&1; fi
exit 0
