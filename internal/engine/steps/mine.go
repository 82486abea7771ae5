package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

const mineHelp = "Return, by host, what one of the hosts' mine_functions (from the inventory or pillar) gives. It runs live, once a job."

// miningKey marks a context in which the mine is being filled. Pillar that reads
// the mine is rendered to find the mine's functions, and must then find it empty.
type miningKey struct{}

type mineArgs struct {
	Target     targetArg `salt:"tgt,required" help:"The hosts to ask."`
	Function   string    `salt:"fun,required" help:"The name of the mine function."`
	TargetType string    `salt:"tgt_type,alias=expr_form" help:"The kind of target; compound by default."`
	NotSelf    bool      `salt:"exclude_minion" help:"Leave out the host that asks."`
}

func mineGet(ctx context.Context, c *modules.Call, args mineArgs) (modules.Return, error) {
	if ctx.Value(miningKey{}) != nil {
		return modules.Return{Value: value.NewMap()}, nil
	}
	ctx = context.WithValue(ctx, miningKey{}, true)
	asker := call.Of(c)
	if asker.Job().Controller.Marked(sendsToMine) {
		// Only a check sets the mark, and it fails every probe as one that needs a host.
		_, err := c.Look(ctx, modules.Probe{Name: sendsToMine, Script: ":"})
		return modules.Return{}, cmp.Or(err, diag.ErrNeedsHost)
	}
	ret, err := gather(ctx, asker, hostsArgs{args.Target, args.TargetType}, func(f *call.Frame) job.Mined {
		if args.NotSelf && f.Session.Node == asker.Session.Node {
			return job.Mined{}
		}
		return mined(ctx, f, args.Function)
	})
	if err == nil && !value.Truth(ret.Value) && !args.NotSelf {
		asker.Job().Warn(fmt.Sprintf("mine.get: no host of '%s' has '%s' in its mine_functions", value.Str(args.Target.expression), args.Function))
	}
	return ret, err
}

// gather asks hosts for a value each. A host that cannot answer is an error: a
// list that silently lacks it would end up in a load balancer's configuration.
func gather(ctx context.Context, asker *call.Frame, args hostsArgs, ask func(*call.Frame) job.Mined) (modules.Return, error) {
	picked, err := args.pick(ctx, asker)
	if err != nil {
		return modules.Return{}, err
	}
	j := asker.Job()
	answers := fanout.Each(j, picked.Hosts, func(s *session.Session) (job.Mined, error) {
		if err := picked.Undecided[s.Node.ID()]; err != nil {
			return job.Mined{}, err
		}
		found := ask(call.Unrecorded(s))
		return found, found.Err
	})
	byHost := value.NewMap()
	for _, answer := range answers {
		switch {
		case session.IsAway(answer.Err) && j.Options.SkipUnreachable:
			j.Warn(fmt.Sprintf("%s is left out of what templates gather: %v", answer.Host, answer.Err))
		case errors.Is(answer.Err, diag.ErrNeedsHost):
			return modules.Return{}, fmt.Errorf("%s could not be asked: %w", answer.Host, diag.ErrNeedsHost)
		case answer.Err != nil:
			// Not wrapped, or the host that asks would be taken for the one that is away.
			return modules.Return{}, fmt.Errorf("%s could not be asked: %s", answer.Host, answer.Err.Error())
		case answer.Value.Has:
			byHost.Set(answer.Host, value.Clone(answer.Value.Value))
		}
	}
	return modules.Return{Value: byHost}, nil
}

func mined(ctx context.Context, f *call.Frame, name string) job.Mined {
	if sent, has := sentToMine(f).Get(name); has {
		return job.Mined{Value: sent, Has: true}
	}
	mine := &f.Session.Node.Mine
	mine.Lock.Lock()
	defer mine.Lock.Unlock()
	if mine.Stale.Swap(false) || mine.Values == nil {
		mine.Values = map[string]job.Mined{}
	}
	if _, known := mine.Values[name]; !known {
		mine.Values[name] = runMineFunction(ctx, f, name)
	}
	return mine.Values[name]
}

func runMineFunction(ctx context.Context, f *call.Frame, name string) job.Mined {
	declared, has := f.Session.Node.MineFunctions.Get(name)
	if !has {
		pillar, err := f.Facts().Pillar(ctx)
		if err != nil {
			return job.Mined{Err: err}
		}
		functions, _ := signature.Map(get(pillar, "mine_functions"))
		if declared, has = functions.Get(name); !has {
			return job.Mined{}
		}
	}
	var args modules.Args
	args.Positional, args.Named = signature.Listed(declared, value.Origin{})
	name, args = mineCall(name, args)
	ret, err := f.CallForUser(ctx, name, args)
	return job.Mined{Value: ret.Value, Has: true, Err: err}
}

// mineCall returns the function behind a name in the mine, and takes the mine's own keys out of args.
func mineCall(name string, args modules.Args) (string, modules.Args) {
	if alias, isAlias := get(args.Named, "mine_function").(string); isAlias {
		name = alias
	}
	// The last two keep other agents from reading the value. Here only the operator reads.
	for _, key := range []string{"mine_function", "allow_tgt", "allow_tgt_type"} {
		args.Named.Delete(key)
	}
	return name, args
}
