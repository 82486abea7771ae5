# Copies into the private directory $t, and replaces the target only once the copy is whole.
: "${t?}" "${from?}" "${to?}" "${options?}" "${owner?}" "${mode?}"

trap 'rm -rf "$t"' EXIT
mkdir -m 700 "$t" && cp "$options" "$from" "$t/new" && chown -hR -- "$owner" "$t/new" && chmod "$mode" "$t/new" || exit
rm -rf "$to" || exit
mv "$t/new" "$to" || exit
