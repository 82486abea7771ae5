# plan_spell NAME NUMBER sets $plan_word to how runuser must be told of that account.
# Older releases know only names, and newer ones take a name of digits for a number.
# shellcheck disable=SC2034 # the script that follows uses $plan_word
plan_spell() {
	plan_word=$1
	case $1 in *[!0-9]*) ;; *) if runuser -u 0 -- true </dev/null >/dev/null 2>&1; then plan_word=$2; fi;; esac
}
