# What overwrite.sh and append.sh share. They are jobs, which a lost link does not stop; nor does a shutdown's first signal.
: "${f?}" "${staged?}"

trap '' HUP INT TERM
trap '[ -z "$staged" ] || rm -f "$staged"' EXIT
# is_stored is false for devices and pipes, and in /proc, /sys and the like, which have no blocks.
# It sets $disk to the file system's blocks: all, free, free for anybody, and their size.
is_stored() {
	[ -f "$f" ] || return
	disk=$(stat -f -c '%b %f %a %S' "$f" 2>/dev/null) || disk=
	[ "${disk%% *}" != 0 ]
}
cut_to() { why=$(dd if=/dev/null of="$f" bs=1 seek="$1" 2>&1) || { printf '%s\n' "$why" >&2; return 1; }; }
