package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/result"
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
		modules.AddFunction(r, modules.Function[orchestrateArgs]{
			Name: orchestrateRunner, Aliases: []string{"state.orch", "state.sls"}, Help: "Run another plan.", Run: orchestrateNested,
		})
		modules.AddFunction(r, modules.Function[sleepArgs]{Name: "test.sleep", Help: "Wait, then return True.", Run: sleepRunner})
		modules.AddFunction(r, modules.Function[mineArgs]{Name: "mine.get", Help: mineHelp, Run: mineGet})
		addPresence(r, "manage.up", "Return the hosts that can be reached.", func(up, _ []string) value.Value { return value.Strings(up) })
		addPresence(r, "manage.down", "Return the hosts that cannot be reached.", func(_, down []string) value.Value { return value.Strings(down) })
		addPresence(r, "manage.status", "Return both.", func(up, down []string) value.Value {
			return value.MapOf("up", value.Strings(up), "down", value.Strings(down))
		})
		modules.AddFunction(r, modules.Function[hostsArgs]{Name: "cache.grains", Help: "Return hosts' grains, read live.", Run: grainsRunner})
		for _, name := range []string{"saltutil.sync_all", "fileserver.update", "git_pillar.update", "mine.update"} {
			addNothingToDo(r, name, true)
		}
		for kind := range strings.FieldsSeq("modules states grains renderers returners utils output pillar runners") {
			addNothingToDo(r, "saltutil.sync_"+kind, value.NewList())
		}
		for kind := range strings.FieldsSeq("all grains pillar mine") {
			addNothingToDo(r, "cache.clear_"+kind, true)
		}
		runners.registry = r
	})
	return runners.registry
}

func orchestrateNested(ctx context.Context, c *modules.Call, args orchestrateArgs) (modules.Return, error) {
	t := turnOf(c)
	if !t.direct {
		return modules.Return{}, errors.New("a plan is run by a salt.runner step, not by a template or a host")
	}
	if t.nesting > maxNesting {
		return modules.Return{}, fmt.Errorf("plans are nested more than %d deep", maxNesting)
	}
	ret := t.orchestrate(ctx, args)
	if t.job.admitting.Err() != nil {
		ret.Retcode = result.RetcodeError // it may have steps left, so a resumed job must come back here
	}
	t.stateReturn = &ret
	return modules.Return{Value: result.Orchestration(ret), Retcode: min(ret.Retcode, 1)}, nil
}

type sleepArgs struct {
	Length time.Duration `salt:"s_time" default:"10" help:"How long to wait."`
}

func sleepRunner(ctx context.Context, c *modules.Call, args sleepArgs) (modules.Return, error) {
	ctx, cancel := turnOf(c).interruptible(ctx)
	defer cancel()
	return c.Run(ctx, "test.sleep", modules.Args{Positional: value.NewList(args.Length.Seconds())})
}

type hostsArgs struct {
	Target     targetArg `salt:"tgt" default:"*" help:"The hosts to ask."`
	TargetType string    `salt:"tgt_type,alias=expr_form" help:"The kind of target; compound by default."`
}

func (a hostsArgs) pick(ctx context.Context, t *turn) (selection, error) {
	if t.scout != nil {
		return selection{}, t.interfere()
	}
	t.uses++
	target, err := t.job.parseTarget(a.Target.expression, a.TargetType)
	if err != nil {
		return selection{}, err
	}
	return t.job.narrow(ctx, selection{hosts: t.job.allHosts()}, target), nil
}

func addPresence(r *modules.Registry, name, help string, report func(up, down []string) value.Value) {
	modules.AddFunction(r, modules.Function[hostsArgs]{
		Name: name, Help: help, Ignores: []string{"output", "timeout", "gather_job_timeout"},
		Run: func(ctx context.Context, c *modules.Call, args hostsArgs) (modules.Return, error) {
			t := turnOf(c)
			picked, err := args.pick(ctx, t)
			down := t.job.unreachable(ctx, picked.hosts)
			up := slices.DeleteFunc(picked.hosts, func(id string) bool { return down[id] != nil })
			return modules.Return{Value: report(up, slices.Sorted(maps.Keys(down)))}, err
		},
	})
}

func grainsRunner(ctx context.Context, c *modules.Call, args hostsArgs) (modules.Return, error) {
	return turnOf(c).gather(ctx, args, func(t *turn) (value.Value, bool, error) {
		grains, err := facts{t}.Grains(ctx)
		return grains, true, err
	})
}
