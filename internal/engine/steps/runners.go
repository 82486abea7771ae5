package steps

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

var runners struct {
	sync.Once
	registry *modules.Registry
}

// Runners returns the functions that salt.runner and saltutil.runner can call.
func Runners() *modules.Registry {
	runners.Do(func() {
		r := modules.NewRegistry()
		modules.AddFunction(r, modules.Function[PlanArgs]{
			Name: project.OrchestrateRunner, Aliases: []string{"state.orch", "state.sls"}, Help: "Run another plan.", Run: refusePlan,
		})
		modules.AddFunction(r, modules.Function[sleepArgs]{Name: "test.sleep", Help: "Wait, then return True.", Run: sleepRunner})
		modules.AddFunction(r, modules.Function[mineArgs]{Name: "mine.get", Help: mineHelp, Run: mineGet})
		addPresence(r, "manage.up", "Return the hosts that can be reached.", func(up, _ []string) value.Value { return value.Strings(up) })
		addPresence(r, "manage.down", "Return the hosts that cannot be reached.", func(_, down []string) value.Value { return value.Strings(down) })
		addPresence(r, "manage.status", "Return both.", func(up, down []string) value.Value {
			return value.MapOf("up", value.Strings(up), "down", value.Strings(down))
		})
		modules.AddFunction(r, modules.Function[hostsArgs]{Name: "cache.grains", Help: "Return hosts' grains, read live.", Run: grainsRunner})
		for _, name := range []string{"fileserver.update", "git_pillar.update", "mine.update"} {
			addNothingToDo(r, name, true)
		}
		addSyncFunctions(r)
		addSyncAll(r, true)
		for kind := range strings.FieldsSeq("all grains pillar mine") {
			addNothingToDo(r, "cache.clear_"+kind, true)
		}
		runners.registry = r
	})
	return runners.registry
}

// refusePlan is what all but a runner step get, which runs the plan itself.
func refusePlan(context.Context, *modules.Call, PlanArgs) (modules.Return, error) {
	return modules.Return{}, errors.New("a plan is run by a salt.runner step, not by a template or a host")
}

type sleepArgs struct {
	Length time.Duration `salt:"s_time" default:"10" help:"How long to wait."`
}

func sleepRunner(ctx context.Context, c *modules.Call, args sleepArgs) (modules.Return, error) {
	ctx, cancel := call.Of(c).Session.Interruptible(ctx)
	defer cancel()
	return c.Run(ctx, "test.sleep", modules.Args{Positional: value.NewList(args.Length.Seconds())})
}

type hostsArgs struct {
	Target     targetArg `salt:"tgt" default:"*" help:"The hosts to ask."`
	TargetType string    `salt:"tgt_type,alias=expr_form" help:"The kind of target; compound by default."`
}

func (a hostsArgs) pick(ctx context.Context, f *call.Frame) (fanout.Selection, error) {
	if err := f.Host.Begin(); err != nil {
		return fanout.Selection{}, err
	}
	target, err := f.Job().ParseTarget(a.Target.expression, a.TargetType)
	if err != nil {
		return fanout.Selection{}, err
	}
	return fanout.Select(ctx, f.Job(), target), nil
}

func addPresence(r *modules.Registry, name, help string, report func(up, down []string) value.Value) {
	modules.AddFunction(r, modules.Function[hostsArgs]{
		Name: name, Help: help, Ignores: []string{"output", "timeout", "gather_job_timeout"},
		Run: func(ctx context.Context, c *modules.Call, args hostsArgs) (modules.Return, error) {
			frame := call.Of(c)
			picked, err := args.pick(ctx, frame)
			down := fanout.Unreachable(ctx, frame.Job(), picked.Hosts)
			up := slices.DeleteFunc(picked.Hosts, func(id string) bool { return down[id] != nil })
			return modules.Return{Value: report(up, slices.Sorted(maps.Keys(down)))}, err
		},
	})
}

func grainsRunner(ctx context.Context, c *modules.Call, args hostsArgs) (modules.Return, error) {
	return gather(ctx, call.Of(c), args, func(f *call.Frame) job.Mined {
		grains, err := f.Facts().Grains(ctx)
		return job.Mined{Value: grains, Has: true, Err: err}
	})
}
