# Sent only when a job without a witness may have to be judged. Such a job was kept in the first
# scratch folder that could be written, and its lease in the first temporary one.
# shellcheck disable=SC2154 # places.sh sets plan_place
plan_each_scratch plan_writable &&
	plan_say note changed "$(date -r "$plan_place" +%s.%N 2>/dev/null)" "$(date +%s.%N 2>/dev/null)"
plan_text=
plan_each_temporary plan_writable && for plan_file in "$plan_place"/.plan-lease-*; do
	plan_ours "$plan_file" && plan_text="$plan_text ${plan_file##*/}"
done
plan_say note leases "$plan_text"
