# apt-get, over the fixture packages.
. "$SHARED/packages.sh"

verb= wanted= simulate=
while [ $# -gt 0 ]; do
	case $1 in
	-o | -t | -c) shift ;;
	-s | --simulate | --just-print | --dry-run) simulate=1 ;;
	-d | --download-only | --print-uris) unsupported "$1" ;;
	-*) ;;
	*) if [ -z "$verb" ]; then verb=$1; else wanted="$wanted $1"; fi ;;
	esac
	shift
done

fail() {
	echo "E: $1" >&2
	exit 100
}

# unpack NAME [VERSION]
unpack() {
	available "$1" "$2"
	if [ -n "$depends" ] && ! installed "$depends"; then
		unpack "$depends"
		available "$1" "$2"
	fi
	installed "$package"
	if [ "$have" = "$version" ]; then
		[ "$verb" != install ] || echo "$package is already the newest version ($version)."
	elif [ -n "$simulate" ]; then
		echo "Inst $package ${have:+[$have] }($version localhost [all])"
		echo "Conf $package ($version localhost [all])"
	else
		echo "Unpacking $package ($version) ${have:+over ($have) }..."
		cp -R "$SHARED/repo/${package}_$version/files/." "$ROOT" || fail "Could not unpack $package"
		record "$package" "$version" "${selection:-install}" half-configured
	fi
}

remove() {
	if ! installed "$1"; then
		echo "Package '$1' is not installed, so not removed"
	elif [ -n "$simulate" ]; then
		echo "Remv $1 [$have]"
	else
		echo "Removing $1 ($have) ..."
		while read -r path; do
			rm -f "$ROOT/$path"
		done <"$SHARED/repo/$1_$have/list"
		rm "$database/$1"
	fi
}

split() {
	name=${1%%=*} pin=
	[ "$name" = "$1" ] || pin=${1#*=}
}

for word in $wanted; do
	split "$word"
	available "$name" || fail "Unable to locate package $name"
	available "$name" "$pin" || fail "Version '$pin' for '$name' was not found"
done

echo 'Reading package lists...'
case $verb in
update | clean | autoclean | autoremove) exit ;;
install) for word in $wanted; do split "$word" && unpack "$name" "$pin"; done ;;
remove | purge) for word in $wanted; do remove "$word"; done ;;
upgrade | dist-upgrade | full-upgrade)
	installed_names
	for name in $names; do
		installed "$name"
		[ "$selection" = hold ] || unpack "$name"
	done
	;;
*) unsupported "$verb" ;;
esac
[ -n "$simulate" ] || configure_pending || fail 'Sub-process /usr/bin/dpkg returned an error code (1)'
