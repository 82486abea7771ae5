# Checks that a command can run as $plan_user and $plan_group, either of which may be empty, and sets $plan_uid and $plan_gid.
# It leaves $plan_user empty if the login already is that account. The function plan_refuse exits.
: "${plan_user?}" "${plan_group?}"

plan_self=$(id -u) || exit
if [ -z "$plan_user" ]; then
	plan_user=$(id -un) plan_uid=$plan_self
else
	plan_uid=$(id -u -- "$plan_user" 2>/dev/null) || plan_refuse "User '$plan_user' is not available"
fi
if [ -n "$plan_group" ]; then
	# The file is read too, since getent may be missing, and takes a name of digits for a number.
	plan_gid=$({ getent -- group "$plan_group"; cat /etc/group; } 2>/dev/null | while IFS=: read -r plan_name _ plan_number _; do
		if [ "$plan_name" = "$plan_group" ]; then echo "$plan_number"; break; fi
	done)
	[ -n "$plan_gid" ] || plan_refuse "Group '$plan_group' is not available"
fi
if [ "$plan_uid" = "$plan_self" ] && { [ -z "$plan_group" ] || [ "$(id -g)" = "$plan_gid" ]; }; then
	plan_user=
elif [ "$plan_self" != 0 ]; then
	plan_refuse "Only root can run a command as another user or group: set 'sudo: true' for this host"
fi
