package grains

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

func registerSetters(r *modules.Registry) {
	refresh := []string{"refresh_pillar"}
	lookup.Add(r, modules.Function[setvalArgs]{Name: "grains.setval", Help: "Set a top-level grain in /etc/salt/grains.", Ignores: refresh},
		func(ctx context.Context, c *modules.Call, args setvalArgs) (value.Value, error) {
			return setvals(ctx, c, setvalsArgs{value.MapOf(args.Key, args.Value), args.removal})
		})
	lookup.Add(r, modules.Function[setvalsArgs]{Name: "grains.setvals", Help: "Set several top-level grains.", Ignores: refresh}, setvals)
	lookup.Add(r, modules.Function[setArgs]{Name: "grains.set", Help: "Set a grain at any path."}, set)
	lookup.Add(r, modules.Function[delvalArgs]{Name: "grains.delval", Help: "Set a grain to None."},
		func(ctx context.Context, c *modules.Call, args delvalArgs) (value.Value, error) {
			return set(ctx, c, deletion(args.keyArgs, args.forced, args.removal))
		})
	lookup.Add(r, modules.Function[delkeyArgs]{Name: "grains.delkey", Help: "Remove a grain."},
		func(ctx context.Context, c *modules.Call, args delkeyArgs) (value.Value, error) {
			return set(ctx, c, deletion(args.keyArgs, args.forced, removal{true}))
		})
	lookup.Add(r, modules.Function[appendArgs]{Name: "grains.append", Help: "Add to a grain that is a list."}, appendItem)
	lookup.Add(r, modules.Function[removeArgs]{Name: "grains.remove", Help: "Take an item from a grain that is a list."}, removeItem)
}

type (
	removal struct {
		Destructive bool `salt:"destructive" help:"Remove the key too, where the value is None."`
	}
	forced struct {
		Force bool `salt:"force" help:"Allow a list or a map to be replaced, or to replace a plain value."`
	}
	converting struct {
		Convert bool `salt:"convert" help:"Make a list of a grain that is not one."`
	}
	pairArgs struct {
		keyArgs
		Value value.Value `salt:"val,required" help:"The value."`
	}
	setvalArgs struct {
		pairArgs
		removal
	}
	setvalsArgs struct {
		Grains *value.Map `salt:"grains,required" help:"Names and values."`
		removal
	}
	setArgs struct {
		keyArgs
		Value value.Value `salt:"val" default:"''" help:"The value."`
		forced
		removal
		lookup.Delimited
	}
	delvalArgs struct {
		keyArgs
		removal
		forced
	}
	delkeyArgs struct {
		keyArgs
		forced
	}
	appendArgs struct {
		pairArgs
		converting
		lookup.Delimited
	}
	removeArgs struct {
		pairArgs
		lookup.Delimited
	}
)

func deletion(key keyArgs, force forced, remove removal) setArgs {
	return setArgs{key, nil, force, remove, lookup.Delimited{Delimiter: ":"}}
}

func setvals(ctx context.Context, c *modules.Call, args setvalsArgs) (value.Value, error) {
	return args.Grains, edit{args.Grains, args.Destructive}.save(ctx, c)
}

// set answers in the shape of a state's result, as Salt's does.
func set(ctx context.Context, c *modules.Call, args setArgs) (value.Value, error) {
	answer := func(result bool, comment string, changes *value.Map) value.Value {
		return value.MapOf("comment", comment, "changes", changes.Copy(), "result", result)
	}
	g, err := readGrain(ctx, c, args.Key, args.Delimiter)
	if err != nil {
		return nil, err
	}
	v := args.Value
	if g.found && value.Equal(g.value, v) && (v != nil || !args.Destructive) {
		return answer(true, "Grain is already set", nil), nil
	}
	e, refusal := g.replace(v, args.Force, args.Destructive)
	if refusal == nil {
		return answer(true, "", e.grains), e.save(ctx, c)
	}
	return answer(false, refusal.Error(), nil), nil
}

func appendItem(ctx context.Context, c *modules.Call, args appendArgs) (value.Value, error) {
	g, list, err := readList(ctx, c, args.Key, args.Delimiter, args.Convert)
	if err != nil {
		return nil, err
	}
	if list.Contains(args.Value) {
		return fmt.Sprintf("The val %s was already in the list %s", value.Str(args.Value), args.Key), nil
	}
	return saveItems(ctx, c, g, list, value.Listed(args.Value), nil)
}

func removeItem(ctx context.Context, c *modules.Call, args removeArgs) (value.Value, error) {
	g, list, err := readList(ctx, c, args.Key, args.Delimiter, false)
	if err != nil {
		return nil, err
	}
	if !list.Contains(args.Value) {
		return fmt.Sprintf("The val %s was not in the list %s", value.Str(args.Value), args.Key), nil
	}
	return saveItems(ctx, c, g, list, nil, []value.Value{args.Value})
}

func readList(ctx context.Context, c *modules.Call, path, delimiter string, convert bool) (grain, *value.List, error) {
	g, err := readGrain(ctx, c, path, delimiter)
	list, ok := g.list(convert)
	if err == nil && !ok {
		err = notAList(path)
	}
	return g, list, err
}

func notAList(path string) error { return fmt.Errorf("Grain %s is not a valid list", path) }

func saveItems(ctx context.Context, c *modules.Call, g grain, list *value.List, added, removed []value.Value) (value.Value, error) {
	e, err := g.withItems(list, added, removed)
	if err != nil {
		return nil, err
	}
	return e.grains, e.save(ctx, c)
}
