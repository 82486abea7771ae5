package check

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// preflightSample is for how many of a step's hosts its files are checked before a run without --strict.
// Each host's own run checks its arguments again.
const preflightSample = 16

// What ends the faults for which a job does not start.
const (
	strictAdvice   = "Nothing was run, as --strict is set. Correct the faults above, or pass --strict=false to run in spite of them."
	declinedAdvice = "Nothing was run, as you chose not to start with the faults above."
)

// Preflight makes the checks of "plan check" before a plan touches a host, and returns why it may not run.
//
// A step that is sure to fail stops the plan here if others would go ahead without it. Otherwise
// it runs, so that its failure is reported as Salt does, unless --strict or the operator says no.
func Preflight(ctx context.Context, plan *staterun.Run) []string {
	j := plan.Session.Job
	checkPlan := func(ctx context.Context, c *checker) { c.checkSteps(ctx, plan, 0) }
	if j.Options.Strict {
		if refusal := vet(ctx, j, checkPlan); refusal != nil {
			return refusal
		}
	}
	c := checkerFor(j, false)
	defer c.job.Close()
	defer j.HoldWarnings()()
	outlines := c.checkSteps(decrypt.WithGaps(ctx, &c.gaps), plan, 0)
	for _, note := range c.gapNotes() {
		j.Warn(note)
	}
	if isDoomed := c.refuses || (c.failing > 0 && c.sound > 0); isDoomed && len(c.Faults) > 0 && !j.Options.Lenient {
		return append(c.excerpts(), staterun.RefusalAdvice)
	}
	if asksFirst(j) {
		if refusal := vet(ctx, j, checkPlan); refusal != nil {
			return refusal
		}
	}
	for _, fault := range c.Faults {
		j.Warn(fault.Summary())
	}
	if err := checkPolicies(ctx, j, outlines); err != nil {
		return []string{err.Error(), "Nothing was run."}
	}
	return nil
}

// PreflightCall is Preflight for "apply" and "exec". It checks only under --strict, or if the operator can be asked.
func PreflightCall(ctx context.Context, j *job.Job) []string {
	if !j.Options.Strict && !asksFirst(j) {
		return nil
	}
	if _, hasBegun := j.Record.Rollout().Hosts(); hasBegun {
		return nil
	}
	var request *staterun.Request
	declared, err := j.Registry.Function(j.Command.Function)
	if err == nil {
		request, err = staterun.RequestOf(declared, j.Command.Args)
	}
	switch {
	case err != nil && j.Options.Strict:
		return []string{err.Error(), strictAdvice}
	case request == nil || (request.IsTest() && !j.Options.Strict):
		return nil // a call that is wrong changes nothing, so there is nothing to ask
	}
	return vet(ctx, j, func(ctx context.Context, c *checker) {
		hosts := steps.Outline{Hosts: j.HostIDs()}
		target, _ := j.Inventory.ParseTarget(j.Request.Target, "") // the job would not have begun with a bad one
		c.limit(ctx, &hosts, target)
		c.limit(ctx, &hosts, j.Limit)
		stepChecker{checker: c}.checkOn(ctx, hosts, value.Origin{}, func(ctx context.Context, s *session.Session) (*staterun.Run, error) {
			f := call.Unrecorded(s)
			f.View.Overrides = j.Command.Pillar
			return request.Compile(ctx, f)
		})
		c.Faults = slices.DeleteFunc(c.Faults, isNoTopMatch) // as for "plan check top.sls"
	})
}

// asksFirst reports whether the operator is to decide about faults. --lenient has decided, and a test run changes nothing.
func asksFirst(j *job.Job) bool {
	return j.ConfirmFaults != nil && !j.Options.Strict && !j.Options.Lenient && !j.Command.Test
}

// checkerFor returns one whose faults become a job's.
func checkerFor(j *job.Job, thorough bool) *checker {
	c := newChecker(j.Project, thorough)
	c.job.Secrets = j.Secrets.Child()
	if !thorough || !j.Options.Strict {
		c.sample = preflightSample
	}
	return c
}

// vet makes a thorough check, and returns why the job may not start: --strict, or the operator's answer.
func vet(ctx context.Context, j *job.Job, check func(context.Context, *checker)) []string {
	c := checkerFor(j, true)
	defer c.job.Close()
	release := j.HoldWarnings()
	check(decrypt.WithGaps(ctx, &c.gaps), c)
	release()
	switch {
	case len(c.Faults) == 0:
		return nil
	case j.Options.Strict && j.Request.Command == project.CommandRun:
		return append(c.excerpts(), strictAdvice)
	case j.Options.Strict:
		return append(summaries(c.Faults), strictAdvice)
	}
	if c.mask(); j.ConfirmFaults(summaries(c.Faults)) {
		return nil
	}
	return append(summaries(c.Faults), declinedAdvice)
}

func (c *checker) excerpts() (messages []string) {
	for _, fault := range c.Faults {
		messages = append(messages, c.job.Tree.WithExcerpt(fault).Error())
	}
	return messages
}

func summaries(faults diag.List) (messages []string) {
	for _, fault := range faults {
		messages = append(messages, result.FirstLine(fault.Summary()))
	}
	return messages
}
