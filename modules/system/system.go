// Package system reboots and stops hosts, and finds out whether they need a reboot.
package system

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// Register adds the system functions and states.
func Register(r *modules.Registry) {
	modules.AddFunction(r, modules.Function[rebootArgs]{
		Name: "system.reboot", Run: reboot,
		Help: "Reboots the host, waits until a new boot has finished starting, and returns an empty text.",
	})
	modules.AddFunction(r, modules.Function[struct{}]{
		Name: "system.reboot_required", Help: "Says whether the host needs a reboot, by the test of system.rebooted's if_required.",
		Run: func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Return, error) {
			reason, err := rebootReason(ctx, c)
			return modules.Return{Value: reason != ""}, err
		},
	})
	modules.AddFunction(r, modules.Function[struct{}]{
		Name: "system.kernels", Run: kernelsFunction,
		Help: "Returns the releases of the 'running' kernel and of the 'newest' installed one of its flavour. In a container both are the running one.",
	})
	modules.AddState(r, modules.State[rebootedArgs]{
		Name: "system.rebooted", Decide: rebooted, OnWatch: rebootedOnWatch,
		Help: "Reboots the host, and goes on with the next state in the new boot. It does so every time, unless if_required or onchanges limits it. A watched change always reboots.",
	})
	registerStops(r)
}

type rebootArgs struct {
	AtTime  shutdownTime  `salt:"at_time" help:"Minutes to wait before the reboot, or a time of the host's day as 'hh:mm'. By default, now."`
	Wait    bool          `salt:"wait_for_reboot" default:"true" help:"If false, return once the reboot is scheduled. Later work on the host still waits for it."`
	Timeout time.Duration `salt:"timeout" help:"How long the host may take to come back, after the delay."`
}

// run returns the output of the command that reboots.
func (a rebootArgs) run(ctx context.Context, c *modules.Call) (modules.Output, error) {
	request := modules.Reboot{Script: "reboot", Timeout: a.Timeout, NoWait: !a.Wait}
	if !a.AtTime.isNow() {
		var err error
		if request.Delay, err = a.AtTime.delay(ctx, c); err != nil {
			return modules.Output{}, err
		}
		request.Script = a.AtTime.script("-r", "reboot")
	}
	return c.Host.Reboot(ctx, request)
}

func reboot(ctx context.Context, c *modules.Call, args rebootArgs) (modules.Return, error) {
	out, err := args.run(ctx, c)
	if err != nil || out.Err() != nil || !args.Wait {
		return returnOf(out), err
	}
	warnings, err := bootWarnings(ctx, c)
	for _, warning := range warnings {
		c.Log(modules.Warning, warning)
	}
	return returnOf(out), err
}

// returnOf is empty, or says why the command failed.
func returnOf(out modules.Output) modules.Return {
	if err := out.Err(); err != nil {
		return modules.Return{Value: err.Error(), Retcode: out.Status}
	}
	return modules.Return{Value: ""}
}

type rebootedArgs struct {
	Name       string `salt:"name" help:"Any name."`
	IfRequired bool   `salt:"if_required" help:"Reboot only if the distribution asks for it, or a newer kernel is installed than the one that runs."`
	rebootArgs
}

func rebooted(ctx context.Context, c *modules.Call, args rebootedArgs) (modules.Decision, error) {
	if !args.IfRequired {
		return args.decision(c, ""), nil
	}
	reason, err := rebootReason(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	if reason == "" && c.Test && c.AfterPending {
		predicted := modules.Outcome{Comment: "No reboot is required yet, but one may follow from the pending changes that this state requires"}
		return modules.Decision{Outcome: predicted, Act: args.decision(c, "").Act}, nil
	}
	if reason == "" {
		return decide.Settled("No reboot is required")
	}
	return args.decision(c, reason), nil
}

func rebootedOnWatch(_ context.Context, c *modules.Call, args rebootedArgs) (modules.Decision, error) {
	return args.decision(c, "watched states changed ("+strings.Join(c.Watched, ", ")+")"), nil
}

func (a rebootedArgs) decision(c *modules.Call, reason string) modules.Decision {
	report := func(comment string) modules.Outcome {
		changes := value.MapOf("rebooted", true)
		if !a.Wait {
			changes = value.MapOf("reboot_scheduled", true)
		}
		if reason != "" {
			comment += ": " + reason
		}
		return modules.Outcome{Comment: comment, Changes: changes}
	}
	return modules.Decision{Outcome: report("The host would be rebooted"), Act: func(ctx context.Context) (modules.Outcome, error) {
		out, err := a.run(ctx, c)
		switch {
		case err != nil:
			return modules.Outcome{}, err
		case out.Err() != nil:
			return modules.Outcome{}, fmt.Errorf("The host was not rebooted: %w", out.Err())
		case !a.Wait:
			return report("A reboot was scheduled"), nil
		}
		outcome := report("The host was rebooted")
		outcome.Warnings, err = bootWarnings(ctx, c)
		return outcome, err
	}}
}
