# Keeps and puts back a user's file of keys. $data sets $owner, and defines as_user, which runs undo_as_user.sh.
: "${subject?}" "${data?}" "${entry?}" "${owner?}"

state() {
	eval "$data"
	if id -u -- "$owner" >/dev/null 2>&1; then echo describe | as_user; else echo 'no such user'; fi
}

save() {
	eval "$data"
	echo read | as_user >"$entry/saved"
}

# give_group gives the file a group that its user may not. It is checked and changed through
# one descriptor, so a link that the user puts in its place cannot lead to a file of others.
give_group() {
	read -r was _ gid _ <"$entry/before"
	if [ "$was" = none ] || [ ! -f "$subject" ] || [ "$(stat -L -c %g "$subject")" = "$gid" ]; then return 0; fi
	{ [ "$(stat -L -c %u /proc/self/fd/3)" = "$(id -u -- "$owner")" ] && [ -f /proc/self/fd/3 ] && chgrp "$gid" /proc/self/fd/3; } 3<"$subject"
}

restore() {
	eval "$data"
	{ echo write; cat "$entry/before" "$entry/saved"; } | as_user && give_group
}
