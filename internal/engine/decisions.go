package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
)

// hostsToSkip returns those of --skip.
func (e *Engine) hostsToSkip(ctx context.Context, p *project.Project, expression string) ([]string, error) {
	if expression == "" {
		return nil, nil
	}
	target, err := p.ParseTarget(expression, "")
	if err != nil {
		return nil, fmt.Errorf("--skip: %w", err)
	}
	j := e.unrecorded(p)
	defer j.Close()
	picked := fanout.Select(ctx, j, target)
	for _, host := range picked.Hosts {
		if cause := picked.Undecided[host]; cause != nil {
			return nil, fmt.Errorf("--skip: %s cannot be asked whether it matches (%w); skip hosts by their names", host, cause)
		}
	}
	if len(picked.Hosts) == 0 {
		return nil, fmt.Errorf("--skip '%s': %w", expression, ErrNoMatch)
	}
	return picked.Hosts, nil
}

// setSkipped keeps hosts skipped from one resume to the next, until nothing else is left to do.
func (e *Engine) setSkipped(j *job.Job) {
	hosts := slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Record.Skipped(), j.Resume.Skip))))
	if len(hosts) == 0 {
		return
	}
	course := j.Report.Course()
	othersLeft := !course.Finished || course.Stopped != "" || slices.ContainsFunc(result.ByHostOverall(j.Report.Outcomes()), func(ret result.Return) bool {
		return ret.Status != result.Succeeded && !slices.Contains(hosts, ret.Host)
	})
	if !othersLeft && j.Resume.Skip == nil {
		e.warn("only the hosts that were skipped are left, so they are tried again: " + strings.Join(hosts, ", "))
		hosts = nil
	}
	j.Record.SaveSkipped(hosts)
	j.Skipped = map[string]bool{}
	for _, host := range hosts {
		j.Skipped[host] = true
	}
}

// applyDecisions announces what the operator has said to a resume. A job that waits for approval, and does not get it, pauses again.
func applyDecisions(j *job.Job) {
	if hosts := j.Resume.Skip; hosts != nil {
		j.Emit(j.Secrets, result.Event{Kind: result.Skipped, Names: hosts, Text: job.Owner() + " skipped " + strings.Join(hosts, ", ")})
	}
	if j.Resume.Approve || j.Resume.AwaitsApproval {
		if wereAny := j.SettlePauses(j.Resume.Approve); j.Resume.Approve && !wereAny {
			j.Warn("--approve is ignored, as the job was not waiting for approval")
		}
	}
}
