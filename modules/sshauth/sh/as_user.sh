# Runs $script as $user, whose number is $uid. It starts no login shell, which would run the user's profile.
: "${script?}" "${user?}" "${uid?}"

cd / || exit
if [ "$(id -u)" = "$uid" ]; then eval "$script"
elif command -v runuser >/dev/null; then runuser -u "$user" -- /bin/sh -c "$script"
else su -s /bin/sh -c "$script" "$user"; fi
