package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

const mineHelp = "Return, by host, what one of the hosts' mine_functions (from the inventory or pillar) gives. It runs live, once a job."

// mine holds what a host's mine functions have returned in this job.
type mine struct {
	sync.Mutex
	values map[string]mined
	stale  atomic.Bool
}

type mined struct {
	value value.Value
	has   bool
	err   error
}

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
	asker := turnOf(c)
	ret, err := asker.gather(ctx, hostsArgs{args.Target, args.TargetType}, func(t *turn) (value.Value, bool, error) {
		if args.NotSelf && t.node == asker.node {
			return nil, false, nil
		}
		found := t.mined(ctx, args.Function)
		return found.value, found.has, found.err
	})
	if err == nil && !value.Truth(ret.Value) && !args.NotSelf {
		asker.job.warn(fmt.Sprintf("mine.get: no host of '%s' has '%s' in its mine_functions", value.Str(args.Target.expression), args.Function))
	}
	return ret, err
}

// gather asks hosts for a value each. A host that cannot answer is an error: a
// list that silently lacks it would end up in a load balancer's configuration.
func (t *turn) gather(ctx context.Context, args hostsArgs, ask func(*turn) (v value.Value, has bool, err error)) (modules.Return, error) {
	picked, err := args.pick(ctx, t)
	if err != nil {
		return modules.Return{}, err
	}
	var mu sync.Mutex
	answers := map[string]mined{}
	t.job.onEach(picked.hosts, func(v *visit) {
		answer := mined{err: picked.undecided[v.node.ID()]}
		if answer.err == nil {
			answer.value, answer.has, answer.err = ask(v.newTurn(newView(nil, false), "gather"))
		}
		mu.Lock()
		defer mu.Unlock()
		answers[v.node.ID()] = answer
	})
	byHost := value.NewMap()
	for _, id := range slices.Sorted(maps.Keys(answers)) {
		switch answer := answers[id]; {
		case isAway(answer.err) && t.job.options.SkipUnreachable:
			t.job.warn(fmt.Sprintf("%s is left out of what templates gather: %v", id, answer.err))
		case answer.err != nil:
			return modules.Return{}, fmt.Errorf("%s could not be asked: %s", id, answer.err.Error())
		case answer.has:
			byHost.Set(id, value.Clone(answer.value))
		}
	}
	return modules.Return{Value: byHost}, nil
}

func (t *turn) mined(ctx context.Context, name string) mined {
	m := &t.node.mine
	m.Lock()
	defer m.Unlock()
	if m.stale.Swap(false) || m.values == nil {
		m.values = map[string]mined{}
	}
	if known, found := m.values[name]; found {
		return known
	}
	m.values[name] = t.runMineFunction(ctx, name)
	return m.values[name]
}

func (t *turn) runMineFunction(ctx context.Context, name string) mined {
	declared, has := t.node.MineFunctions.Get(name)
	if !has {
		pillar, err := facts{t}.Pillar(ctx)
		if err != nil {
			return mined{err: err}
		}
		functions, _ := signature.Map(get(pillar, "mine_functions"))
		if declared, has = functions.Get(name); !has {
			return mined{}
		}
	}
	var args modules.Args
	args.Positional, args.Named = signature.Listed(declared, value.Origin{})
	if alias, isAlias := get(args.Named, "mine_function").(string); isAlias {
		name = alias
	}
	// The last two keep other agents from reading the value. Here only the operator reads.
	for _, key := range []string{"mine_function", "allow_tgt", "allow_tgt_type"} {
		args.Named.Delete(key)
	}
	ret, err := t.callForUser(ctx, t.call(), name, args)
	return mined{value: ret.Value, has: true, err: err}
}
