package engine

import (
	"fmt"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/notify"
	"github.com/sshplan/sshplan/internal/result"
)

// notices words a job's events for --notify. Those events hold no pillar.
type notices struct {
	*notify.Hooks
	job *job.Job

	mu       sync.Mutex
	subject  string
	failed   bool
	finished result.Event
}

func (n *notices) post(event string, status journal.Status, format string, args ...any) {
	n.Post(notify.Notice{Text: n.subject + " " + fmt.Sprintf(format, args...), JID: n.job.JID, Status: string(status), Event: event})
}

func (n *notices) observe(e result.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case e.Kind == result.JobStarted:
		n.started(e.Job)
	case e.Kind == result.JobFinished:
		n.finished = e
	case e.Kind == result.Waiting && e.Code == diag.AwaitsApproval:
		n.post("pause", journal.Paused, "waits at its operator's terminal for %s.", notify.Quote(e.Text))
	case n.failed:
	case e.Kind == result.HostFinished && e.Return.Status != result.Succeeded && e.Return.Status != result.NotStarted:
		n.failed = true
		n.post("failure", journal.Running, "has its first failure: %s", notify.Quote(e.Host+" "+string(e.Return.Status)+": "+e.Return.Reason()))
	case e.Kind == result.StepFinished && e.State.Failed() && !n.job.Stopping() && len(n.job.Skipped) == 0:
		n.failed = true
		n.post("failure", journal.Running, "has its first failure: %s", notify.Quote(e.State.Label()+": "+e.State.Reason()))
	}
}

func (n *notices) started(about *result.Job) {
	kind, verb, evidence := "Job", "started", ""
	if about.Test {
		kind = "Test job"
	}
	if about.Resumed {
		verb = "resumed"
	}
	if about.Evidence() != "" {
		evidence = ", with " + notify.Quote(about.Evidence())
	}
	n.subject = fmt.Sprintf("%s %s, %s,", kind, about.JID, notify.Quote(about.Command+" "+about.Subject))
	n.post("start", journal.Running, "was %s by %s%s.", verb, notify.Quote(job.Owner()), evidence)
}

// end posts how the job stands, once its journal is closed.
func (n *notices) end(status journal.Status) {
	n.mu.Lock()
	event, verb, details := "end", "has "+string(status), countStatuses(n.job.Report)
	if status == journal.Paused {
		event = "pause"
	}
	if why := n.finished.Text + strings.Join(n.finished.Errors, " "); why != "" {
		verb += ": " + notify.Quote(why)
	}
	n.post(event, status, "%s.%s", verb, details)
	n.mu.Unlock()
	n.Close()
}

func countStatuses(report *result.Report) string {
	var statuses []result.Status
	counts := map[result.Status]int{}
	for _, ret := range result.ByHostOverall(report.Outcomes()) {
		if counts[ret.Status]++; counts[ret.Status] == 1 {
			statuses = append(statuses, ret.Status)
		}
	}
	var parts []string
	for _, status := range statuses {
		parts = append(parts, fmt.Sprint(counts[status], " ", status))
	}
	if parts == nil {
		return ""
	}
	return " Hosts: " + strings.Join(parts, ", ") + "."
}
