# Prints "MANAGER ARCHITECTURE". packager's detect.sh runs first.
: "${manager?}" "${none?}"

case $manager in
'') echo "$none" >&2; exit 1;;
apt-get) printf '%s ' "$manager"; dpkg --print-architecture;;
*) printf '%s ' "$manager"; uname -m;;
esac
