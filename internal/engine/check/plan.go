package check

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
)

func (c *checker) checkSteps(ctx context.Context, plan *staterun.Run, depth int) []steps.Outline {
	order, cyclic := plan.Order()
	var outlines []steps.Outline
	failing, halted := make([]bool, len(plan.States)), false
	for _, i := range order {
		d := &plan.Declarations[i]
		outline := steps.Outline{ID: plan.States[i].ID, Function: d.Name}
		faulty := c.checkDeclaration(plan, i, cyclic)
		if fault := steps.Fault(plan, i); fault != nil && fault == d.Invalid && isOfUnknownArgument(fault, plan, i) {
			c.doubt(fault)
		} else if fault != nil {
			c.report(fault)
			faulty = true
		} else if d.Step != nil {
			outline = c.checkStep(ctx, plan, i, depth)
		}
		actsHere := (d.Traits.RunsCommands || d.Traits.EditsFiles) && !plan.Conditional(i)
		blocked := halted || plan.FailsWith(i, failing)
		failing[i] = blocked || faulty || (outline.Fails && !mayBeSkipped(plan, i))
		halted = halted || (failing[i] && d.Failhard)
		switch {
		case blocked:
		case failing[i] && !plan.Handled(i):
			c.failing++
		case !faulty && !outline.Fails && (actsHere || len(outline.Hosts)+len(outline.Undecided) > 0):
			c.sound++
		}
		outlines = append(outlines, outline)
	}
	return outlines
}

// checkStep checks a step whose arguments are sound.
func (c *checker) checkStep(ctx context.Context, run *staterun.Run, i, depth int) steps.Outline {
	d := &run.Declarations[i]
	defer func(outer rendering) { c.rendering = outer }(c.rendering)
	if d.HasSlots {
		c.leave(run.States[i].Origin, "The step '%s' was not checked, as its slots are filled only when it runs.", run.States[i].ID)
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
		c.skip(value.Origin{}, "There is no inventory, so targets were not matched.")
		return o
	}
	if jinja.HoldsUnknown(t.Expression()) {
		o.Undecided = j.HostIDs()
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
	if !c.nested {
		c.limit(ctx, &o, j.Limit)
	}
	c.outlinePolicy(&o, t.Pace(), at)
	return o
}

// limit leaves in an outline only the hosts that may match a target too.
func (c *checker) limit(ctx context.Context, o *steps.Outline, target *inventory.Target) {
	if target != nil {
		sure, unsure := fanout.MatchOffline(ctx, c.job, o.Hosts, target)
		perhaps, unsureTwice := fanout.MatchOffline(ctx, c.job, o.Undecided, target)
		o.Hosts, o.Undecided = sure, slices.Concat(unsure, perhaps, unsureTwice)
	}
}

func (c stepChecker) CheckStates(ctx context.Context, of steps.Outline, o call.RenderOptions, request sls.Request, at value.Origin) bool {
	return c.checkOn(ctx, of, at, func(ctx context.Context, s *session.Session) (*staterun.Run, error) {
		return staterun.Compile(ctx, call.Unrecorded(s), o, request)
	})
}

func (c stepChecker) CheckCall(ctx context.Context, of steps.Outline, function *modules.Signature, args modules.Args, at value.Origin) {
	if !c.thorough {
		return
	}
	if request, _ := staterun.RequestOf(function, args); request != nil { // the step has reported bad arguments
		c.checkOn(ctx, of, at, func(ctx context.Context, s *session.Session) (*staterun.Run, error) {
			return request.Compile(ctx, call.Unrecorded(s))
		})
	}
}

// checkOn checks the states of each host of an outline, and reports whether they are sure to fail on all.
func (c stepChecker) checkOn(ctx context.Context, of steps.Outline, at value.Origin, compile compiler) bool {
	hosts := c.sampled(slices.Concat(of.Hosts, of.Undecided))
	if c.job.NoInventory != nil {
		hosts = []string{"host"}
	}
	if len(hosts) == 0 {
		c.leave(at, "The files of the step '%s' were not checked, as it has no host.", c.id)
	}
	var unsure diag.List
	failing := 0
	for n, host := range hosts {
		states, faults := c.compile(ctx, c.job.Node(host), at, compile)
		fails := len(faults) > 0
		checkStates := func() { fails = (states != nil && c.checkHostStates(ctx, states, !c.nested)) || fails }
		if n < len(of.Hosts) {
			c.report(faults...)
			checkStates()
		} else {
			unsure = append(append(unsure, faults...), c.withholding(checkStates)...)
		}
		if fails {
			failing++
		}
	}
	// A host that may not match need not be able to render the files, but one of them must.
	failsOnAll := failing > 0 && failing == len(hosts)
	if failsOnAll {
		c.report(unsure...)
	} else if len(unsure) > 0 {
		c.skip(unsure[0].At, "It would fail on some of the hosts that may match: "+unsure[0].Summary())
	}
	return failsOnAll
}

func (c stepChecker) CheckPlan(ctx context.Context, args steps.PlanArgs, at value.Origin) []steps.Outline {
	if c.depth >= call.MaxDepth {
		c.leave(at, "Plans nested more than %d deep were not checked.", call.MaxDepth)
		return nil
	}
	plan, faults := c.compilePlan(ctx, args, at)
	if c.report(faults...); plan == nil {
		return nil
	}
	return c.checkSteps(ctx, plan, c.depth+1)
}
