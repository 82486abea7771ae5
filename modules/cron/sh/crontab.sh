# Runs crontab(1) for a user. $no_program and $no_user are exit statuses.
: "${user?}" "${operand?}" "${no_program?}" "${no_user?}"

command -v crontab >/dev/null || { echo 'crontab is not on this host: install cron or cronie' >&2; exit "$no_program"; }
uid=$(id -u -- "$user" 2>/dev/null)
case $? in
0) ;;
1) printf "User '%s' does not exist\n" "$user" >&2; exit "$no_user";;
*) id -u -- "$user" >&2; exit 1;;
esac
# Only root may pass -u, even to name oneself.
if [ "$uid" = 0 ] || [ "$uid" != "$(id -u)" ]; then crontab -u "$user" "$operand"; else crontab "$operand"; fi
