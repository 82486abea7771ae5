# Checks that a command can run as $plan_user and $plan_group, either of which may be empty.
# It leaves $plan_user empty if the login already is that account. The function plan_refuse exits.
: "${plan_user?}" "${plan_group?}"

plan_self=$(id -u)
if [ -z "$plan_user" ]; then
	plan_user=$(id -un) plan_uid=$plan_self
else
	plan_uid=$(id -u -- "$plan_user" 2>/dev/null) || plan_refuse "User '$plan_user' is not available"
fi
[ -z "$plan_group" ] || getent -- group "$plan_group" >/dev/null || plan_refuse "Group '$plan_group' is not available"
if [ "$plan_uid" = "$plan_self" ] && { [ -z "$plan_group" ] || [ "$(id -gn)" = "$plan_group" ]; }; then
	plan_user=
elif [ "$plan_self" != 0 ]; then
	plan_refuse "Only root can run a command as another user or group: set 'sudo: true' for this host"
fi
