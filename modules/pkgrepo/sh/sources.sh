# Prints the manager and the distribution, and then each repository file's name and text, between NUL bytes.
# packager's detect.sh runs first.
: "${manager?}"

echo "$manager $(eval "$(cat /etc/os-release 2>/dev/null)"; echo "$ID $ID_LIKE")"
case $manager in
apt-get) set -- /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources;;
zypper) set -- /etc/zypp/repos.d/*.repo;;
*) set -- /etc/yum.repos.d/*.repo;;
esac
for file; do
	if [ -f "$file" ]; then printf '\0%s\0' "$file"; cat "$file" || exit; fi
done
