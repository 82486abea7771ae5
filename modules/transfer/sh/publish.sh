# Renames the folder that was built in $private to $place. If that is gone, this is being run a second time.
: "${private?}" "${place?}"

if [ -d "$private/new" ]; then
	# mv would move the folder into one that has appeared meanwhile.
	if [ -e "$place" ] || [ -h "$place" ]; then printf '%s has appeared during the copy\n' "$place" >&2; exit 1; fi
	mv "$private/new" "$place" || exit
elif [ ! -d "$place" ]; then
	printf '%s was removed during the copy\n' "$private" >&2
	exit 1
fi
[ ! -d "$private" ] || rmdir "$private" || exit
