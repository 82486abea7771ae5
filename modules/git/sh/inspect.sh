# Prints what is at $dir, which is a repository if it holds $mark.
# For a repository it prints seven sections, with NUL bytes between them.
: "${dir?}" "${mark?}"

if [ ! -e "$dir/$mark" ]; then
	if [ -d "$dir" ]; then
		inside=$(ls -A "$dir/")
		[ -z "$inside" ] || { printf occupied; exit; }
	elif [ -e "$dir" ]; then printf file; exit; fi
	printf vacant; exit
fi
cd "$dir" || exit
git rev-parse --git-dir >/dev/null
printf 'repository\0'
head=$(git rev-parse -q --verify HEAD) || means_no $?; printf '%s\0' "$head"
git symbolic-ref -q HEAD || means_no $?; printf '\0'
[ ! -e .git ] || [ -z "$head" ] || git diff --ignore-submodules --name-only HEAD --; printf '\0'
# Submodules that cannot be examined count as missing: a state that wants them then fails with git's reason.
[ ! -e .gitmodules ] || git submodule status --recursive || echo -; printf '\0'
settings=$(git config --local --get-regexp '^(remote\..*\.url|branch\..*\.(remote|merge))$') || means_no $?
# sed takes the passwords out of URLs.
printf %s "$settings" | sed 's,\(https*://\)[^/]*@,\1,'; printf '\0'
git show-ref -d || means_no $?
