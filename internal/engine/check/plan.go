package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/value"
)

// preflightSample is for how many of a step's hosts its files are checked before a run.
// Each host's own run checks its arguments again.
const preflightSample = 16

// Preflight makes the checks of "plan check" before a plan touches a host, and returns why it may not run.
//
// A step that is sure to fail stops the plan here if others would go ahead
// without it. Otherwise it runs, so that its failure is reported as Salt does.
func Preflight(ctx context.Context, plan *staterun.Run) []string {
	p := plan.Session.Job.Project
	c := newChecker(p, false)
	c.sample = preflightSample
	defer c.job.Close()
	c.job.Secrets = plan.Session.Job.Secrets.Child() // its faults become the job's
	defer plan.Session.Job.HoldWarnings()()
	outlines := c.checkSteps(decrypt.WithGaps(ctx, &c.gaps), plan, 0)
	for _, note := range c.gapNotes() {
		p.Warn(note)
	}
	// A command on the controller may make the files that later steps need.
	makesFiles := slices.ContainsFunc(plan.Declarations, func(d staterun.Declaration) bool { return d.Traits.RunsCommands || d.Traits.EditsFiles })
	refused := c.refuses || (c.failing > 0 && c.sound > 0 && !makesFiles)
	var messages []string
	for _, fault := range c.Faults {
		if refused && !p.Options.Lenient {
			messages = append(messages, p.Tree.WithExcerpt(fault).Error())
		} else {
			p.Warn(fault.Summary())
		}
	}
	if len(messages) > 0 {
		return append(messages, staterun.RefusalAdvice)
	}
	if err := checkPolicies(ctx, plan.Session.Job, outlines); err != nil {
		return []string{err.Error(), "Nothing was run."}
	}
	return nil
}

func (c *checker) checkSteps(ctx context.Context, plan *staterun.Run, depth int) []steps.Outline {
	order, cyclic := plan.Order()
	var outlines []steps.Outline
	failing, halted := make([]bool, len(plan.States)), false
	for _, i := range order {
		d := &plan.Declarations[i]
		outline := steps.Outline{ID: plan.States[i].ID, Function: d.Name}
		faulty := c.checkDeclaration(plan, i, cyclic)
		if fault := steps.Fault(plan, i); fault != nil {
			c.report(fault)
			faulty = true
		} else if d.Step != nil {
			outline = c.checkStep(ctx, plan, i, depth)
		}
		blocked := halted || plan.FailsWith(i, failing)
		failing[i] = blocked || faulty || (outline.Fails && !mayBeSkipped(plan, i))
		halted = halted || (failing[i] && d.Failhard)
		switch {
		case blocked:
		case failing[i] && !plan.Handled(i):
			c.failing++
		case !faulty && !outline.Fails && len(outline.Hosts)+len(outline.Undecided) > 0:
			c.sound++
		}
		outlines = append(outlines, outline)
	}
	return outlines
}

// checkStep checks a step whose arguments are sound.
func (c *checker) checkStep(ctx context.Context, run *staterun.Run, i, depth int) steps.Outline {
	d := &run.Declarations[i]
	if d.HasSlots {
		c.note(fmt.Sprintf("The step '%s' was not checked, as its slots are filled only when it runs.", run.States[i].ID))
		return steps.Outline{ID: run.States[i].ID, Function: d.Name}
	}
	outline := d.Step.(steps.Step).Check(ctx, stepChecker{c, run.States[i].ID, depth, !run.Session.Node.IsController, run.FollowsFailure(i)}, &run.States[i])
	outline.ID, outline.Function = run.States[i].ID, d.Name
	return outline
}

// stepChecker is the steps.Checker of one step.
type stepChecker struct {
	*checker
	id string
	// depth counts the plans that the step's is inside of, and nested is set if it is in a host's state file.
	depth  int
	nested bool
	// handler is set if a failure fires the step.
	handler bool
}

func (c stepChecker) Project() *project.Project { return c.job.Project }

func (c stepChecker) Report(fault *diag.Diagnostic) { c.report(fault) }

func (c stepChecker) Refuse(fault *diag.Diagnostic) {
	c.report(fault)
	c.refuses = true
}

func (c stepChecker) Match(ctx context.Context, t steps.Targeting, at value.Origin, expectsHosts bool) steps.Outline {
	j, o := c.job, steps.Outline{Target: value.Str(t.Expression())}
	if j.NoInventory != nil {
		c.note("There is no inventory, so targets were not matched.")
		return o
	}
	target, err := j.ParseTarget(t.Expression(), t.TargetType)
	if err != nil {
		c.report(diag.Locate(err, at))
		return o
	}
	o.Matcher = target
	o.Hosts, o.Undecided = fanout.MatchOffline(ctx, j, j.HostIDs(), target)
	if len(o.Hosts)+len(o.Undecided) == 0 && expectsHosts {
		c.report(diag.Errorf(at, "the target '%s' matches no host", o.Target))
	}
	if !c.nested && j.Limit != nil {
		sure, unsure := fanout.MatchOffline(ctx, j, o.Hosts, j.Limit)
		perhaps, unsureTwice := fanout.MatchOffline(ctx, j, o.Undecided, j.Limit)
		o.Hosts, o.Undecided = sure, slices.Concat(unsure, perhaps, unsureTwice)
	}
	c.outlinePolicy(&o, t.Pace(), at)
	return o
}

func (c stepChecker) CheckStates(ctx context.Context, of steps.Outline, o call.RenderOptions, request sls.Request, at value.Origin) bool {
	hosts := c.sampled(slices.Concat(of.Hosts, of.Undecided))
	if c.job.NoInventory != nil {
		hosts = []string{"host"}
	}
	var unsure diag.List
	failing := 0
	for n, host := range hosts {
		states, faults := c.compileStates(ctx, host, o, request, at)
		if n < len(of.Hosts) {
			c.report(faults...)
		} else {
			unsure = append(unsure, faults...)
		}
		if len(faults) > 0 || (states != nil && c.checkHostStates(ctx, states, !c.nested)) {
			failing++
		}
	}
	// A host that may not match need not be able to render the files, but one of them must.
	failsOnAll := failing > 0 && failing == len(hosts)
	if failsOnAll {
		c.report(unsure...)
	}
	return failsOnAll
}

func (c stepChecker) CheckPlan(ctx context.Context, args steps.PlanArgs, at value.Origin) []steps.Outline {
	if c.depth >= call.MaxDepth {
		c.note(fmt.Sprintf("Plans nested more than %d deep were not checked.", call.MaxDepth))
		return nil
	}
	plan, faults := c.compilePlan(ctx, args, at)
	if c.report(faults...); plan == nil {
		return nil
	}
	return c.checkSteps(ctx, plan, c.depth+1)
}
