package staterun

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/lang/slot"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func hasSlots(args *value.Map) bool {
	for _, arg := range args.All() {
		if slot.In(arg) {
			return true
		}
	}
	return false
}

func replaceSlots(args *value.Map, replace slot.Replacer) (*value.Map, error) {
	replaced := args.Copy()
	for key, arg := range args.All() {
		if slot.In(arg) {
			arg, err := slot.Replace(arg, args.Origin(key), replace)
			if err != nil {
				return nil, err
			}
			replaced.SetAt(key, arg, args.KeyOrigin(key), args.Origin(key))
		}
	}
	return replaced, nil
}

// checkSlots finds the slots that cannot be filled. Salt leaves their text in place, as a path or a command.
func (d *Declaration) checkSlots(registry *modules.Registry, common *value.Map) {
	check := func(text string, at value.Origin) (value.Value, error) {
		s, err := slot.Parse(text)
		var declared *modules.Signature
		if err == nil {
			declared, err = registry.Function(s.Function)
		}
		if err == nil {
			err = declared.Check(s.Positional, s.Named)
		}
		if err != nil {
			d.Unknown = append(d.Unknown, unknownArgument(at, "this slot cannot be filled: "+err.Error()))
		}
		return text, nil
	}
	if d.HasSlots = hasSlots(d.Own); d.HasSlots {
		_, _ = replaceSlots(d.Own, check) // check returns no error
	}
	for _, guard := range []conditions{d.onlyif, d.unless} {
		for _, c := range guard {
			if args := slotArguments(c.args); hasSlots(args) {
				_, _ = replaceSlots(args, check)
			}
			if slot.In(c.command) {
				d.Unknown = append(d.Unknown, unknownArgument(cmp.Or(common.Origin("onlyif"), common.Origin("unless")), "a guard takes slots only as the arguments of its 'fun'"))
			}
		}
	}
	for key, arg := range common.All() {
		if key != "onlyif" && key != "unless" && slot.In(arg) {
			d.Unknown = append(d.Unknown, unknownArgument(common.Origin(key), fmt.Sprintf("'%s' takes no slot", key)))
		}
	}
}

// slotArguments has a call's arguments in one map, the positional ones under their indexes.
func slotArguments(args modules.Args) *value.Map {
	all := value.NewMap()
	for i := range args.Positional.Len() {
		all.SetAt(i, args.Positional.Items[i], args.Positional.Origin(i), args.Positional.Origin(i))
	}
	value.Update(all, args.Named)
	return all
}

// fillGuard fills the slots in the arguments of a guard's function.
func fillGuard(ctx context.Context, f *call.Frame, args modules.Args) (modules.Args, error) {
	all := slotArguments(args)
	if !hasSlots(all) {
		return args, nil
	}
	all, err := fillSlots(ctx, f, all, f.Host.Scope().Slots)
	if err != nil {
		return args, err
	}
	positional := value.NewList()
	for i := range args.Positional.Len() {
		item, _ := all.Get(i)
		positional.AppendAt(item, all.Origin(i))
		all.Delete(i)
	}
	return modules.Args{Positional: positional, Named: all}, nil
}

// fillSlots calls the slots' functions, unless the record has their values.
func fillSlots(ctx context.Context, f *call.Frame, args *value.Map, recorded func(record.SlotFiller) (*value.List, error)) (*value.Map, error) {
	// This fails in the look-ahead and in a check: a slot may do anything, and must see what earlier states have done.
	if err := f.Host.Begin(); err != nil {
		return nil, err
	}
	values, err := recorded(func(inner *record.Scope) (*value.List, error) {
		live, values := f.Session.Live(inner, nil), value.NewList()
		frame := &call.Frame{Session: f.Session, Host: live, View: f.View, Depth: f.Depth, State: f.State}
		_, err := replaceSlots(args, func(text string, at value.Origin) (value.Value, error) {
			v, err := callSlot(ctx, frame, text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", text, err)
			}
			values.AppendAt(v, at)
			return v, nil
		})
		return values, cmp.Or(live.Finish(), err)
	})
	if err != nil {
		return nil, err
	}
	left := values.Items
	return replaceSlots(args, func(string, value.Origin) (value.Value, error) {
		if len(left) == 0 {
			return nil, f.Session.Lose(&record.DepartureError{What: "a state has more slots than it had"})
		}
		next := left[0]
		left = left[1:]
		return next, nil
	})
}

