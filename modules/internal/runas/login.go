package runas

import (
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// accountChecks sets plan_user to the user to become, or to nothing if the login already is that user.
func (o Options) accountChecks() string {
	lines := []string{"plan_self=$(id -u)"}
	if o.User == "" {
		lines = append(lines, "plan_user=$(id -un) plan_uid=$plan_self")
	} else {
		lines = append(lines, "plan_user="+shell.Quote(o.User),
			`plan_uid=$(id -u -- "$plan_user" 2>/dev/null) || `+refuse("User '"+o.User+"' is not available"))
	}
	sameAccount := `[ "$plan_uid" = "$plan_self" ]`
	if o.Group != "" {
		group := shell.Quote(o.Group)
		lines = append(lines, "getent -- group "+group+" >/dev/null || "+refuse("Group '"+o.Group+"' is not available"))
		sameAccount += ` && [ "$(id -gn)" = ` + group + " ]"
	}
	lines = append(lines, "if "+sameAccount+"; then plan_user=",
		`elif [ "$plan_self" != 0 ]; then `+refuse("Only root can run a command as another user or group: set 'sudo: true' for this host"),
		"fi\n")
	return strings.Join(lines, "\n")
}

// login runs program as plan_user, if that is set, and exits.
//
// What su and the user's profile print is captured, and shown only if program
// never started. "-c" follows the user's name so that it goes to the shell: su's
// own -c would start a session of its own, which a timeout's kill would miss.
func (o Options) login(program string) string {
	const started = "plan-logged-in"
	handOver := "echo " + started + "; exec " + shell.Quote(program) + " -s <&4 >&5 2>&6 4<&- 5>&- 6>&-"
	lines := []string{
		`if [ -n "$plan_user" ]; then`,
		"if command -v runuser >/dev/null; then set -- runuser; else set -- su; fi",
	}
	if o.Group != "" {
		lines = append(lines, `set -- "$@" -g `+shell.Quote(o.Group),
			`for plan_group in $(id -Gn -- "$plan_user"); do set -- "$@" -G "$plan_group"; done`)
	}
	lines = append(lines,
		"exec 5>&1 6>&2",
		`plan_noise=$("$@" -l -s "$(command -v -- `+shell.Quote(program)+`)" -- "$plan_user" -c `+shell.Quote(handOver)+" </dev/null 2>&1)",
		"plan_status=$?",
		"case $plan_noise in *"+started+`*) exit "$plan_status";; esac`,
		refuseWith(`"Could not log in as '$plan_user': $plan_noise"`),
		"fi\n")
	return strings.Join(lines, "\n")
}
