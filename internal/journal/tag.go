package journal

import (
	"cmp"

	"github.com/sshplan/sshplan/internal/result"
)

// tag returns Salt's tag for an event of the job jid or, where Salt has no such event, one under "plan/".
func tag(jid string, isPlan bool, e result.Event) string {
	switch {
	case e.Kind == result.JobStarted && isPlan:
		return "salt/run/" + jid + "/new"
	case e.Kind == result.JobFinished && isPlan:
		return "salt/run/" + jid + "/ret"
	case e.Kind == result.RolloutStarted:
		return "salt/job/" + e.JID + "/new"
	case e.Kind == result.HostFinished && e.Return != nil && e.Return.Answered():
		return "salt/job/" + e.JID + "/ret/" + e.Host
	case e.Kind == result.Sent:
		return e.Text
	case e.Kind == result.Booted:
		return "salt/minion/" + e.Host + "/start"
	}
	own := "plan/job/" + cmp.Or(e.JID, jid) + "/" + string(e.Kind)
	if e.Host != "" {
		own += "/" + e.Host
	}
	return own
}
