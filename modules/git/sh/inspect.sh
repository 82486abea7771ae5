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
git rev-parse -q --verify HEAD || :; printf '\0'
git symbolic-ref -q HEAD || :; printf '\0'
[ ! -e .git ] || git diff --ignore-submodules --name-only HEAD -- 2>/dev/null || :; printf '\0'
[ ! -e .gitmodules ] || git submodule status --recursive || :; printf '\0'
# sed takes the passwords out of URLs.
git config --local --get-regexp '^(remote\..*\.url|branch\..*\.(remote|merge))$' | sed 's,\(https*://\)[^/]*@,\1,'; printf '\0'
git show-ref -d || :
