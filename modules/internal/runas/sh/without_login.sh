# Runs $script as $user, whose number is $uid. spell.sh runs first.
: "${script?}" "${user?}" "${uid?}" "${plan_word?}"

cd / || exit
if [ "$(id -u)" = "$uid" ]; then eval "$script"
elif command -v runuser >/dev/null; then plan_spell "$user" "$uid"; runuser -u "$plan_word" -- /bin/sh -c "$script"
else su -s /bin/sh -c "$script" "$user"; fi
