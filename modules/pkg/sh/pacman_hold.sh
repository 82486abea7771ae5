# Adds $names to IgnorePkg in pacman's configuration or, without $on, takes them out.
: "${names?}" "${on?}"

set -f
conf=$(readlink -f /etc/pacman.conf) && new=$(mktemp "$conf.XXXXXX") || exit
trap 'rm -f "$new"' EXIT
# shellcheck disable=SC2016 # the $ signs are awk's
cp -a "$conf" "$new" && awk -v names="$names" -v on="$on" '
BEGIN { count = split(names, list, " "); for (i = 1; i <= count; i++) named[list[i]] = 1 }
!on && /^[ \t]*IgnorePkg[ \t]*=/ {
count = split(substr($0, index($0, "=") + 1), list, " "); kept = ""; found = 0
for (i = 1; i <= count; i++) if (list[i] in named) found = 1; else kept = kept " " list[i]
if (found) { if (kept != "") print "IgnorePkg =" kept; next }
}
{ print }
on && !done && /^[ \t]*\[options\]/ { print "IgnorePkg = " names; done = 1 }' "$conf" >"$new" || exit
held=$(pacman-conf --config "$new" IgnorePkg) || exit
for name in $names; do
	is=
	if printf '%s\n' "$held" | grep -qxF -e "$name"; then is=1; fi
	[ "$is" = "$on" ] || { echo "The hold of $name is not decided in the [options] of $conf, but in a file that it includes." >&2; exit 1; }
done
mv "$new" "$conf"
