package session

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec"
)

// LogJob writes one line about the job to the host's system log, if it has a reason or a commit to tell.
// The work is done by then, so a failure is only a warning.
func (s *Session) LogJob(ctx context.Context) {
	j, about := s.Job, s.Job.Described
	if about.Evidence() == "" || s.fate.Lost != nil || s.Node.DueReboot() != nil || s.Node.Logged.Swap(true) {
		return
	}
	line := fmt.Sprintf("job %s by %s: %s %s; %s", j.JID, job.Owner(), about.Command, about.Subject, about.Evidence())
	_, secrets := s.Secrets.Maskers()
	outputs, err := s.link.Run(ctx, sshexec.Command{Script: shell.Join("logger", "-t", "plan", "--", secrets.Apply(line))})
	if err == nil && outputs[0].Status != 0 {
		err = moduleOutput(outputs[0]).Err()
	}
	if err == nil {
		j.Record.SaveLogged(s.Node.ID())
	} else if about.Reason != "" {
		s.warn("the job is not in the host's system log: " + err.Error())
	}
}
