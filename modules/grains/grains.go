// Package grains reads a host's grains, and keeps its own in /etc/salt/grains.
package grains

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the grains functions and states.
func Register(r *modules.Registry) {
	source := lookup.Source(lookup.Grain)
	lookup.Add(r, modules.Function[getArgs]{Name: "grains.get", Aliases: []string{"grains.fetch"}, Help: "Return one grain.", Ignores: []string{"ordered"}}, get)
	lookup.Add(r, modules.Function[lookup.ItemArgs]{Name: "grains.item", Help: "Return some grains, by their paths."}, source.Item)
	lookup.Add(r, modules.Function[struct{}]{Name: "grains.items", Help: "Return all grains."}, items)
	lookup.Add(r, modules.Function[struct{}]{Name: "grains.ls", Help: "List the names of all grains."}, ls)
	lookup.Add(r, modules.Function[keyArgs]{Name: "grains.has_value", Help: "Tell whether a grain is there."}, hasValue)
	lookup.Add(r, modules.Function[equalsArgs]{Name: "grains.equals", Help: "Tell whether a grain, as text, equals a value."}, equals)
	lookup.Add(r, modules.Function[filterArgs]{Name: "grains.filter_by", Help: "Pick from a table by a grain."},
		func(ctx context.Context, c *modules.Call, args filterArgs) (value.Value, error) {
			return source.FilterBy(ctx, c, args.Choices, args.Grain, args.Choice)
		})
	registerSetters(r)
	registerStates(r)
}

type filterArgs struct {
	lookup.Table
	Grain string `salt:"grain" default:"os_family" help:"The grain to pick by."`
	lookup.Choice
}

type getArgs struct {
	lookup.Key
	lookup.Delimited
}

func get(ctx context.Context, c *modules.Call, args getArgs) (value.Value, error) {
	v, found, err := lookup.Grain(ctx, c, args.Path, args.Delimiter)
	return args.Or(v, found), err
}

func items(ctx context.Context, c *modules.Call, _ struct{}) (value.Value, error) {
	return c.Facts.Grains(ctx)
}

func ls(ctx context.Context, c *modules.Call, _ struct{}) (value.Value, error) {
	grains, err := c.Facts.Grains(ctx)
	return value.NewList(slices.SortedFunc(slices.Values(grains.Keys()), value.CompareKeys)...), err
}

type keyArgs struct {
	Key string `salt:"key,required" help:"A grain, or a path such as a:b."`
}

func hasValue(ctx context.Context, c *modules.Call, args keyArgs) (value.Value, error) {
	_, found, err := lookup.Grain(ctx, c, args.Key, ":")
	return found, err
}

type equalsArgs struct {
	keyArgs
	Value value.Value `salt:"value,required" help:"What to compare with."`
}

func equals(ctx context.Context, c *modules.Call, args equalsArgs) (value.Value, error) {
	v, found, err := lookup.Grain(ctx, c, args.Key, ":")
	if !found {
		v = ""
	}
	return value.Str(v) == value.Str(args.Value), err
}
