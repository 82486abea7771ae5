# Adds a user with BusyBox's adduser, with the outcome that useradd would have. $uid, $primary and $shell may be empty.
: "${name?}" "${uid?}" "${primary?}" "${gecos?}" "${home?}" "${shell?}" "${system?}" "${create_home?}"

set -- -D -g "$gecos" -h "$home" ${uid:+-u "$uid"} ${shell:+-s "$shell"} ${system:+-S}
# adduser would hand a folder that is already there to the user, and makes no parents.
if [ -z "$create_home" ] || [ -e "$home" ]; then set -- "$@" -H
else (umask 022; mkdir -p "$(dirname "$home")") || exit
fi
# Left to itself, adduser puts a system user in nogroup, and refuses a uid that is some group's number.
own_group=
if [ -z "$primary" ] && [ -n "$system$uid" ]; then
	{ [ -n "$uid" ] && addgroup -g "$uid" "$name" 2>/dev/null; } || addgroup ${system:+-S} "$name" || exit
	primary=$name own_group=1
fi
if ! adduser "$@" ${primary:+-G "$primary"} "$name"; then
	[ -z "$own_group" ] || delgroup "$name"
	exit 1
fi
# It also lists the user as a member of its primary group, which would outlast a change of that.
[ -z "$primary" ] || delgroup "$name" "$primary" || exit
