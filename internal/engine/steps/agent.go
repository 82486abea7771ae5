package steps

import (
	"context"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// addAgentFunctions adds the functions that in Salt look after its agent. Here they do what they can mean without one.
func addAgentFunctions(r *modules.Registry) {
	addSyncFunctions(r)
	addSyncAll(r, value.NewMap())
	addSyncStates(r)
	modules.AddFunction(r, modules.Function[struct{}]{Name: "saltutil.list_extmods", Help: "Return the tree's own modules that are in use, by kind.", Run: listExtmods})
	for _, name := range []string{"saltutil.refresh_modules", "saltutil.refresh_beacons", "saltutil.refresh_matchers", "saltutil.clear_cache"} {
		addNothingToDo(r, name, true)
	}
	addRefresh(r, "saltutil.refresh_grains", "grains are read again at their next use", (*job.Node).ForgetGrains)
	addRefresh(r, "saltutil.refresh_pillar", "pillar is rendered afresh for every run on a host", func(*job.Node) {})
	for _, name := range []string{"mine.update", "mine.flush"} {
		addRefresh(r, name, "the host's mine functions run again when they are next asked for", func(n *job.Node) { n.Mine.Stale.Store(true) })
	}
	addSending(r)
	addLoop(r)
	modules.AddFunction(r, modules.Function[mineArgs]{Name: "mine.get", Help: mineHelp, Run: mineGet})
	modules.AddFunction(r, modules.Function[runnerStep]{
		Name: "saltutil.runner", Help: "Call a runner, such as mine.get or manage.up.", Ignores: []string{"full_return", "jid"},
		Run: func(ctx context.Context, c *modules.Call, a runnerStep) (modules.Return, error) {
			p := call.Of(c).Job().Project
			if err := a.checkRunners(p); err != nil {
				return modules.Return{}, err
			}
			return p.Python.Runners.Run(ctx, c, a.Name, a.args())
		},
	})
}

type unusedArgs struct {
	Positional []value.Value `salt:",args" help:"Not used."`
	Named      *value.Map    `salt:",kwargs" help:"Not used."`
}

func addNothingToDo(r *modules.Registry, name string, returned value.Value) {
	addSaying(r, name, "there is no agent or cache, so there is nothing to do", returned, func(*job.Node) {})
}

func addRefresh(r *modules.Registry, name, meaning string, refresh func(*job.Node)) {
	addSaying(r, name, "there is no agent; "+meaning, true, refresh)
}

func addSaying(r *modules.Registry, name, saying string, returned value.Value, do func(*job.Node)) {
	modules.AddFunction(r, modules.Function[unusedArgs]{
		Name: name, Help: "Succeeds: " + saying + ".",
		Run: func(_ context.Context, c *modules.Call, _ unusedArgs) (modules.Return, error) {
			frame := call.Of(c)
			if err := frame.Host.Begin(); err != nil {
				return modules.Return{}, err
			}
			frame.Session.Node.MayHaveChanged()
			do(frame.Session.Node)
			frame.Job().Warn(name + ": " + saying)
			return modules.Return{Value: value.Clone(returned)}, nil
		},
	})
}
