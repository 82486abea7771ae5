#!/bin/sh
# A stand-in for apk, which Debian does not package. It installs the fixtures in /srv/apk, keeps apk's
# database and world file, and prints the forms of apk-tools 2.14. It has no network, signatures or package files.
database=/lib/apk/db/installed

verb='' wanted='' simulate='' upgrade=''
while [ $# -gt 0 ]; do
	case $1 in
	--no-progress | --force-refresh | --allow-untrusted | --purge) ;;
	--simulate) simulate=1 ;;
	--upgrade) upgrade=1 ;;
	-l) shift ;;
	-*) verb="option $1" && break ;;
	*) if [ -z "$verb" ]; then verb=$1; else wanted="$wanted $1"; fi ;;
	esac
	shift
done

installed() { sed -n "/^P:$1\$/{n;s/^V://p}" $database; }
names() { sed -n 's/^P://p' $database; }
# versions NAME lists them from old to new.
versions() { for folder in "/srv/apk/$1"-[0-9]*; do [ ! -d "$folder" ] || echo "${folder#"/srv/apk/$1"-}"; done; }
newest() { versions "$1" | tail -n 1; }

# choose ENTRY prints NAME=VERSION for an entry of the world, after what that depends on.
choose() {
	name=${1%%=*}
	provider=$(grep -lx "$name" /srv/apk/*/provides | sed -n '$s|/srv/apk/\(.*\)-[0-9].*|\1|p')
	name=${provider:-$name}
	version=$(installed "$name")
	case "$verb$upgrade $wanted " in upgrade* | add1*" $name "*) version='' ;; esac
	case $1 in *=*) version=${1#*=} ;; esac
	version=${version:-$(newest "$name")}
	if [ ! -d "/srv/apk/$name-$version" ]; then
		printf 'ERROR: unable to select packages:\n  %s (no such package):\n    required by: world[%s]\n' "$name" "$1" >&2
		return 1
	fi
	read -r depends <"/srv/apk/$name-$version/depends"
	[ -z "$depends" ] || (choose "$depends") || return
	echo "$name=$version"
}

forget() {
	old=/srv/apk/$1-$(installed "$1")/files
	[ ! -d "$old" ] || (cd "$old" && find . ! -type d | (cd / && xargs rm -f))
	rmdir /usr/lib/modules/* 2>/dev/null
	sed -i "/^P:$1\$/,/^\$/d" $database
}

unpack() {
	forget "$1"
	cp -R "/srv/apk/$1-$2/files/." /
	flags=''
	if ! ROOT='' sh "/srv/apk/$1-$2/configure"; then
		echo "ERROR: $1-$2.post-install: script exited with error 1" >&2
		flags=s
	fi
	printf 'P:%s\nV:%s\nA:x86_64\np:%s\nf:%s\n\n' "$1" "$2" "$(cat "/srv/apk/$1-$2/provides")" $flags >>$database
}

# commit ENTRY... makes that the world.
commit() {
	chosen=$(for entry; do choose "$entry" || exit; done) || exit
	steps=$(
		for name in $(names); do echo "$chosen" | grep -q "^$name=" || echo "$name="; done
		for step in $(echo "$chosen" | awk -F= '!seen[$1]++'); do [ "$(installed "${step%=*}")" = "${step#*=}" ] || echo "$step"; done
	)
	count=0
	for step in $steps; do
		name=${step%=*} new=${step#*=} have=$(installed "${step%=*}") count=$((count + 1))
		case $have:$new in
		:*) doing="Installing $name ($new)" ;;
		*:) doing="Purging $name ($have)" ;;
		*:"$(newest "$name")") doing="Upgrading $name ($have -> $new)" ;;
		*) doing="Downgrading $name ($have -> $new)" ;;
		esac
		echo "($count/$(echo "$steps" | wc -l)) $doing"
		if [ -n "$simulate" ]; then :; elif [ -n "$new" ]; then unpack "$name" "$new"; else forget "$name"; fi
	done
	[ -n "$simulate" ] || printf '%s\n' "$@" | sort >/etc/apk/world
	summary="0 MiB in $(names | wc -l) packages"
	if grep -q '^f:s' $database; then echo "1 error; $summary" && exit 1; fi
	echo "OK: $summary"
}

others=$(cat /etc/apk/world)
for entry in $wanted; do others=$(echo "$others" | grep -v "^${entry%%=*}\(=\|\$\)"); done

# shellcheck disable=SC2086 # the lists are split on purpose
case $verb in
update) echo "OK: $(find /srv/apk -name configure | wc -l) distinct packages available" ;;
add) commit $others $wanted ;;
del | upgrade) commit $others ;;
policy)
	for name in $wanted; do
		[ -z "$(newest "$name")" ] || echo "$name policy:"
		versions "$name" | sed 's|.*|  &:\n    /srv/apk|'
	done
	;;
version)
	echo 'Installed:                                Available:'
	for name in $(names); do
		[ "$(installed "$name")" = "$(newest "$name")" ] || printf '%-40s< %s \n' "$name-$(installed "$name")" "$(newest "$name")"
	done
	;;
*) echo "ERROR: this stand-in for apk has no $verb" >&2 && exit 99 ;;
esac
