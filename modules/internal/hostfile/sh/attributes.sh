# Gives $t its owner and mode and, if it is $replacing a file, that file's SELinux context.
: "${t?}" "${f?}" "${owner?}" "${mode?}" "${replacing?}"

[ -z "$owner" ] || chown -h -- "$owner" "$t" || exit
chmod "$mode" "$t" || exit
selinux() { command -v selinuxenabled >/dev/null && selinuxenabled; }
if [ -n "$replacing" ] && selinux; then
	[ "$(stat -c %C "$f")" = "$(stat -c %C "$t")" ] || chcon --reference="$f" "$t" || exit
fi
