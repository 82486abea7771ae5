package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

type batchArg struct{ *rollout.Batch }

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

// limitsArg is a map such as {rack: 1}, or texts such as "rack=1".
type limitsArg struct{ limits []rollout.Limit }

func (l *limitsArg) DecodeArg(v value.Value, at value.Origin) error {
	texts, err := project.LimitTexts(v, at)
	if err != nil {
		return err
	}
	l.limits, err = rollout.ParseLimits(texts)
	return err
}

type untilArg struct{ *rollout.Until }

func (u *untilArg) DecodeArg(v value.Value, at value.Origin) error {
	text, err := signature.Text(v, at) // as it was spelt: YAML reads 22:00 as a number
	if err == nil {
		u.Until, err = rollout.ParseUntil(text)
	}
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

// Targeting is the arguments that say on which hosts a step runs, and how fast.
type Targeting struct {
	Target      targetArg      `salt:"tgt,required" help:"The hosts: a target expression, or a list of names."`
	TargetType  string         `salt:"tgt_type,alias=expr_form" help:"glob, list, pcre, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, ipcidr, nodegroup, or compound (the default)."`
	Batch       batchArg       `salt:"batch" help:"How many hosts are worked on at once: N, N%, or a ramp such as '1,pause,10%,30m,50%', in which 'pause' waits for approval and a time lets the wave before it bake."`
	BatchWait   *time.Duration `salt:"batch_wait" help:"How long a freed slot stays empty."`
	MaxFail     amountArg      `salt:"max_fail" help:"How many hosts (N or N%) may fail before no new one starts."`
	Failhard    bool           `salt:"failhard" help:"Stop a batch at the first failure, and the plan if the step fails."`
	AllowFail   int            `salt:"allow_fail" help:"How many hosts may fail without failing the step."`
	FailMinions staterun.Names `salt:"fail_minions" help:"Hosts whose failure does not count."`
	Subset      int            `salt:"subset" help:"Run on only this many of the hosts, picked at random."`
	Timeout     time.Duration  `salt:"timeout" help:"How long a host may be out of reach. Running work is never cut short."`
	AtMost      limitsArg      `salt:"at_most" help:"How many hosts (N or N%) with one value of a grain may be at work or down, as in {rack: 1}. {} lifts the command line's limits."`
	Gate        *string        `salt:"gate" help:"A command that must succeed on the controller before each host starts."`
	GateTimeout *time.Duration `salt:"gate_timeout" help:"How long the gate may stay shut before the job pauses. The default is 10m."`
	Until       untilArg       `salt:"until" help:"The end of the window, such as 04:00 or 90m: no host starts that would end later, and the job pauses."`
	VersionsOf  string         `salt:"versions_of" help:"Upgrade to the versions that the job with this ID has tested or, for 'canary', to those of the first wave."`
	Queue       bool           `salt:"queue" help:"Wait for another job's lock or state run on a host, instead of failing."`

	Undoable      *bool          `salt:"undoable" help:"Have each host keep what 'plan undo' needs. False turns off the command line's three flags for undo."`
	UndoOnFailure *bool          `salt:"undo_on_failure" help:"Put a host back at once if this step fails on it. Implies undoable."`
	UndoOnLockout *time.Duration `salt:"undo_on_lockout" help:"Have a host put itself back unless a fresh login works within this many seconds. Implies undoable."`
}

func (a *Targeting) Validate() error {
	if a.AllowFail < 0 || a.Subset < 0 {
		return errors.New("allow_fail and subset cannot be negative")
	}
	if a.Undoable != nil && !*a.Undoable && a.Pace().Undo.Keeps() {
		return errors.New("undo_on_failure and undo_on_lockout need what 'undoable: false' turns off")
	}
	if a.VersionsOf != "" {
		if err := rollout.CheckVersionsOf(a.VersionsOf); err != nil {
			return fmt.Errorf("versions_of: %w", err)
		}
	}
	return nil
}

// Expression returns the target, as text or as a list of names.
func (a *Targeting) Expression() value.Value { return a.Target.expression }

func (a *Targeting) parseTarget(p *project.Project) error {
	_, err := p.ParseTarget(a.Target.expression, a.TargetType)
	return err
}

// Pace returns how the step rolls out.
func (a *Targeting) Pace() fanout.Pace {
	return fanout.Pace{
		Policy: rollout.Policy{
			Batch: a.Batch.Batch, Wait: a.BatchWait, MaxFail: a.MaxFail.amount, AtMost: a.AtMost.limits,
			Gate: a.Gate, GateTimeout: a.GateTimeout, Until: a.Until.Until, VersionsOf: a.VersionsOf, Queue: a.Queue,
			Undo: rollout.Undo{Undoable: a.Undoable, OnFailure: a.UndoOnFailure, OnLockout: a.UndoOnLockout},
		},
		Failhard: a.Failhard, AllowFail: a.AllowFail, Excused: a.FailMinions,
	}
}

// rollOut runs the step's rollout, of which q has the function.
func (a *Targeting) rollOut(ctx context.Context, c *staterun.StepCall, q fanout.Request) (fanout.Result, error) {
	if c.Session.From != nil {
		return fanout.Result{}, errors.New("a step that a state file starts cannot start steps of its own")
	}
	q.Record, q.Name, q.Step, q.Parent, q.Test = c.Record.Rollout(), c.State.ID, c.Path, c.Session, c.View.Test
	q.Redo, q.MayRepeat, q.OnAct = c.Redo, c.MayRepeat, c.OnAct
	q.Target, q.TargetType, q.Subset, q.Timeout, q.Pace = a.Target.expression, a.TargetType, a.Subset, a.Timeout, a.Pace()
	q.Pace.Nested, q.Pace.Handler = !c.Session.Node.IsController, c.Handler
	return fanout.Run(ctx, c.Job(), q)
}
