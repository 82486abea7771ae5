# Prints those lines of the function plan_search that grep -F "$@" finds.
: "${failed?}"

# A pipe would hide the query's exit status, so a failure is a line of the output.
{ plan_search '' || echo "$failed"; } | grep -F "$@"
[ $? -le 1 ]
