package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// stepResult is what a step has to say beyond a state's outcome.
type stepResult struct {
	jid         string
	highstate   []result.Return
	highstateOf string
	// predicts is set if the step ran as a test, and found changes.
	predicts bool
	// excused is set if it failed only for hosts that --skip-unreachable went on without.
	excused bool
}

func addSteps(r *modules.Registry) {
	// These choose a transport or a returner. There is only SSH, and the journal.
	ignored := []string{"ssh", "ret", "ret_config", "ret_kwargs", "orchestration_jid"}
	modules.AddState(r, modules.State[stateStep]{
		Name: "salt.state", Help: "Apply state files on the hosts of a target.", Ignores: ignored, Decide: decideStateStep,
	})
	modules.AddState(r, modules.State[functionStep]{
		Name: "salt.function", Help: "Call a function on the hosts of a target.", Ignores: append(ignored, "expect_minions"), Decide: decideFunctionStep,
	})
	modules.AddState(r, modules.State[waitStep]{
		Name: "salt.wait_for_event", Ignores: []string{"node"}, Decide: decideWaitStep,
		Help: "Wait until hosts have booted anew since the step that this one requires (or the step ahead of it) began.",
	})
	addRunnerSteps(r)
}

type batchArg struct{ rollout.Batch }

func (b *batchArg) DecodeArg(v value.Value, at value.Origin) error {
	sizes, err := signature.Strings(v, at)
	if err == nil {
		b.Batch, err = rollout.ParseBatch(strings.Join(sizes, ","))
	}
	return err
}

type amountArg struct{ amount *rollout.Amount }

func (a *amountArg) DecodeArg(v value.Value, at value.Origin) error {
	amount, err := rollout.ParseAmount(value.Text(v, at))
	a.amount = &amount
	return err
}

// targetArg keeps hosts' names as they were spelt.
type targetArg struct{ expression value.Value }

func (t *targetArg) DecodeArg(v value.Value, at value.Origin) error {
	texts, err := signature.Strings(v, at)
	if _, isList := v.(*value.List); isList {
		t.expression = value.Strings(texts)
	} else if v == "" {
		t.expression = value.NewList() // what joining an empty list gives: it matches no host
	} else if err == nil {
		t.expression = texts[0]
	}
	return err
}

type targeting struct {
	Target      targetArg      `salt:"tgt,required" help:"The hosts: a target expression, or a list of names."`
	TargetType  string         `salt:"tgt_type,alias=expr_form" help:"glob, list, pcre, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, ipcidr, nodegroup, or compound (the default)."`
	Batch       batchArg       `salt:"batch" help:"How many hosts are worked on at once: N, N%, or a ramp such as '1,10%'."`
	BatchWait   *time.Duration `salt:"batch_wait" help:"How long a freed slot stays empty."`
	MaxFail     amountArg      `salt:"max_fail" help:"How many hosts (N or N%) may fail before no new one starts."`
	Failhard    bool           `salt:"failhard" help:"Stop a batch at the first failure, and the plan if the step fails."`
	AllowFail   int            `salt:"allow_fail" help:"How many hosts may fail without failing the step."`
	FailMinions names          `salt:"fail_minions" help:"Hosts whose failure does not count."`
	Subset      int            `salt:"subset" help:"Run on only this many of the hosts, picked at random."`
	Timeout     time.Duration  `salt:"timeout" help:"How long a host may be out of reach. Running work is never cut short."`
}

func (a *targeting) Validate() error {
	if a.AllowFail < 0 || a.Subset < 0 {
		return errors.New("allow_fail and subset cannot be negative")
	}
	return nil
}

func (a *targeting) fanout(t *turn) fanout {
	f := fanout{
		key: digest(t.tape.Name(), t.stepKey), name: t.run.States[t.state].ID, step: t.stepPath, tape: t.tape, privacy: t.privacy,
		target: a.Target.expression, targetType: a.TargetType, subset: a.Subset, timeout: a.Timeout, test: t.view.test,
		pace: pace{batch: a.Batch.Batch, wait: a.BatchWait, maxFail: a.MaxFail.amount, failhard: a.Failhard, allowFail: a.AllowFail, excused: a.FailMinions},
	}
	if !t.node.isController {
		f.from, f.step = t.node, t.step
	}
	return f
}

// rollOut runs a step's rollout.
func (t *turn) rollOut(ctx context.Context, f fanout) (fanned, error) {
	if t.from != nil {
		return fanned{}, errors.New("a step that a state file starts cannot start steps of its own")
	}
	if err := t.interfere(); err != nil {
		return fanned{}, err
	}
	// A resumed run must come back to this step, and find what led to it.
	if err := t.job.flush(t.tape); err != nil {
		return fanned{}, t.lose(err)
	}
	done, err := t.job.fanOut(ctx, f)
	t.stepResult = &stepResult{}
	if !done.batched && len(done.returns) > 0 {
		t.stepResult.jid = done.jid
	}
	return done, err
}

