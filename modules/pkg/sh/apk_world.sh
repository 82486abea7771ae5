# Defines functions over /etc/apk/world, whose entries have the form NAME@TAG=VERSION.

# plan_find NAME sets $entry to the package's entry. If there is none it fails, and sets $entry to the name.
plan_find() {
	while read -r entry; do
		[ "${entry%%[@=\<\>~]*}" != "$1" ] || return 0
	done </etc/apk/world
	entry=$1
	return 1
}

# plan_entry NAME prints the entry without its version.
plan_entry() { plan_find "$1"; printf '%s\n' "${entry%%[=\<\>~]*}"; }

# plan_release NAME... takes the versions out of the entries that have one. The packages stay as they are.
plan_release() {
	for name; do
		shift
		plan_find "$name"
		case $entry in *[=\<\>~]*) set -- "$@" "$(plan_entry "$name")";; esac
	done
	[ $# = 0 ] || apk --no-progress add "$@"
}

# plan_pin NAME... puts the installed versions into the entries.
plan_pin() {
	for name; do
		shift
		# shellcheck disable=SC2016 # the $ signs are awk's
		version=$(awk -v line="P:$name" '$0 == line { found = 1 } found && /^V:/ { print substr($0, 3); exit }' /lib/apk/db/installed) || return
		set -- "$@" "$(plan_entry "$name")=$version"
	done
	apk --no-progress add "$@"
}
