# Removes what an earlier process of the run left, but for what a running job still needs.
# The controller sets plan_family and plan_instance, which start the names of this process's files.
# shellcheck disable=SC2154 # set by the controller, and by job.sh

# plan_drop_staged FOLDER fails, so that plan_each_place goes on. It sets plan_kept if a file stays.
plan_drop_staged() {
	for plan_file in "$1/$plan_family"*; do
		case $plan_file in
		*/"$plan_family$plan_instance"-*) ;;
		*.at) plan_ours "$plan_file" && plan_drop_file "$(cat "$plan_file")" && rm -f "$plan_file" ;;
		*) plan_drop_file "$plan_file" ;;
		esac
	done
	return 1
} 2>/dev/null

# The file may have been given to another user by now.
plan_drop_file() {
	[ -f "$1" ] || return 0
	if plan_each_place plan_find_running plan_job_names "${1##*/}"; then
		# shellcheck disable=SC2034 # the request reads it
		plan_kept=yes
		return 1
	fi
	rm -f "$1"
}

# plan_free_lease ID
plan_free_lease() {
	plan_each_place plan_find_running plan_job_holds "$1" || plan_sweep ".plan-lease-$1* .plan-hold-$1*"
}

# plan_find_running TEST WORD PLACE looks for a running job of which "TEST WORD" is true.
plan_find_running() {
	for plan_dir in "$3"/.plan-job-*; do
		plan_ours "$plan_dir" && plan_look && case $plan_state in
		claiming | running) "$1" "$2" && return ;;
		esac
	done
	return 1
}
plan_job_names() { grep -qsF -e "$1" "$plan_dir"/run.*; }
plan_job_holds() { plan_each_place plan_lease_lists_job "$1"; }
plan_lease_lists_job() { grep -qs -e "^$plan_pid $plan_since " "$2/.plan-hold-$1"* "$2/.plan-lease-$1"*; }