type stateStep struct {
	Name string `salt:"name" help:"Any text."`
	targeting
	SLS           names       `salt:"sls" help:"The state files to apply."`
	Highstate     bool        `salt:"highstate" help:"Apply what the top file gives each host."`
	Top           string      `salt:"top" help:"Apply what this top file gives each host."`
	Exclude       value.Value `salt:"exclude" help:"SLS names to leave out, or a list of 'sls:' and 'id:' entries."`
	Test          bool        `salt:"test" help:"Only predict this step's changes. False does not undo --test."`
	ExpectMinions bool        `salt:"expect_minions" default:"true" help:"Fail if the target matches no host."`
	Queue         bool        `salt:"queue" help:"Wait for another state run on a host, instead of failing."`
	Concurrent    bool        `salt:"concurrent" help:"Run beside another state run on a host."`
	renderOptions
}

// call returns the function that the step runs on each host, or "".
func (a *stateStep) call() (string, modules.Args) {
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

var errNoStates = errors.New("No highstate or sls specified, no execution made")

// decideStateStep does the whole step, since a test run goes to the hosts too.
func decideStateStep(ctx context.Context, c *modules.Call, a stateStep) (modules.Decision, error) {
	t := turnOf(c)
	f := a.fanout(t)
	if f.function, f.args = a.call(); f.function == "" {
		return modules.Decision{}, errNoStates
	}
	done, err := t.rollOut(ctx, f)
	if err != nil {
		return modules.Decision{}, err
	}
	if len(done.returns) == 0 {
		return modules.Decision{Outcome: done.noHosts(f, "No minions returned", a.ExpectMinions)}, nil
	}
	var changed, unchanged []string
	for _, ret := range done.returns {
		switch {
		case ret.Status != result.Succeeded:
		case ret.Changed():
			changed = append(changed, ret.Host)
		default:
			unchanged = append(unchanged, ret.Host)
		}
	}
	if t.stepResult.highstate = result.Highstate(done.returns); len(t.stepResult.highstate) > 0 && t.node.isController {
		t.stepResult.highstateOf = done.jid
	}
	t.stepResult.predicts = (f.test || a.Test) && len(t.stepResult.highstate) > 0
	success := "States ran successfully." + listing(" Updating %s.", changed) + listing(" No changes made to %s.", unchanged)
	return modules.Decision{Outcome: t.judgeStep(f, done, success, "Run failed on minions: %s")}, nil
}

type functionStep struct {
	Name string `salt:"name" help:"The function, such as cmd.run."`
	targeting
	Arg    value.Value `salt:"arg" help:"Its arguments by position, as a list."`
	Kwarg  *value.Map  `salt:"kwarg" help:"Its arguments by name."`
	AtTime value.Value `salt:"at_time" help:"Passed on by name, for system.reboot."`
}

func (a *functionStep) args(registry *modules.Registry) modules.Args {
	declared, _ := registry.Function(a.Name) // an unknown function is each host's result
	args := modules.Args{Positional: value.NewList(), Named: value.NewMap()}
	listed, isList := a.Arg.(*value.List)
	if text, isText := a.Arg.(string); isText {
		listed = value.Strings(strings.Fields(text)) // as Salt's saltmod.function does
	} else if !isList && a.Arg != nil {
		listed = value.NewList(a.Arg)
	}
	for i := range listed.Len() {
		word, _ := listed.Items[i].(string)
		if named, isMap := listed.Items[i].(*value.Map); isMap && get(named, "__kwarg__") == true {
			value.Merge(args.Named, named, false)
			args.Named.Delete("__kwarg__")
		} else if name, text, isNamed := splitNamed(word, declared); isNamed {
			v, at := typedWord(text)
			args.Named.SetAt(name, v, listed.Origin(i), at)
		} else {
			args.Positional.AppendAt(listed.Items[i], listed.Origin(i))
		}
	}
	value.Merge(args.Named, a.Kwarg, false)
	if a.AtTime != nil {
		args.Named.Set("at_time", a.AtTime)
	}
	return args
}

func decideFunctionStep(_ context.Context, c *modules.Call, a functionStep) (modules.Decision, error) {
	prediction := fmt.Sprintf("Function %s would be executed on target %s", a.Name, value.Str(a.Target.expression))
	return modules.Decision{Outcome: modules.Outcome{Comment: prediction}, Act: func(ctx context.Context) (modules.Outcome, error) {
		t := turnOf(c)
		f := a.fanout(t)
		f.function, f.args, f.falseFails = a.Name, a.args(c.Registry), true
		done, err := t.rollOut(ctx, f)
		if err != nil {
			return modules.Outcome{}, err
		}
		if len(done.returns) == 0 {
			return done.noHosts(f, "No minions responded", true), nil
		}
		started := slices.DeleteFunc(slices.Clone(done.returns), func(ret result.Return) bool { return ret.Status == result.NotStarted })
		success := fmt.Sprintf("Function ran successfully. Function %s ran on %s.", a.Name, strings.Join(hostsOf(started), ", "))
		outcome := t.judgeStep(f, done, success, "Running function "+strings.ReplaceAll(a.Name, "%", "%%")+" failed on minions: %s")
		if len(started) > 0 {
			outcome.Changes = value.MapOf("ret", result.ByHost(started))
		}
		if _, isText := a.Arg.(string); isText {
			outcome.Warnings = []string{"'arg' should be a list; it was split at spaces."}
		}
		return outcome, nil
	}}, nil
}
