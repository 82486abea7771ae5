package steps

import (
	"cmp"
	"context"
	"errors"

	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/modules"
)

type pauseStep struct {
	Name string `salt:"name" help:"What is to be approved. It is shown to the operator."`
}

func (*pauseStep) Kind() staterun.StepKind { return staterun.WaitsForApproval }

func (a *pauseStep) Run(_ context.Context, c *staterun.StepCall) (staterun.StepResult, error) {
	if !c.Session.Node.IsController {
		return staterun.StepResult{}, errors.New("plan.pause belongs in a plan, not in a host's state file")
	}
	if c.View.Test {
		return staterun.StepResult{Outcome: modules.Outcome{Comment: "A real run would wait for approval here."}}, nil
	}
	j := c.Job()
	approver := j.AwaitApproval(c.Record.HoldID(), "'"+a.Name+"'")
	if approver == "" {
		// The job is stopping, so this is not the step's result for good.
		return staterun.StepResult{}, cmp.Or(j.Stopped(), errors.New("it was not approved"))
	}
	return staterun.StepResult{Outcome: modules.Outcome{Comment: "Approved by " + approver + "."}}, nil
}

func (*pauseStep) Check(context.Context, Checker, *sls.State) Outline { return Outline{} }
