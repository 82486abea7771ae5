# back_up copies $f to $backup by way of the unused name $b. bare.sh runs first.
: "${f?}" "${b?}" "${backup?}" "${backup_dir?}" "${old_owner?}" "${unmasked_mode?}"

# Where cp cannot copy an ACL, the group's bits may be its mask, and are not handed on.
copy_plainly() {
	rm -f "$b"
	if is_bare "$f"; then cp -p "$f" "$b"; return; fi
	(set -C; cat "$f" >"$b") && { chown -h -- "$old_owner" "$b" 2>/dev/null || :; } && chmod "$unmasked_mode" "$b" && touch -r "$f" "$b"
}
back_up() (
	umask 077
	[ -d "$backup_dir" ] || mkdir -p "$backup_dir" || exit
	{ cp --preserve=mode,ownership,timestamps,xattr "$f" "$b" 2>/dev/null || copy_plainly; } && mv -f "$b" "$backup" && exit
	rm -f "$b"
	exit 1
)
