package steps

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type stateStep struct {
	Name string `salt:"name" help:"Any text."`
	Targeting
	SLS           staterun.Names `salt:"sls" help:"The state files to apply."`
	Highstate     bool           `salt:"highstate" help:"Apply what the top file gives each host."`
	Top           string         `salt:"top" help:"Apply what this top file gives each host."`
	Exclude       value.Value    `salt:"exclude" help:"SLS names to leave out, or a list of 'sls:' and 'id:' entries."`
	Test          bool           `salt:"test" help:"Only predict this step's changes. False does not undo --test."`
	ExpectMinions bool           `salt:"expect_minions" default:"true" help:"Fail if the target matches no host."`
	Concurrent    bool           `salt:"concurrent" help:"Run beside another state run on a host."`
	call.RenderOptions
}

// function returns the function that the step runs on each host, or "".
func (a *stateStep) function() (string, modules.Args) {
	args := modules.Args{Positional: value.NewList(), Named: value.NewMap()}
	for name, arg := range value.MapOf("test", a.Test, "queue", a.Queue, "concurrent", a.Concurrent,
		"saltenv", a.Saltenv, "pillarenv", a.Pillarenv, "exclude", a.Exclude, "pillar", a.Pillar).All() {
		if value.Truth(arg) {
			args.Named.Set(name, arg)
		}
	}
	switch {
	case a.Highstate:
		return "state.highstate", args
	case a.Top != "":
		args.Positional.Append(a.Top)
		return "state.top", args
	case len(a.SLS) > 0:
		args.Positional.Append(strings.Join(a.SLS, ","))
		return "state.sls", args
	}
	return "", args
}

func (*stateStep) Kind() staterun.StepKind { return staterun.AppliesStates }

// Run goes to the hosts in a test run too.
func (a *stateStep) Run(ctx context.Context, c *staterun.StepCall) (staterun.StepResult, error) {
	function, args := a.function()
	if function == "" {
		return staterun.StepResult{}, errors.New("No highstate or sls specified, no execution made")
	}
	done, err := a.rollOut(ctx, c, fanout.Request{Function: function, Args: args})
	if err != nil {
		return staterun.StepResult{}, err
	}
	if len(done.Returns) == 0 {
		return a.noHosts(done, "No minions returned", a.ExpectMinions), nil
	}
	var changed, unchanged []string
	for _, ret := range done.Returns {
		switch {
		case ret.Status != result.Succeeded:
		case ret.Changed():
			changed = append(changed, ret.Host)
		default:
			unchanged = append(unchanged, ret.Host)
		}
	}
	success := "States ran successfully." + listing(" Updating ", changed, ".") + listing(" No changes made to ", unchanged, ".")
	step := a.conclude(c, done, success, "Run failed on minions: ")
	if step.Highstate = result.Highstate(done.Returns); len(step.Highstate) > 0 && c.Session.Node.IsController {
		step.HighstateOf = done.JID
	}
	if c.Session.Node.IsController { // a host's own warnings would repeat those of its nested rollout
		for _, w := range result.WarningsLeftOut(done.Returns) {
			step.Warnings = append(step.Warnings, w.Label+" on "+strings.Join(w.Hosts, ", ")+": "+w.Text)
		}
	}
	step.Predicted = (c.View.Test || a.Test) && len(step.Highstate) > 0
	return step, nil
}

func (a *stateStep) Check(ctx context.Context, c Checker, declared *sls.State) Outline {
	outline := c.Match(ctx, a.Targeting, declared.Args.Origin("tgt"), a.ExpectMinions)
	request := sls.Request{Exclude: a.Exclude}
	switch outline.Runs = "the top file"; {
	case a.Highstate:
	case a.Top != "":
		request.Top = a.Top
	case len(a.SLS) > 0:
		outline.Runs, request.SLS = strings.Join(a.SLS, ", "), a.SLS
	default:
		c.Report(diag.Errorf(declared.Origin, "salt.state needs 'sls', 'top' or 'highstate'"))
		outline.Runs, outline.Fails = declared.Name, true
		return outline
	}
	failsOnAll := c.CheckStates(ctx, outline, a.RenderOptions, request, cmp.Or(declared.Args.Origin("sls"), declared.Origin))
	outline.Fails = failsOnAll && len(outline.Hosts)+len(outline.Undecided) > a.AllowFail+len(a.FailMinions)
	return outline
}
