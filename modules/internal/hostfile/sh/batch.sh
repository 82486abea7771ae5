# Unpacks a batch into private folders, one in each directory that gets something, and renames all into place.
# Any status but 0 means that a part, or all, is left undone. Paths are relative to $root.
# batch.go defines the functions that are not defined here. selinux.sh, bare.sh and report.sh run first.
# shellcheck disable=SC2317 # those call the functions here
: "${root?}" "${work?}" "${archive?}" "${owner?}" "${replacing?}"

within() (cd -P "$1" && shift && exec "$@")
sweep() { for s; do for old in "${s%-*}"-*; do [ ! -e "$old" ] || rm -rf "$old" || return; done; done; }
# A new file takes its group from a set-group-ID directory, so the private folder must be one too.
inherit() { for s; do [ ! -g "$s/.." ] || [ -g "$s" ] || return; done; }
without_acls() { listed=$(ls -ld "$@") && ! printf '%s\n' "$listed" | grep -q '^d.........+'; }
# Since 8.27, cp -lf replaces a file by a rename, and so can serve many directories at once.
cp_renames() { case $(cp --version 2>/dev/null) in 'cp (GNU coreutils) '8.2[7-9]* | 'cp (GNU coreutils) '8.3* | 'cp (GNU coreutils) '9.*) ;; *) return 1;; esac; }
# Before 8.17, cp --attributes-only emptied the file. BusyBox's has no such option.
cp_keeps_contents() { echo full >"$work/full" && cp --attributes-only "$work/owned" "$work/full" 2>/dev/null && [ -s "$work/full" ]; }
# cp leaves a directory's default ACL on a file that had none.
keep_attributes() {
	preserve=--preserve=mode,xattr
	if selinux; then preserve=$preserve,context; fi
	if cp_keeps_contents; then on_folders without_acls && copy_attributes "$preserve"; else on_folders is_bare && on_replaced is_bare; fi
}

cd -P "$root" || exit
trap 'on_folders rm -rf ${archive:+"$archive"}' EXIT
trap 'exit 1' HUP INT PIPE TERM
on_folders sweep || exit
# A default ACL overrides the umask, and mkdir -m may clear the set-group-ID bit.
(umask 077; on_folders mkdir) && on_folders chmod go-rwx && on_folders inherit && make_directories || exit
true >"$work/owned" || exit
[ -z "$owner" ] || chown -- "$owner" "$work/owned" || exit
f=$work/owned report

# Some versions of BusyBox would pass over links.
TAR_OPTIONS='' EXTRACT_UNSAFE_SYMLINKS=1 tar -xomzf "${archive:--}" && set_owners || exit
status=0
if [ -n "$replacing" ] && ! keep_attributes; then replacing='' status=1; fi
set_modes || exit
move_new || status=1
label_new
[ -z "$replacing" ] || move_replacing || status=1
exit $status
