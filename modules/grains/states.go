package grains

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

func registerStates(r *modules.Registry) {
	modules.AddState(r, modules.State[nameArgs]{Name: "grains.exists", Help: "Fail unless a grain is there.", Decide: exists})
	modules.AddState(r, modules.State[presentArgs]{Name: "grains.present", Undo: "the file of grains", Help: "Keep a grain at a value, in /etc/salt/grains.", Decide: present})
	modules.AddState(r, modules.State[absentArgs]{Name: "grains.absent", Undo: "the file of grains", Help: "Keep a grain at None, or away.", Decide: absent})
	modules.AddState(r, modules.State[valueArgs]{Name: "grains.list_present", Undo: "the file of grains", Help: "Keep items in a grain that is a list.", Decide: listPresent})
	modules.AddState(r, modules.State[valueArgs]{Name: "grains.list_absent", Undo: "the file of grains", Help: "Keep items out of a grain that is a list.", Decide: listAbsent})
	modules.AddState(r, modules.State[appendedArgs]{Name: "grains.append", Undo: "the file of grains", Help: "Keep an item in a list that is already there.", Decide: appended})
}

type (
	nameArgs struct {
		Name string `salt:"name,required" help:"A grain, or a path such as a:b."`
		lookup.Delimited
	}
	valueArgs struct {
		nameArgs
		Value value.Value `salt:"value,required" help:"The value."`
	}
	presentArgs struct {
		valueArgs
		forced
	}
	absentArgs struct {
		nameArgs
		removal
		forced
	}
	appendedArgs struct {
		valueArgs
		converting
	}
)

func outcome(changes *value.Map, format string, args ...any) modules.Outcome {
	return modules.Outcome{Comment: fmt.Sprintf(format, args...), Changes: changes}
}

func unchanged(format string, args ...any) (modules.Decision, error) {
	return modules.Decision{Outcome: outcome(nil, format, args...)}, nil
}

func (e edit) decision(c *modules.Call, predicted, done modules.Outcome) modules.Decision {
	return modules.Decision{Outcome: predicted, Act: func(ctx context.Context) (modules.Outcome, error) {
		if err := e.save(ctx, c); err != nil {
			return modules.Outcome{}, err
		}
		return done, nil
	}}
}

func exists(ctx context.Context, c *modules.Call, args nameArgs) (modules.Decision, error) {
	g, err := readGrain(ctx, c, args.Name, args.Delimiter)
	if err == nil && !g.found {
		err = errors.New("Grain does not exist")
	}
	return modules.Decision{Outcome: outcome(nil, "Grain exists")}, err
}

func present(ctx context.Context, c *modules.Call, args presentArgs) (modules.Decision, error) {
	g, err := readGrain(ctx, c, args.Name, args.Delimiter)
	if err != nil {
		return modules.Decision{}, err
	}
	if g.found && value.Equal(g.value, args.Value) {
		return unchanged("Grain is already set")
	}
	predicted := outcome(value.MapOf("new", args.Name), "Grain %s is set to be added", args.Name)
	if g.found {
		predicted = outcome(value.MapOf("changed", value.MapOf(args.Name, args.Value)), "Grain %s is set to be changed", args.Name)
	}
	e, err := g.replace(args.Value, args.Force, false)
	return e.decision(c, predicted, outcome(e.grains, "Set grain %s to %s", args.Name, value.Str(args.Value))), err
}

func absent(ctx context.Context, c *modules.Call, args absentArgs) (modules.Decision, error) {
	g, err := readGrain(ctx, c, args.Name, args.Delimiter)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case !g.found:
		return unchanged("Grain %s does not exist", args.Name)
	case g.value == nil && !args.Destructive:
		return unchanged("Grain is already set")
	}
	e, err := g.replace(nil, args.Force, args.Destructive)
	if args.Destructive {
		changes := value.MapOf("deleted", args.Name)
		return e.decision(c, outcome(changes, "Grain %s is set to be deleted", args.Name), outcome(changes, "Grain %s was deleted", args.Name)), err
	}
	changes := value.MapOf("grain", args.Name, "value", nil)
	return e.decision(c, outcome(changes, "Value for grain %s is set to be deleted (None)", args.Name),
		outcome(changes, "Value for grain %s was set to None", args.Name)), err
}

// readItems takes an empty grain of any type for an empty list.
func readItems(ctx context.Context, c *modules.Call, args nameArgs) (grain, *value.List, error) {
	g, err := readGrain(ctx, c, args.Name, args.Delimiter)
	if err != nil || !value.Truth(g.value) {
		return g, value.NewList(), err
	}
	return readList(ctx, c, args.Name, args.Delimiter, false)
}

func listPresent(ctx context.Context, c *modules.Call, args valueArgs) (modules.Decision, error) {
	g, list, err := readItems(ctx, c, args.nameArgs)
	if err != nil {
		return modules.Decision{}, err
	}
	shown, missing := value.Str(args.Value), slices.DeleteFunc(slices.Clone(value.Listed(args.Value)), list.Contains)
	if len(missing) == 0 {
		return unchanged("Value %s is already in grain %s", shown, args.Name)
	}
	// Salt's prediction gives the old value as "new".
	old := lookup.Key{Default: ""}.Or(g.value, g.found)
	e, err := g.withItems(list, missing, nil)
	return e.decision(c, outcome(value.MapOf("new", old), "Value %s is set to be appended to grain %s", shown, args.Name),
		outcome(value.MapOf("new", e.grains), "Append value %s to grain %s", shown, args.Name)), err
}

func listAbsent(ctx context.Context, c *modules.Call, args valueArgs) (modules.Decision, error) {
	g, list, err := readItems(ctx, c, args.nameArgs)
	if err != nil {
		return modules.Decision{}, err
	}
	held := slices.DeleteFunc(slices.Clone(value.Listed(args.Value)), func(v value.Value) bool { return !list.Contains(v) })
	shown := value.Str(args.Value)
	if len(held) == 0 {
		return unchanged("Value %s is absent from grain %s", shown, args.Name)
	}
	changes := value.MapOf("deleted", value.NewList(held...))
	e, err := g.withItems(list, nil, held)
	return e.decision(c, outcome(changes, "Value %s in grain %s is set to be deleted", shown, args.Name),
		outcome(changes, "Value %s was deleted from grain %s", shown, args.Name)), err
}

func appended(ctx context.Context, c *modules.Call, args appendedArgs) (modules.Decision, error) {
	g, list, err := readList(ctx, c, args.Name, args.Delimiter, args.Convert)
	if err == nil && !g.found && !c.Test { // In a test run, an earlier state may be about to make it.
		err = fmt.Errorf("Grain %s does not exist", args.Name)
	}
	if err != nil {
		return modules.Decision{}, err
	}
	shown, missing := value.Str(args.Value), slices.DeleteFunc(slices.Clone(value.Listed(args.Value)), list.Contains)
	if _, wasList := g.value.(*value.List); wasList && len(missing) == 0 {
		return unchanged("Value %s is already in the list for grain %s", shown, args.Name)
	}
	changes := value.MapOf("added", args.Value)
	e, err := g.withItems(list, missing, nil)
	return e.decision(c, outcome(changes, "Value %s in grain %s is set to be added", shown, args.Name),
		outcome(changes, "Value %s was added to grain %s", shown, args.Name)), err
}
