package runas

import (
	"strconv"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// accountChecks sets plan_user to the user to become, or to nothing if the login already is that user.
func (o Options) accountChecks() string {
	return "plan_refuse() " + refuseWith(`"$1"`) + "\n" + checkAccountScript.With(shell.Vars{"plan_user": o.User, "plan_group": o.Group})
}

// login runs program as plan_user, if that is set, and exits.
func login(program string) string {
	const started = "plan-logged-in"
	command := "echo " + started + "; exec " + shell.Quote(program) + " -s <&4 >&5 2>&6 4<&- 5>&- 6>&-"
	return spellScript.String() + loginScript.With(shell.Vars{"plan_shell": program, "plan_command": command, "plan_started": started})
}

// WithoutLogin returns sh that runs script as a user whose number is uid. It starts no login shell, which would run the user's profile.
func WithoutLogin(user string, uid int, script string) string {
	return spellScript.String() + withoutLoginScript.With(shell.Vars{"script": script, "user": user, "uid": strconv.Itoa(uid)})
}
