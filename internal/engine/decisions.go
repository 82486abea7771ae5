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

// withWorkLeft drops the hosts that there is no point in skipping. In a plan, a later step may need any host.
func (e *Engine) withWorkLeft(s job.Setup, hosts []string) (left []string) {
	if s.Request.Command == CommandRun {
		return hosts
	}
	fixed, isFixed := s.Record.Rollout().Hosts()
	succeeded := map[string]bool{}
	for _, ret := range s.Report.Returns(s.JID) {
		succeeded[ret.Host] = ret.Status == result.Succeeded
	}
	var idle []string
	for _, host := range hosts {
		if _, isMember := slices.BinarySearch(fixed.IDs, host); isFixed && (!isMember || succeeded[host]) {
			idle = append(idle, host)
		} else {
			left = append(left, host)
		}
	}
	if idle != nil {
		e.warn("--skip is ignored for hosts on which the job has nothing left to do: " + strings.Join(idle, ", "))
	}
	return left
}

// setSkipped keeps hosts skipped from one resume to the next, until nothing else is left to do.
func (e *Engine) setSkipped(j *job.Job) {
	hosts := slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Record.Skipped(), j.Resume.Skip))))
	if len(hosts) == 0 {
		return
	}
	course, behind := j.Report.Course(), j.Record.BehindSkipped()
	othersLeft := !course.Finished || course.Stopped != "" || slices.ContainsFunc(result.ByHostOverall(j.Report.Outcomes()), func(ret result.Return) bool {
		waitsForSkipped := ret.Status == result.NotStarted && slices.Contains(behind, ret.Host)
		return ret.Status != result.Succeeded && !slices.Contains(hosts, ret.Host) && !waitsForSkipped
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
