# Where files go on a host. Each plan_each_* calls COMMAND... PLACE for one place after
# another, until it succeeds, and leaves that place in plan_place.
case ${TMPDIR-} in /*) plan_tmp=${TMPDIR%/} ;; *) plan_tmp= ;; esac
# The $TMPDIR of the login that sent a job, which the controller sets if it was another.
plan_old_tmp=

plan_ours() { [ -O "$1" ] && [ ! -h "$1" ]; }
plan_writable() { [ -w "$1" ]; }
# plan_has NAME PLACE
plan_has() { plan_ours "$2/$1"; }

# plan_write_private FILE FORMAT ARGUMENT... prints to a new file, unless we have one of that
# name. It sets plan_file.
plan_write_private() {
	plan_file=$1
	shift
	[ -w "${plan_file%/*}" ] || return
	plan_ours "$plan_file" && return
	# shellcheck disable=SC2059 # the caller gives the format
	(umask 077; set -C; printf "$@" >"$plan_file") || { rm -f "$plan_file"; return 1; }
} 2>/dev/null

# Sets plan_store to a private folder that outlasts a boot and the cleaning of temporary
# folders, or to nothing.
plan_make_store() {
	plan_store=/var/lib/sshplan
	[ -O /var/lib ] && plan_store_is_usable && return
	plan_store=${HOME-}/.sshplan
	[ -O "${HOME-}" ] && plan_home_is_local && plan_store_is_usable && return
	plan_store=
} 2>/dev/null
plan_store_is_usable() {
	[ -d "$plan_store" ] || mkdir -m 700 "$plan_store"
	plan_ours "$plan_store" && [ -w "$plan_store" ]
}

# Other machines may share a home on the network, and a logout may unmount an encrypted one.
plan_home_is_local() {
	case ${plan_home_type=$(exec stat -f -c %T "$HOME")} in
	nfs* | cifs | smb* | *afs | ceph | lustre | gpfs | gfs* | ocfs2 | fuse* | ecryptfs) return 1 ;;
	esac
}

plan_each_scratch() {
	for plan_place in "$plan_tmp" /var/tmp /tmp /run /dev/shm "${HOME-}"; do
		[ -d "$plan_place" ] && "$@" "$plan_place" && return
	done
	return 1
}

# The store first.
plan_each_lasting() {
	plan_make_store
	plan_place=$plan_store
	{ [ -n "$plan_place" ] && "$@" "$plan_place"; } || plan_each_scratch "$@"
}

# Those that a boot empties first. Root starts with /run, which nobody cleans.
plan_each_volatile() {
	plan_place=/run
	{ [ -O /run ] && "$@" /run; } || plan_each_temporary "$@"
}
plan_each_temporary() {
	for plan_place in "$plan_tmp" /run /tmp /var/tmp /dev/shm "${HOME-}"; do
		[ -d "$plan_place" ] && "$@" "$plan_place" && return
	done
	return 1
}

# Every place that may hold a file of ours. It makes none.
plan_each_place() {
	for plan_place in /var/lib/sshplan "${HOME-}/.sshplan" "$plan_old_tmp"; do
		[ -d "$plan_place" ] && "$@" "$plan_place" && return
	done
	plan_each_scratch "$@"
}

# plan_sweep PATTERN... runs one rm for our files of those names, in every place.
plan_sweep() {
	plan_patterns=$*
	set --
	for plan_place in /var/lib/sshplan "${HOME-}/.sshplan" "$plan_old_tmp" "$plan_tmp" /var/tmp /tmp /run /dev/shm "${HOME-}"; do
		[ -d "$plan_place" ] || continue
		set -f
		for plan_pattern in $plan_patterns; do
			set +f
			for plan_file in "$plan_place"/$plan_pattern; do
				plan_ours "$plan_file" && set -- "$@" "$plan_file"
			done
		done
		set +f
	done
	[ $# = 0 ] || rm -rf "$@" 2>/dev/null
}
