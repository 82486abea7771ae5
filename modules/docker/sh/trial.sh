# Describes the container that the function create makes, which is never started, and removes it again. engine.sh runs first.
: "${spare?}"

engine rm -v "$spare" >/dev/null 2>&1
new=$(create "$spare") || exit
engine container inspect "$new"
status=$?
engine rm -v "$new" >/dev/null
exit "$status"
