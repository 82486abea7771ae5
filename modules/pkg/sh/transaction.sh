# Runs the function plan_change between two calls of plan_list, so that its changes are
# known even if the link is lost. After $plan_mark come the old records with "<" and the new with "+".
: "${plan_mark?}"

before=$(plan_list '<') || exit
plan_change
status=$?
after=$(plan_list +) || exit
printf %s "$plan_mark"
# awk only makes the output smaller: it keeps the packages that differ or are broken.
# shellcheck disable=SC2016 # the $ signs are awk's
printf '%s\n' "$before" "$after" | if command -v awk >/dev/null; then exec awk -F '\t' '
{ line[NR] = $0; name[NR] = $2; count[substr($0, 2)] += substr($0, 1, 1) == "+" ? 1 : -1 }
$1 ~ /half-|unpacked/ { keep[$2] = 1 }
END {
for (i = 1; i <= NR; i++) if (count[substr(line[i], 2)]) keep[name[i]] = 1
for (i = 1; i <= NR; i++) if (name[i] in keep) print line[i]
}'; else exec cat; fi
exit $status
