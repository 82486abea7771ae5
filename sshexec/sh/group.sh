# plan_read_parts NAME FROM PREFIX CAP [LAST] prints a group's process ID and its log, and then the output of the
# parts from FROM on. That of the last to have started is printed only with LAST. It runs in a subshell.
# One head prints all files. Its headers cannot be forged, as PREFIX is a random spelling of "./".
# shellcheck disable=SC2034,SC2154 # shared with job.sh
plan_read_parts() {
	plan_name=$1 plan_from=$2 plan_prefix=$3 plan_cap=$4 plan_whole=${5-} plan_files='' plan_previous='' plan_pid=''
	plan_each_place plan_find_job && cd "$plan_dir" && [ -f log ] || exit
	read -r plan_pid _ <record
	echo "$plan_pid"
	while read -r plan_number plan_kind plan_status; do
		echo "$plan_number $plan_status"
		plan_list_output
		[ "$plan_number" != withdrawn ] && [ "$plan_kind" != look ] && [ "$plan_number" -ge "$plan_from" ] && plan_previous=$plan_number
	done <log
	[ -z "$plan_whole" ] || plan_list_output
	# shellcheck disable=SC2086 # these names have no spaces
	[ -z "$plan_files" ] || exec head -c "$plan_cap" /dev/null $plan_files
}

plan_list_output() {
	for plan_file in ${plan_previous:+"$plan_previous.out" "$plan_previous.err"}; do
		[ -e "$plan_file" ] || exit
		[ ! -s "$plan_file" ] || plan_files="$plan_files $plan_prefix$plan_file"
	done
	plan_previous=
}
