# Runs before git's commands. Git never waits for an answer, and the first failure ends the script.
: "${no_git?}"

command -v git >/dev/null || exit "$no_git"
export GIT_TERMINAL_PROMPT=0 GIT_OPTIONAL_LOCKS=0
unset GIT_DIR GIT_WORK_TREE
# Git answers "no" with the status 1. Any other is a failure.
means_no() { [ "$1" = 1 ] || exit "$1"; }
set -e
