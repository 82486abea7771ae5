# A lease is a file that names its holder on line 1, then lists the processes that keep it
# alive: the shell and its jobs. A contender writes its own file before it looks for others,
# so two can never both miss each other.

# plan_lease PREFIX HOLDER; HOLDER starts with the job's key.
plan_lease() {
	plan_name=$1$plan_token plan_holder=$2 plan_leased=
	plan_each_temporary plan_announce
	plan_each_temporary plan_find_rival || return 0
	[ -z "$plan_leased" ] || rm -f "$plan_leased"
	plan_leased=
	plan_say note held "$plan_rival"
	return 1
}

plan_announce() {
	[ -w "$1" ] && plan_stamp $$ || return
	plan_file=$1/$plan_name
	if plan_ours "$plan_file" || (umask 077; set -C; printf '%s\n' "$plan_holder" "$$ $plan_start $plan_boot" >"$plan_file"); then
		plan_leased=$plan_file
	else
		rm -f "$plan_file"
		return 1
	fi
} 2>/dev/null

plan_find_rival() {
	for plan_file in "$1"/.plan-lease-*; do
		[ "$plan_file" != "$plan_leased" ] && [ -f "$plan_file" ] && plan_ours "$plan_file" || continue
		plan_lease_lives <"$plan_file"
		case $? in
		0) [ "${plan_rival%% *}" = "${plan_holder%% *}" ] || return 0 ;;
		1) rm -f "$plan_file" ;;
		esac
	done
	return 1
} 2>/dev/null

# Status 0: held. 1: its processes are gone. 2: still being written.
plan_lease_lives() {
	read -r plan_rival || return 2
	set -- 2
	while read -r plan_pid plan_since plan_of; do
		[ "$plan_of" = "$plan_boot" ] && plan_alive "$plan_pid" "$plan_since" && return
		set -- 1
	done
	return "$1"
}
