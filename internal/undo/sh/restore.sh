# Tells how entries stand, and puts them back. store.sh runs first.
: "${undo_root?}" "${undo_job?}" "${undo_id?}" "${entry?}" "${subject?}" "${undo_run?}" "${undo_name?}" "${undo_flags?}"
: "${undo_call?}" "${undo_label?}" "${undo_now?}" "${undo_text?}" "${undo_nl?}" "${undo_by?}" "${undo_only?}"

undo_wanted() { [ -z "$undo_only" ] || [ "$undo_only" = "$undo_run" ]; }

# Sets $undo_me to what tells a process from all others, also those of other boots.
undo_process() {
	undo_me=$1
	if { read -r undo_boot </proc/sys/kernel/random/boot_id && read -r undo_stat <"/proc/$1/stat"; } 2>/dev/null; then
		set -f
		# shellcheck disable=SC2086 # it is split into fields
		set -- "$1" ${undo_stat##*) }
		set +f
		[ "$2" = Z ] || undo_me="$1 $undo_boot ${21}"
	elif kill -0 "$1" 2>/dev/null; then undo_me="$1 alive"
	fi
}

undo_is_busy() {
	{ read -r undo_holder <"$entry/began"; } 2>/dev/null || return
	undo_process "${undo_holder%% *}"
	[ "$undo_holder" = "$undo_me" ]
}

# Sets $undo_how to one word. It may leave the present state in $undo_now.
undo_judge() {
	if undo_has l; then if [ -s "$entry/due" ]; then undo_how=due; else undo_how=idle; fi
	elif [ -e "$entry/done" ]; then undo_how='done'
	elif undo_has n; then undo_how=note
	elif [ -e "$entry/began" ]; then if undo_is_busy; then undo_how=busy; else undo_how=begun; fi
	elif ! undo_look 2>/dev/null; then undo_how=unreadable
	elif [ "$undo_now" = stateless ]; then if [ -s "$entry/made" ]; then undo_how=after; else undo_how=unsealed; fi
	elif undo_is before; then if undo_is after; then undo_how=both; else undo_how=before; fi
	elif [ ! -s "$entry/made" ]; then undo_how=unsealed
	elif undo_is after || undo_is made; then undo_how=after
	elif [ -e "$entry/foreign" ]; then undo_how=foreign
	else undo_how=changed
	fi
}

undo_describe() {
	undo_wanted || return 0
	undo_judge
	undo_read "$entry/done"
	undo_closer=$undo_text
	undo_read "$entry/cannot"
	printf '%s\0' "$undo_id" "$undo_how" "$undo_flags" "$undo_name" "$undo_run" "$undo_call" "$undo_label" "$subject" "$undo_text" "$undo_closer"
}

undo_survey() {
	undo_check_format
	if [ -d "$undo_job" ]; then
		[ -r "$undo_job/log" ] || { echo "$undo_job/log cannot be read" >&2; exit 1; }
		undo_each undo_describe || exit
	elif [ -d "${undo_root%/*}" ] && [ ! -x "${undo_root%/*}" ]; then echo "${undo_root%/*} cannot be read" >&2; exit 1
	fi
	printf end
}

undo_wake_last() {
	for undo_file in "$undo_job/last.$undo_run".*; do
		undo_file=$undo_job/${undo_file##*/last."$undo_run".}
		[ ! -d "$undo_file" ] || [ -s "$undo_file/due" ] || { echo due >"$undo_file/due" && undo_flush "$undo_file/due"; }
	done
}

undo_close() {
	if undo_has l; then : >"$entry/due"; else printf %s "$undo_by" >"$entry/done"; fi || return
	undo_flush "$entry"
	undo_remove "$entry/began"
	undo_has l || undo_remove "$entry/saved" "$entry/data"
}

# Only one process works on an entry, and a mark of that outlasts a crash.
undo_claim() {
	if [ -e "$entry/began" ]; then undo_is_busy && return 1; rm -f "$entry/began"; fi
	(set -C; echo "$undo_self" >"$entry/began") 2>/dev/null || return
	[ ! -e "$entry/done" ] || { rm -f "$entry/began"; return 1; }
	undo_flush "$entry/began" "$entry"
}

undo_restore_noting() {
	# shellcheck disable=SC2034 # cannot reads it
	undo_notes=$entry/left
	umask "$undo_umask"
	restore
}

# Sets $undo_how to what came of it, and $undo_why.
undo_put_back() {
	if ! undo_claim; then
		undo_how=busy
		[ -e "$entry/began" ] || [ -e "$entry/done" ] || undo_how=failed undo_why="$entry cannot be written"
		return
	fi
	undo_was=stateless
	if ! undo_has l; then undo_wake_last; elif undo_look 2>/dev/null; then undo_was=$undo_now; fi
	: >"$entry/left"
	undo_how=restored
	# Not a pipe, which a daemon that it starts would keep open.
	if ! undo_do undo_restore_noting >/dev/null 2>"$entry/errors"; then
		undo_how=failed undo_why=$(tail -c 2000 "$entry/errors")
	elif undo_look 2>/dev/null && { [ "$undo_now" = stateless ] || undo_is before; }; then undo_why=$(cat "$entry/left")
	elif [ -s "$entry/left" ]; then undo_how=left undo_why=$(cat "$entry/left")
	else undo_how=failed undo_why='it still differs from what it was'
	fi
	if [ "$undo_how" = restored ]; then
		[ -z "$undo_why" ] || printf '%s\n' "$undo_why" >>"$entry/cannot"
		# What comes last may have found nothing to do.
		if [ "$undo_was" != stateless ] && [ "$undo_was" = "$undo_now" ] && [ -z "$undo_why" ]; then undo_how=before; fi
		undo_close || undo_how=failed undo_why="it was put back, but $entry cannot be written"
	else
		# What this try has done is nobody else's change.
		if undo_look 2>/dev/null; then undo_note after; fi
		rm -f "$entry/began"
	fi
}

# Tells whether one of the entries in $undo_stuck, which are later and not put back, overlaps the open one.
# To put that back some other time would bring this one's change back with it.
undo_is_held() {
	for undo_other in $undo_stuck; do
		{ read -r _ _ undo_other_name _ <"$undo_job/$undo_other/about" && [ "$undo_other_name" = "$undo_name" ]; } || continue
		undo_read "$undo_job/$undo_other/subject"
		[ "$undo_text" != "$subject" ] || return 0
		if undo_has p; then
			case $undo_text in "$subject"/*) return 0;; esac
			case $subject in "$undo_text"/*) return 0;; esac
		fi
	done
	return 1
}

# undo_entry MODE ID. The modes are: check, which refuses what has changed; trust, for what was found unchanged
# before other things were put back; force; and skip, which only closes the entry.
undo_entry() {
	undo_why='' undo_how=missing
	undo_open "$2" || return 0
	undo_judge
	case $undo_how in done | note | idle | due) ;; *) if undo_is_held; then undo_how=held; fi;; esac
	case $1:$undo_how in
	*:done | *:note | *:idle | *:busy | *:held) ;;
	skip:* | *:before | *:both)
		undo_has l || undo_wake_last
		undo_how=before
		undo_close || undo_how=failed undo_why="$entry cannot be written";;
	force:* | *:after | *:due | trust:changed | trust:foreign) undo_put_back;;
	*:begun) undo_has o || undo_put_back;;
	esac
	case $undo_how in restored | before | done | note | idle) ;; *) undo_stuck="$undo_stuck $2";; esac
}

undo_start() {
	undo_check_format
	undo_umask=$(umask) undo_stuck=''
	umask 077
	# $$ is the parent's in a subshell.
	{ read -r undo_self _ </proc/self/stat; } 2>/dev/null || undo_self=$$
	undo_process "$undo_self"
	undo_self=$undo_me
}

undo_resize() { [ ! -d "$undo_job" ] || du -sk "$undo_job" | { read -r undo_size _ && echo "$undo_size" >"$undo_job/size"; }; }

# undo_entries LATER MODE ID [MODE ID]... LATER lists the entries that were to be put back before these.
# The mode "again" stands or falls with the entry before it, if that was due.
undo_entries() {
	undo_start
	undo_ran=idle
	for undo_other in $1; do [ -e "$undo_job/$undo_other/done" ] || undo_stuck="$undo_stuck $undo_other"; done
	shift
	while [ $# -gt 0 ]; do
		case $1:$undo_ran in
		again:restored | again:before) undo_entry skip "$2";;
		again:idle) undo_entry trust "$2";;
		again:*) undo_how=idle undo_why='';;
		*) undo_entry "$1" "$2";;
		esac
		[ "$undo_ran" != idle ] || undo_ran=$undo_how
		printf '%s\0' "$2" "$undo_how" "$undo_why"
		shift 2
	done
	undo_resize
	printf end
}

undo_line_up() {
	undo_wanted || return 0
	if undo_has l; then
		case $undo_seen in
		*"$undo_nl$undo_name $subject$undo_nl"*) undo_last="$undo_last skip:$undo_id";;
		*) undo_last="$undo_last trust:$undo_id" undo_seen="$undo_seen$undo_name $subject$undo_nl";;
		esac
		return
	fi
	if undo_has a; then undo_seal 2>/dev/null; fi
	undo_judge
	case $undo_how in after | both) undo_first="trust:$undo_id $undo_first";; *) undo_first="check:$undo_id $undo_first";; esac
}

# Puts back what a host may by itself. It prints a line for each entry, and fails unless all of those are back.
undo_alone() {
	undo_start
	undo_first='' undo_last='' undo_seen=$undo_nl undo_whole=0
	undo_each undo_line_up
	for undo_item in $undo_first $undo_last; do
		undo_open "${undo_item#*:}" || continue
		if undo_has a; then
			undo_entry "${undo_item%:*}" "${undo_item#*:}"
			case $undo_how in restored | before | done | idle) ;; *) undo_whole=1;; esac
		else
			undo_how=stays undo_why=''
			[ ! -e "$entry/done" ] || undo_how='done'
		fi
		printf %s "$undo_how $undo_name $subject${undo_why:+: $undo_why}" | tr '\n' ' '
		echo
	done
	undo_resize
	return "$undo_whole"
}
