# Takes the service $name out of each runlevel that has it. "rc-update --all del" fails for those that do not.
: "${name?}"

[ -e "/etc/init.d/$name" ] || { echo "The service $name does not exist" >&2; exit 1; }
for level in /etc/runlevels/*; do
	if [ -h "$level/$name" ]; then rc-update del "$name" "${level##*/}" || exit; fi
done
