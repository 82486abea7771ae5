# The package database, for the stand-ins of apt and dpkg.
#   $SHARED/repo/index          NAME VERSION DEPENDS PROVIDES, from old to new; "-" for none
#   $SHARED/repo/NAME_VERSION/  files/, their list, and the script "configure"
#   $ROOT/var/packages/NAME     VERSION install|hold installed|half-configured
database=$ROOT/var/packages

# installed NAME sets have, selection and state.
installed() {
	have= selection= state=
	[ -f "$database/$1" ] && read -r have selection state <"$database/$1"
}

# available NAME [VERSION] sets package, version, depends and provides, from the newest that fits.
available() {
	package= version= depends= provides=
	while read -r a b c d; do
		if { [ "$a" = "$1" ] || [ "$d" = "$1" ]; } && [ "$b" = "${2:-$b}" ]; then
			package=$a version=$b depends=${c#-} provides=${d#-}
		fi
	done <"$SHARED/repo/index"
	[ -n "$package" ]
}

installed_names() {
	names=
	for file in "$database"/*; do
		[ ! -f "$file" ] || names="$names ${file##*/}"
	done
}

# record NAME VERSION SELECTION STATE
record() {
	echo "$2 $3 $4" >"$database/$1"
}

# configure NAME
configure() {
	installed "$1"
	echo "Setting up $1 ($have) ..."
	if ROOT=$ROOT /bin/sh "$SHARED/repo/$1_$have/configure"; then
		record "$1" "$have" "$selection" installed
	else
		printf 'dpkg: error processing package %s (--configure):\nErrors were encountered while processing:\n %s\n' "$1" "$1" >&2
		return 1
	fi
}

configure_pending() {
	failed=0
	installed_names
	for pending in $names; do
		installed "$pending"
		[ "$state" = installed ] || configure "$pending" || failed=1
	done
	return $failed
}
