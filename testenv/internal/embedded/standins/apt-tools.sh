# apt-cache, apt-mark, dpkg and dpkg-query, over the fixture packages.
. "$SHARED/packages.sh"

verb= wanted= format='${Package}\t${Version}\n'
while [ $# -gt 0 ]; do
	case $1 in
	-o) shift ;;
	-f | --showformat) shift && format=$1 ;;
	--showformat=* | -f=*) format=${1#*=} ;;
	-f*) format=${1#-f} ;;
	-q | -qq | -a | --pending | --force-* | --) ;;
	*) if [ -z "$verb" ]; then verb=$1; else wanted="$wanted $1"; fi ;;
	esac
	shift
done

# describe NAME fills in dpkg-query's format.
describe() {
	available "$1" "$have"
	rest=$format line=
	while [ "$rest" != "${rest#*\$\{}" ]; do
		line=$line${rest%%\$\{*} rest=${rest#*\$\{}
		case ${rest%%\}*} in
		Package | binary:Package) line=$line$1 ;;
		Version) line=$line$have ;;
		Architecture) line=${line}all ;;
		Status) line="$line$selection ok $state" ;;
		db:Status-Status) line=$line$state ;;
		db:Status-Want) line=$line$selection ;;
		Depends) line=$line$depends ;;
		Provides) line=$line$provides ;;
		esac
		rest=${rest#*\}}
	done
	printf %b "$line$rest"
}

policy() {
	available "$1" || return 0
	installed "$1"
	[ "$package" = "$1" ] || version='(none)'
	printf '%s:\n  Installed: %s\n  Candidate: %s\n  Version table:\n' "$1" "${have:-(none)}" "$version"
	table=
	while read -r a b _; do
		mark='   '
		[ "$b" != "$have" ] || mark='***'
		[ "$a" != "$1" ] || table=" $mark $b 500\n        500 file:/srv/repo ./ Packages\n$table"
	done <"$SHARED/repo/index"
	printf %b "$table"
}

installed_names
status=0
case $program:$verb in
dpkg-query:-W | dpkg-query:--show)
	for name in ${wanted:-$names}; do
		if installed "$name"; then
			describe "$name"
		else
			echo "dpkg-query: no packages found matching $name" >&2
			status=1
		fi
	done
	;;
dpkg:--print-architecture) echo amd64 ;;
dpkg:--print-foreign-architectures) ;;
dpkg:--set-selections) while read -r name choice; do ! installed "$name" || record "$name" "$have" "$choice" "$state"; done ;;
dpkg:--configure) configure_pending || status=1 ;;
apt-cache:policy) for name in $wanted; do policy "$name"; done ;;
apt-mark:showhold) for name in $names; do installed "$name" && [ "$selection" = install ] || echo "$name"; done ;;
apt-mark:hold) for name in $wanted; do installed "$name" && record "$name" "$have" hold "$state" || status=100; done ;;
apt-mark:unhold) for name in $wanted; do installed "$name" && record "$name" "$have" install "$state" || status=100; done ;;
*) unsupported "$verb" ;;
esac
exit $status
