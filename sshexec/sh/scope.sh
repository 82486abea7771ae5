# systemd may kill a login's cgroup: a service's when sshd restarts, and a session's when the
# link drops, if logind is so set. A scope of its own takes a job out of both.
# shellcheck disable=SC2034,SC2154 # job.sh reads plan_scope, and core.sh sets the others

# Sets plan_scope to the command that makes a scope, or to nothing. It fails if logind may kill
# this login's jobs, and they cannot be protected.
plan_choose_scope() {
	plan_scope='' plan_risk=''
	[ -O / ] || [ -n "${XDG_SESSION_ID-}${SUDO_UID-}$plan_become" ] || return 0
	while read -r plan_text; do
		case $plan_text in
		*/user-0.slice/session-*) return 0 ;;
		*/session-*.scope) plan_risk=logind; break ;;
		*.service | *.scope) plan_risk=unit ;;
		esac
	done </proc/self/cgroup
	[ -n "$plan_risk" ] || return 0
	if [ -O / ]; then
		command -v systemd-run >/dev/null && ls /run/systemd/system >/dev/null &&
			{ [ $plan_risk = unit ] || plan_logind_kills; } && plan_scope='systemd-run -q --scope'
	elif [ $plan_risk = logind ] && plan_logind_kills; then
		# The user's own service manager outlives the last session only if the user lingers.
		[ -e "/var/lib/systemd/linger/${LOGNAME-}" ] && systemd-run -q --user --scope true >/dev/null || return
		plan_scope='systemd-run -q --user --scope'
	fi
	return 0
} 2>/dev/null

# Follows logind.conf(5): the lists come before the switch. No answer counts as yes.
plan_logind_kills() {
	plan_text=$(exec busctl --timeout=5 get-property org.freedesktop.login1 /org/freedesktop/login1 \
		org.freedesktop.login1.Manager KillExcludeUsers KillOnlyUsers KillUserProcesses)
	set -- "\"$plan_login\""
	case $plan_text in
	*"$1"*'as '*) return 1 ;;
	*"$1"*) return 0 ;;
	*'"'?'b '* | *'b false') return 1 ;;
	esac
}
