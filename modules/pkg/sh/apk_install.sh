# Runs the function plan_add, which puts the packages "$@" into the world, and takes their versions out again.
# Those of $upgraded that were not in the world leave it too. apk_world.sh runs first.
: "${upgraded?}"

passing=
for name in $upgraded; do plan_find "$name" || passing="$passing $name"; done
plan_add
status=$?
plan_release "$@" || exit
# They stay installed while another package needs them. "apk del" would move them to another version.
if [ -n "$passing" ]; then
	cp -p /etc/apk/world /etc/apk/world.plan || exit
	while read -r entry; do
		case "$passing " in *" ${entry%%@*} "*) ;; *) printf '%s\n' "$entry" || exit;; esac
	done </etc/apk/world >/etc/apk/world.plan
	mv /etc/apk/world.plan /etc/apk/world || exit
fi
exit $status
