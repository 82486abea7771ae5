package fanout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec"
)

// A shut gate is asked again after a tenth of the time that it has been shut, within these bounds.
const (
	minGateInterval = time.Second
	maxGateInterval = 15 * time.Second
)

// gate is how a rollout's gate stands.
type gate struct {
	// shutAt is zero while it is open.
	shutAt time.Time
	askAt  time.Time
}

func (r *run) hasGate() bool { return r.policy.Gate != nil && *r.policy.Gate != "" }

func (o *operator) Gate(host int) time.Duration {
	if !o.hasGate() {
		return 0
	}
	if early := time.Until(o.gate.askAt); early > 0 {
		return early
	}
	timeout := *cmp.Or(o.policy.GateTimeout, new(rollout.DefaultGateTimeout))
	wasOpen, since := o.gate.shutAt.IsZero(), cmp.Or(o.gate.shutAt, time.Now())
	refusal := o.askGate(o.members[host].id, max(time.Until(since.Add(timeout)), min(timeout, maxGateInterval), minGateInterval))
	left := time.Until(since.Add(timeout))
	switch {
	case refusal == "":
		o.gate = gate{}
		return 0
	case left <= 0:
		o.job.Stop(&job.PauseError{Why: fmt.Sprintf("the gate has been shut for %v: %s", timeout, refusal)})
	case wasOpen && !o.job.Stopping():
		o.wait("the gate to open: " + refusal)
	}
	interval := max(min(time.Since(since)/10, maxGateInterval), minGateInterval)
	o.gate = gate{shutAt: since, askAt: time.Now().Add(max(min(interval, left), time.Millisecond))}
	return time.Until(o.gate.askAt)
}

// askGate runs the gate's command on the controller, and returns why it did not pass, or "".
func (o *operator) askGate(host string, timeout time.Duration) (refusal string) {
	j := o.job
	link := j.Local()
	defer link.Close()
	variables := shell.Join("export", "PLAN_JID="+j.JID, "PLAN_STEP="+o.Name, "PLAN_HOST="+host)
	script := variables + " && " + shell.Join("cd", "--", cmp.Or(j.Request.Dir, ".")) + " && " + shell.Join("exec", "sh", "-c", *o.policy.Gate, "gate")
	done, err := link.RunJob(j.Admitting(), sshexec.Job{Command: sshexec.Command{Script: script}, Timeout: timeout})
	switch {
	case err != nil:
		return err.Error()
	case done.TimedOut:
		return "its command did not end"
	case done.Status == 0:
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("exit status %d: %.300s", done.Status, j.Secrets.Mask(result.FirstLine(cmp.Or(done.Stderr, done.Stdout)))), ": ")
}
