# A lease is two files for each shell that takes it. A contender writes its own before it looks
# for others, so two can never both miss each other.
#
# .plan-hold-ID-TOKEN outlasts a boot. Its lines are:
#   1. the uptime when the holder was last heard of; "ask", "run" (in a request) or "own"; and
#      the time by the holder's clock after which no later boot honours it
#   2. the holder
#   3. its patience, and for how long its shell may hear nothing, in hundredths of a second
#   4. its shell, and from then on its jobs, each as PID, start time and boot
#
# .plan-lease-ID-TOKEN has only the holder and the processes, and holds while one of those lives.
# It is the only kind that the first release reads or writes.
# shellcheck disable=SC2034,SC2154 # the other files share these variables

# plan_lease ID HOLDER LIMITS NOW EXPIRES takes or renews a lease. The last two are by the
# controller's clock. If it fails, the note "held" says for how long, and by whom.
plan_lease() {
	[ "$1" = "${plan_lease_id-}" ] && plan_renew "run $5" && return
	plan_lease_id=$1 plan_holder=$2 plan_limits=$3 plan_date=$4 plan_expires=$5
	plan_hold='' plan_leased='' plan_rival='' plan_inherited='' plan_expired=''
	plan_stamp $$
	plan_uptime
	plan_me="$$ $plan_start $plan_boot"
	plan_each_lasting plan_write_hold
	plan_each_temporary plan_write_lease
	plan_each_place plan_judge_holds
	[ -z "$plan_expired" ] || plan_sweep "$plan_expired"
	# While an earlier shell's lease holds, the others are only asking.
	[ -z "$plan_inherited" ] || plan_rival=
	if [ -n "$plan_rival" ] || plan_each_place plan_find_old_lease; then
		plan_sweep ".plan-lease-$1$plan_token .plan-hold-$1$plan_token"
		plan_hold='' plan_leased=''
		plan_say note held "$plan_rival"
		return 1
	fi
	trap plan_renew EXIT
	# Not TERM: a shell that waits for input would put it off.
	trap exit HUP PIPE
	plan_renew run || :
}

plan_write_hold() {
	plan_write_private "$1/.plan-hold-$plan_lease_id$plan_token" '%14s ask %s\n%s\n%s\n%s\n' \
		"$plan_now" "$plan_expires" "$plan_holder" "$plan_limits" "$plan_me" && plan_hold=$plan_file
}
plan_write_lease() {
	plan_write_private "$1/.plan-lease-$plan_lease_id$plan_token" '%s\n' "$plan_holder" "$plan_me" && plan_leased=$plan_file
}

# plan_judge_holds PLACE sets plan_inherited, plan_rival and plan_expired. It fails, so that every place is seen.
plan_judge_holds() {
	for plan_file in "$1"/.plan-hold-*; do
		{ [ -f "$plan_file" ] && plan_ours "$plan_file"; } || continue
		plan_text=${plan_file##*/.plan-hold-}
		plan_time_left <"$plan_file" || continue
		case $plan_left/$plan_text in
		none/*) plan_expired="$plan_expired .plan-lease-$plan_text .plan-hold-$plan_text" ;;
		*/"$plan_lease_id"*) [ "$plan_doing" = ask ] || plan_inherited=yes ;;
		*) [ -n "$plan_rival" ] && [ "$plan_doing" = ask ] || plan_rival="$plan_left $plan_owner" ;;
		esac
	done
	return 1
} 2>/dev/null

# Reads a hold, and fails if it is still being written. Sets plan_left to "connected", "running"
# (only a job is left), "none", or hundredths of a second.
plan_time_left() {
	read -r plan_heard plan_doing plan_until && read -r plan_owner && read -r plan_patience plan_silence &&
		read -r plan_pid plan_since plan_of || return
	if [ "$plan_of" != "$plan_boot" ]; then
		# A container shares its kernel's uptime, but process 1 is its own.
		plan_left=$((plan_patience - plan_now))
		[ "$plan_init" = - ] || [ "$plan_init" -gt "$plan_now" ] || plan_left=$((plan_left + plan_init))
		plan_until=$(((plan_until - plan_date) * 100))
		[ "$plan_left" -le "$plan_until" ] || plan_left=$plan_until
	elif plan_alive "$plan_pid" "$plan_since" && { [ "$plan_doing" != own ] || [ $((plan_now - plan_heard)) -lt "$plan_silence" ]; }; then
		plan_left=connected
		return
	elif plan_any_alive; then
		plan_left=running
		return
	else
		plan_left=$((plan_heard + plan_patience - plan_now))
	fi
	[ "$plan_doing" != ask ] && [ "$plan_left" -gt 0 ] || plan_left=none
}

# Reads processes. Status 0: one lives. 1: none does. 2: none is listed.
plan_any_alive() {
	set -- 2
	while read -r plan_pid plan_since plan_of; do
		[ "$plan_of" = "$plan_boot" ] && plan_alive "$plan_pid" "$plan_since" && return
		set -- 1
	done
	return "$1"
}

# plan_find_old_lease PLACE looks for another's lease that has no hold to be judged by.
plan_find_old_lease() {
	for plan_file in "$1"/.plan-lease-*; do
		plan_text=${plan_file##*/.plan-lease-}
		case $plan_text in "$plan_lease_id"*) continue ;; esac
		{ [ -f "$plan_file" ] && plan_ours "$plan_file"; } || continue
		plan_each_place plan_has ".plan-hold-$plan_text" && continue
		{ read -r plan_owner; plan_any_alive; } <"$plan_file"
		case $? in
		0) plan_rival="connected $plan_owner"; return 0 ;;
		1) rm -f "$plan_file" ;;
		esac
	done
	return 1
} 2>/dev/null
