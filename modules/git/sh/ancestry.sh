# Prints whether $commit descends from $base, and its full ID. Any commit descends from an empty base.
: "${dir?}" "${base?}" "${commit?}"

cd "$dir" || exit
commit=$(git rev-parse -q --verify "$commit^{commit}") || { means_no $?; printf unfetched; exit 0; }
if [ -z "$base" ] || git merge-base --is-ancestor "$base" "$commit"; then printf 'descendant '; else means_no $?; printf 'diverged '; fi
printf %s "$commit"
