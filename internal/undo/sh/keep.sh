# Keeps things, or only checks that it could. store.sh runs first.
# shellcheck disable=SC2030,SC2031,SC2034 # each thing has its subshell, and store.sh reads what is set here
: "${undo_root?}" "${undo_job?}" "${undo_format?}" "${undo_run?}" "${undo_call?}" "${undo_label?}" "${undo_max?}" "${undo_reserve?}" "${undo_minutes?}"

undo_fail() { printf '%s\n' "$*" >&2; exit 1; }

# Sets $undo_left to the KiB that the bound leaves, and $undo_free to those that the disk does.
undo_measure() {
	undo_left=$undo_max
	for undo_file in "$undo_root"/*/size; do
		if [ -s "$undo_file" ] && read -r undo_size <"$undo_file"; then undo_left=$((undo_left - undo_size)); fi
	done
	undo_place=$undo_root
	while [ ! -d "${undo_place:-/}" ]; do undo_place=${undo_place%/*}; done
	undo_free=$undo_max
	if undo_disk=$(stat -f -c '%a * %S / 1024' "${undo_place:-/}" 2>/dev/null); then
		# shellcheck disable=SC2004 # it holds an expression
		undo_free=$(($undo_disk - undo_reserve))
	fi
}

# The things of one request add up in a file, or in a test run not at all.
room() {
	undo_taken=0
	[ ! -s "$undo_new.size" ] || read -r undo_taken <"$undo_new.size"
	undo_taken=$((undo_taken + $1))
	if [ "$undo_taken" -gt "$undo_left" ]; then
		undo_fail "$subject needs $1 KiB, and a host keeps at most $((undo_max / 1024)) MiB; 'plan undo --forget JID' frees what an earlier job has kept"
	fi
	[ "$undo_taken" -le "$undo_free" ] || undo_fail "$subject needs $1 KiB, and the disk of $undo_root is too full for that"
	[ -n "$undo_dry" ] || echo "$undo_taken" >"$undo_new.size"
}

undo_prune() {
	find "$undo_root" -mindepth 2 -maxdepth 2 -name log -mmin +"$undo_minutes" 2>/dev/null | while IFS= read -r undo_old; do
		[ "${undo_old%/*}" = "$undo_job" ] || undo_remove "${undo_old%/*}"
	done
}

undo_mark_foreign() {
	{ [ -s "$entry/after" ] && [ ! -e "$entry/done" ]; } || return 0
	{ undo_look && undo_is after; } 2>/dev/null || : >"$entry/foreign"
}

# undo_begin FIRST: a session's first request also removes what is too old, and notes what others have changed meanwhile.
undo_begin() {
	umask 077
	undo_dry='' undo_new=$undo_job/new.$undo_call
	[ -d "$undo_job" ] || mkdir -p "$undo_job" || exit
	{ [ -O "$undo_job" ] && [ ! -h "$undo_root" ]; } || undo_fail "$undo_root is not this user's own folder"
	undo_check_format
	[ -s "$undo_job/format" ] || echo "$undo_format" >"$undo_job/format" || exit
	: >>"$undo_job/log" && : >"$undo_new" && : >"$undo_new.size" || exit
	if [ -n "$1" ]; then (undo_prune; undo_each undo_mark_foreign); fi
	trap undo_drop EXIT
	undo_measure
}

undo_begin_dry() {
	undo_dry=1 undo_new=/dev/null
	undo_measure
	[ -w "${undo_place:-/}" ] || undo_fail "$undo_root cannot be written"
}

# A request keeps all of its things or none.
undo_drop() {
	while read -r undo_id; do [ -e "$undo_job/${undo_id%.*}" ] || undo_remove "${undo_job:?}/$undo_id"; done <"$undo_new"
	rm -f "$undo_new" "$undo_new.size"
}

# undo_use HASH FLAGS NAME SCRIPT sets the kind of the things that follow. It runs in a subshell.
undo_use() {
	undo_kind=$1 undo_flags=$2 undo_name=$3 undo_notes=/dev/stdout
	undo_defaults
	eval "$4"
	# shellcheck disable=SC2317,SC2329 # kinds call it
	if [ -n "$undo_dry" ]; then cannot() { printf '%s\n' "$*"; }
	elif [ ! -s "$undo_job/kind.$1" ]; then
		printf '%s\n' "$4" >"$undo_new.kind" && undo_flush "$undo_new.kind" && mv -f "$undo_new.kind" "$undo_job/kind.$1" || exit
	fi
}

# undo_keep KEY SUBJECT DATA does nothing if it has been done.
undo_keep() {
	[ -n "$undo_dry" ] || [ ! -e "$undo_job/$1" ] || return 0
	undo_key=$1 undo_count=0 subject=$2 data=$3
	each || exit
}

thing() {
	undo_count=$((undo_count + 1))
	(
		subject=$1 data=${2-}
		if [ -n "$undo_dry" ]; then check; exit; fi
		entry=$undo_job/$undo_key.$undo_count
		undo_notes=$entry/cannot
		echo "$undo_key.$undo_count" >>"$undo_new" || exit
		[ ! -e "$entry" ] || undo_remove "$entry"
		mkdir "$entry" && printf %s "$subject" >"$entry/subject" && printf %s "$data" >"$entry/data" &&
			echo "$undo_kind $undo_flags $undo_name $undo_run $undo_call $undo_label" >"$entry/about" || exit
		if undo_has l; then : >"$undo_job/last.$undo_run.$undo_key.$undo_count" || exit; fi
		(check) >&2 && (save) >&2 && undo_now=$(state) && undo_note before
	) </dev/null || exit
}

# The entries count only once they are on the disk.
undo_commit() {
	[ -s "$undo_new" ] || return 0
	cd "$undo_job" || exit
	undo_size=0
	[ ! -s size ] || read -r undo_size <size
	# shellcheck disable=SC2046 # IDs have no spaces
	set -- $(cat "$undo_new")
	undo_sync "$@" || exit
	undo_size=$(du -sk "$@" | { while read -r undo_one _; do undo_size=$((undo_size + undo_one)); done; echo "$undo_size"; })
	echo "$undo_size" >size && printf '%s\n' "$@" >>log || exit
	for undo_id; do : >"${undo_id%.*}" || exit; done
	undo_flush format log size . .. ../..
}

# undo_seal_keys KEY... ends a state's work on those things.
undo_seal_keys() {
	umask 077
	for undo_key; do
		undo_count=1
		while undo_open "$undo_key.$undo_count"; do
			undo_seal || exit
			undo_count=$((undo_count + 1))
		done
	done
}

# At the end of a run, what its later states have done to a thing is the job's doing too.
undo_reseal() {
	{ [ -s "$entry/made" ] && [ ! -e "$entry/done" ] && [ ! -e "$entry/foreign" ]; } || return 0
	undo_look && undo_note after
}
