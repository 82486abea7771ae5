package fanout

import (
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/project"
)

// Pace is a step's own say in how it rolls out.
type Pace struct {
	rollout.Policy
	Failhard  bool
	AllowFail int
	// Excused names hosts whose failure does not count.
	Excused []string
	// Nested is set for a step in a host's state file, and Handler for one that a failure fires.
	Nested, Handler bool
}

// Under lays the command line under what a step says itself, and returns the flags that the step overrides.
// Of the command line, only that it is undoable reaches a nested step.
func (p Pace) Under(of *project.Project) (policy rollout.Policy, overridden []string) {
	flags := of.Command.Policy
	switch {
	case p.Nested:
		flags = rollout.Policy{Undo: flags.Undo.OnlyKeeping()}
	case p.Handler:
		flags = flags.ForHandler()
	}
	if flags.VersionsOf == rollout.Canary && flags.Batch == nil && p.Batch == nil && of.Request.Command == project.CommandRun {
		flags.VersionsOf = "" // it is meant for the plan's other steps
	}
	policy, overridden = p.Over(flags)
	if p.MaxFail == nil && flags.MaxFail != nil && p.Failhard && policy.Batch != nil {
		overridden = append(overridden, "max-fail")
	}
	return policy, overridden
}

// Check returns what is wrong with the policy as a whole.
func (p Pace) Check(of *project.Project) error {
	policy, _ := p.Under(of)
	holdsBack := policy.Gate != nil || policy.Until != nil || len(policy.AtMost) > 0 || policy.VersionsOf != "" || (policy.Batch != nil && policy.Batch.Holds != nil)
	switch {
	case p.Nested && holdsBack:
		return errors.New("at_most, gate, until, versions_of and pauses belong in a plan's step, not in a host's state file")
	case policy.VersionsOf == rollout.Canary && policy.Batch == nil:
		return errors.New("the versions of the canary need a batch, such as 1,25%")
	}
	return nil
}

// Window works the policy out for so many hosts, but for its groups and its deadline.
func (p Pace) Window(of *project.Project, hosts int) rollout.Window {
	policy, _ := p.Under(of)
	w := rollout.Window{Sizes: policy.Batch.Sizes(hosts), Parallel: project.DefaultParallel, MaxFail: rollout.NoLimit}
	if !p.Nested {
		w.Parallel = of.Parallel()
	}
	if policy.Batch != nil {
		w.Holds = policy.Batch.Holds
		if policy.Wait != nil {
			w.Wait = *policy.Wait
		}
	}
	if policy.VersionsOf == rollout.Canary && len(w.Sizes) == 1 {
		w.Sizes = slices.Repeat(w.Sizes, 2) // the first wave must end before the next begins
	}
	switch {
	case p.MaxFail == nil && p.Failhard && policy.Batch != nil:
		w.MaxFail = p.AllowFail
	case policy.MaxFail != nil:
		w.MaxFail = policy.MaxFail.Of(hosts)
	case !p.Nested && of.Command.Policy.Batch != nil:
		w.MaxFail = p.AllowFail
	}
	return w
}
