# Describes the security patches that a host needs, after the line "marked" if its repositories have any at all.
# The function plan_zypper runs zypper.
list=$(plan_zypper --xmlout list-patches --all --category security) || { printf '%s\n' "$list"; exit 1; }
case $list in *'<update '*) echo marked;; esac
needed=$(printf '%s\n' "$list" | grep '<update .* status="\(needed\|unwanted\)"' | sed 's/.*<update [^>]*name="\([^"]*\)".*/\1/')
set -f
# shellcheck disable=SC2086 # the names have no spaces
[ -z "$needed" ] || plan_zypper info --type patch $needed