func callSlot(ctx context.Context, f *call.Frame, text string) (value.Value, error) {
	s, err := slot.Parse(text)
	if err != nil {
		return nil, err
	}
	ret, err := f.CallForUser(ctx, s.Function, modules.Args{Positional: s.Positional, Named: s.Named})
	if err != nil {
		return nil, err
	}
	return s.Value(ret.Value)
}

// bindLate stands in for a state whose arguments can be read only once its slots are filled.
func bindLate(registry *modules.Registry, name string, own *value.Map) modules.BoundState {
	decide := func(ctx context.Context, c *modules.Call, onWatch bool) (modules.Decision, error) {
		f := call.Of(c)
		filled, err := fillSlots(ctx, f, own, f.Host.Scope().Slots)
		if err != nil && c.Test {
			err = &modules.NotReadyError{Err: err} // it may read what a pending state would make
		}
		if err != nil {
			return modules.Decision{}, err
		}
		f.Job().HideStateArguments(f.Session.Secrets, name, filled)
		bound, err := registry.Bind(name, filled)
		if err != nil {
			return modules.Decision{}, err
		}
		if onWatch {
			bound.Decide = bound.OnWatch
		}
		decision, err := bound.Decide(ctx, c)
		return withName(decision, get(filled, "name")), err
	}
	late := modules.BoundState{Decide: func(ctx context.Context, c *modules.Call) (modules.Decision, error) { return decide(ctx, c, false) }}
	if registry.Watches(name) {
		late.OnWatch = func(ctx context.Context, c *modules.Call) (modules.Decision, error) { return decide(ctx, c, true) }
	}
	return late
}

// withName reports a filled name. The state's key keeps the slot's text, as in Salt.
func withName(decision modules.Decision, name value.Value) modules.Decision {
	named := func(o modules.Outcome) modules.Outcome {
		extra := value.MapOf("name", name)
		value.Merge(extra, o.Extra, false)
		o.Extra = extra
		return o
	}
	decision.Outcome = named(decision.Outcome)
	if act := decision.Act; act != nil {
		decision.Act = func(ctx context.Context) (modules.Outcome, error) {
			outcome, err := act(ctx)
			return named(outcome), err
		}
	}
	return decision
}

// lateStep stands in for a step whose arguments can be read only once its slots are filled.
type lateStep struct {
	kind     StepKind
	declared *modules.Signature
	own      *value.Map
}

func decodeLate(declared *modules.Signature, own *value.Map) (Step, error) {
	blank, _ := signature.DecodeAs[Step](declared, nil, nil) // only for its type
	if _, measured := blank.(Measured); measured {
		return blank, diag.Locate(errors.New(declared.Name+" takes no slots, as it reads its hosts before the step that it waits for"), own.Origin("name"))
	}
	return lateStep{blank.Kind(), declared, own}, nil
}

func (l lateStep) Kind() StepKind { return l.kind }

func (l lateStep) Run(ctx context.Context, c *StepCall) (StepResult, error) {
	filled, err := fillSlots(ctx, c.Frame, l.own, c.Record.StepSlots)
	if err != nil {
		return StepResult{}, err
	}
	c.Job().HideStateArguments(c.Session.Secrets, l.declared.Name, filled)
	step, err := signature.DecodeAs[Step](l.declared, nil, filled)
	if err != nil {
		return StepResult{}, err
	}
	// The hosts' tapes must not get ahead of the values that they were started with.
	if err := c.Session.Commit(); err != nil {
		return StepResult{}, err
	}
	return step.Run(ctx, c)
}
