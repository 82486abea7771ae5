# Gives $t its owner and mode and, if it is $replacing a file, that file's ACL, extended attributes and
# SELinux context. $c is an unused name if the mode changes. selinux.sh and bare.sh run first.
: "${t?}" "${f?}" "${c?}" "${owner?}" "${mode?}" "${replacing?}" "${is_program?}" "${may_have_mask?}" "${in_place?}"

has_acl() { case $(ls -Lld "$1") in ??????????+*) ;; *) return 1;; esac; }
copy_attributes() {
	# A new file has its directory's default ACL, which cp leaves there if the old file has none.
	! has_acl "$2" || has_acl "$1" || setfacl -b "$2" || return
	cp --attributes-only --preserve=mode,xattr "$1" "$2"
} 2>/dev/null
keep_attributes() {
	[ -n "$c" ] || { copy_attributes "$f" "$t"; return; }
	# They go by way of an empty file, so that the new contents never have the old mode.
	(umask 077; set -C; true >"$c") && copy_attributes "$f" "$c" && chmod "$mode" "$c" && copy_attributes "$c" "$t"
	set -- $?
	rm -f "$c"
	return "$1"
}
# Whoever runs or maps a file, or knows it by another name, counts on its old contents.
is_plain_text() {
	[ -z "$is_program" ] && [ -w "$f" ] && [ -z "$(find "$f" -links +1)" ] && ! head -c 512 "$f" | od -An -tx1 | grep -q ' 00'
}

[ -z "$owner" ] || chown -h -- "$owner" "$t" || exit
if [ -n "$replacing" ]; then
	if selinux && [ "$(stat -c %C "$f")" != "$(stat -c %C "$t")" ]; then chcon --reference="$f" "$t" || exit; fi
	filled=
	[ ! -s "$t" ] || filled=1
	if ! keep_attributes && ! is_bare "$f" "$t"; then
		# Only the old file itself is sure to keep them.
		if [ -n "$may_have_mask" ] || is_plain_text; then exit "$in_place"; fi
		echo attributes-lost
	fi
	[ -z "$filled" ] || [ -s "$t" ] || { echo 'cp emptied the new file: coreutils 8.17 or later is needed' >&2; exit 1; }
fi
chmod "$mode" "$t" || exit
