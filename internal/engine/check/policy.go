package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/value"
)

// outlinePolicy adds how a step rolls out, as far as the inventory tells.
func (c stepChecker) outlinePolicy(o *steps.Outline, pace fanout.Pace, at value.Origin) {
	j, hosts := c.job, len(o.Hosts)+len(o.Undecided)
	pace.Nested, pace.Handler = c.nested, c.handler
	if err := pace.Check(j.Project); err != nil {
		c.Refuse(diag.Locate(err, at))
	}
	for _, warning := range pace.Warnings(j.Project, c.id, hosts) {
		j.Warn(warning)
	}
	o.Policy, _ = pace.Under(j.Project)
	if o.Window = pace.Window(j.Project, hosts); !c.thorough {
		return
	}
	isKnown := len(o.Undecided) == 0
	for _, limit := range o.Policy.AtMost {
		values, lacking := fanout.InventoryValues(j, limit.Grain, o.Hosts)
		if len(lacking) > 0 && len(values) > 0 {
			c.report(diag.Locate(fanout.LacksGrain(limit.Grain, lacking), at))
		} else if len(lacking) > 0 {
			c.skip(at, fmt.Sprintf("The inventory does not have the grain '%s', so only the hosts can tell whether they do, and in what order they start.", limit.Grain))
		}
		isKnown = isKnown && len(lacking) == 0
		o.Window.Groups = append(o.Window.Groups, limit.Groups(o.Hosts, values)...)
	}
	if isKnown && (o.Policy.Batch != nil || len(o.Policy.AtMost) > 0) {
		o.Rounds = rollout.Rounds(o.Window, o.Hosts)
	}
}

// checkPolicies finds, before any step starts, the faults that only hosts or the state folder can show.
func checkPolicies(ctx context.Context, j *job.Job, outlines []steps.Outline) error {
	for _, o := range outlines {
		hosts := o.Hosts
		if len(o.Policy.AtMost) > 0 && len(o.Undecided) > 0 {
			matching := fanout.Selection{Hosts: o.Undecided}.Narrow(ctx, j, o.Matcher).Narrow(ctx, j, j.Limit)
			hosts = slices.Sorted(slices.Values(slices.Concat(hosts, matching.Sure())))
		}
		_, err := fanout.Groups(ctx, j, o.Policy.AtMost, hosts)
		if source := o.Policy.VersionsOf; err == nil && source != "" && source != rollout.Canary {
			_, err = j.VersionsOf(source)
		}
		if err != nil {
			return fmt.Errorf("the step '%s': %w", o.ID, err)
		}
		if err := checkPolicies(ctx, j, o.Steps); err != nil {
			return err
		}
	}
	return nil
}
