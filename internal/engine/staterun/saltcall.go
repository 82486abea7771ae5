package staterun

import (
	"strings"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/lang/sls"
)

// warnOfSaltCall looks at the arguments that may hold a command.
func (d *Declaration) warnOfSaltCall(j *job.Job, state *sls.State) {
	if d.Traits.RunsCommands || d.Traits.CallsFunctions || d.Step != nil || strings.HasPrefix(d.Name, "cron.") {
		j.WarnOfSaltCall(state.Args, state.Origin)
		return
	}
	for _, name := range []string{"onlyif", "unless", "check_cmd"} {
		if commands, given := state.Args.Get(name); given {
			j.WarnOfSaltCall(commands, state.Args.Origin(name))
		}
	}
}
