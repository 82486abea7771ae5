# Removes a user with BusyBox's tools, with the care that userdel takes and deluser does not. edit_entry.sh runs first.
: "${name?}" "${uid?}" "${gid?}" "${home?}" "${purge?}" "${force?}"

refuse() { printf '%s\n' "$1" >&2; exit 1; }
if [ -z "$force" ] && cat /proc/[0-9]*/status 2>/dev/null | grep -q "^Uid:[[:space:]]*${uid}[[:space:]]"; then
	refuse "user $name is currently used by a process"
fi
if [ -n "$purge" ] && [ -d "$home" ]; then
	real=$(readlink -f "$home") || exit
	[ "$real" != / ] || refuse "the home of user $name is /, which is not removed"
	[ -n "$force" ] || [ "$(stat -c %u "$real")" = "$uid" ] || refuse "$home is not owned by user $name, and is not removed"
	while IFS=: read -r other _ _ _ _ other_home _; do
		case $other_home/ in "${home%/}"/*) [ -n "$force" ] || [ "$other" = "$name" ] || refuse "$home holds the home of user $other, and is not removed";; esac
	done </etc/passwd
fi

# deluser takes the group of the user's name along, even if others need it.
needed=
set --
while IFS=: read -r group _ number members; do
	case ,$members, in *,"$name",*) set -- "$@" "$group";; esac
	[ "$group" = "$name" ] || continue
	if [ "$number" != "$gid" ] || [ "${members:-$name}" != "$name" ] || [ "$(cut -d: -f4 /etc/passwd | grep -cx "$gid")" != 1 ]; then needed=1; fi
done </etc/group
# It also leaves the user among the members in /etc/gshadow.
for group; do delgroup "$name" "$group" || exit; done
if [ -z "$needed" ]; then
	deluser "$name" || exit
else
	edit_entry /etc/passwd "$name" '' || exit
	if cut -d: -f1 /etc/shadow | grep -qxF "$name"; then edit_entry /etc/shadow "$name" '' || exit; fi
fi

if [ -n "$purge" ]; then
	rm -f "/var/mail/$name" || exit
	[ ! -d "$home" ] || rm -rf "$home" || exit
fi
