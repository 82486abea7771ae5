# Defines functions that hash the regular files which pass $filter, a test of find(1).
# shellcheck disable=SC2086 # $hasher and $filter hold several words
: "${hasher?}" "${filter?}"

# many PATH... starts no process unless one of the files exists.
many() { for p; do [ -f "$p" ] && { find -L "$@" -prune -type f $filter -exec $hasher {} +; break; }; done; }
# odd LABEL PATH is for a name with a line break or a backslash, which each program prints in its own way.
odd() { [ -n "$(find -L "$2" -prune -type f $filter)" ] && sum=$($hasher <"$2") && echo "${sum%% *}  $1"; }
