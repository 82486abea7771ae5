// Package pillar reads a host's pillar.
package pillar

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the pillar functions.
func Register(r *modules.Registry) {
	r.SetTraits("pillar", modules.Traits{ReturnsSecrets: true})
	source := lookup.Source(lookup.Pillar)
	lookup.Add(r, modules.Function[getArgs]{Name: "pillar.get", Aliases: []string{"pillar.fetch"}, Help: "Return one value of the pillar."}, get)
	lookup.Add(r, modules.Function[lookup.ItemArgs]{Name: "pillar.item", Help: "Return some values of the pillar, by their paths."}, source.Item)
	lookup.Add(r, modules.Function[itemsArgs]{Name: "pillar.items", Aliases: []string{"pillar.data"}, Help: "Return the whole pillar."}, items)
	lookup.Add(r, modules.Function[itemsArgs]{Name: "pillar.ls", Help: "List the pillar's top-level keys."}, ls)
	lookup.Add(r, modules.Function[itemsArgs]{Name: "pillar.obfuscate", Help: "Return the pillar with types in place of values."}, obfuscate)
	lookup.Add(r, modules.Function[rawArgs]{Name: "pillar.raw", Help: "Return the pillar, or one top-level value."}, raw)
	lookup.Add(r, modules.Function[keysArgs]{Name: "pillar.keys", Help: "List the keys of a map in the pillar."}, keys)
	lookup.Add(r, modules.Function[filterArgs]{Name: "pillar.filter_by", Help: "Pick from a table by a value of the pillar."},
		func(ctx context.Context, c *modules.Call, args filterArgs) (value.Value, error) {
			return source.FilterBy(ctx, c, args.Choices, args.Pillar, args.Choice)
		})
}

type filterArgs struct {
	lookup.Table
	Pillar string `salt:"pillar,required" help:"The path of the value to pick by."`
	lookup.Choice
}

type getArgs struct {
	lookup.Key
	Merge      value.Value `salt:"merge" help:"Lay the value over the default, if both are maps or both are lists."`
	MergeLists *bool       `salt:"merge_nested_lists" help:"With merge, join the lists inside maps. The default is the master's pillar_merge_lists."`
	lookup.Delimited
}

func (a getArgs) mergesLists(c *modules.Call) bool {
	if a.MergeLists != nil {
		return *a.MergeLists
	}
	setting, has := c.Facts.(interface{ MergesPillarLists() bool })
	return has && setting.MergesPillarLists()
}

func get(ctx context.Context, c *modules.Call, args getArgs) (value.Value, error) {
	v, found, err := lookup.Pillar(ctx, c, args.Path, args.Delimiter)
	if err != nil || !value.Truth(args.Merge) {
		return args.Or(v, found), err
	}
	if !found {
		return value.Clone(args.Or(v, found)), nil
	}
	// Under a key of their own, a map and a list merge by the same rule, and all else replaces.
	_, isList := v.(*value.List)
	merged := value.MapOf("", value.Clone(args.Default))
	value.Merge(merged, value.MapOf("", v), args.mergesLists(c) || isList)
	v, _ = merged.Get("")
	return v, nil
}

type itemsArgs struct {
	Keys   []value.Value `salt:",args" help:"Only these paths."`
	Pillar *value.Map    `salt:"pillar" help:"Values to lay over the pillar."`
}

func items(ctx context.Context, c *modules.Call, args itemsArgs) (value.Value, error) {
	if len(args.Keys) > 0 {
		return lookup.Source(lookup.Pillar).Item(ctx, c, lookup.ItemArgs{Keys: args.Keys, Default: ""})
	}
	pillar, err := c.Facts.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	return lookup.Merged(pillar, args.Pillar, "recurse", false)
}

func ls(ctx context.Context, c *modules.Call, args itemsArgs) (value.Value, error) {
	all, err := items(ctx, c, args)
	pillar, _ := all.(*value.Map)
	return value.NewList(pillar.Keys()...), err
}

func obfuscate(ctx context.Context, c *modules.Call, args itemsArgs) (value.Value, error) {
	all, err := items(ctx, c, args)
	if err != nil {
		return nil, err
	}
	return typesOf(all, map[value.Value]value.Value{}), nil
}

// typesOf remembers each container, since a template can make one hold itself.
func typesOf(v value.Value, done map[value.Value]value.Value) value.Value {
	switch v := v.(type) {
	case *value.Map:
		if done[v] == nil {
			types := value.NewMap()
			done[v] = types
			for key, item := range v.All() {
				types.Set(key, typesOf(item, done))
			}
		}
		return done[v]
	case *value.List:
		if done[v] == nil {
			types := value.NewList()
			done[v] = types
			for _, item := range v.Items {
				types.Append(typesOf(item, done))
			}
		}
		return done[v]
	}
	return "<" + value.TypeName(v) + ">"
}

type rawArgs struct {
	Key string `salt:"key" help:"A top-level key."`
}

func raw(ctx context.Context, c *modules.Call, args rawArgs) (value.Value, error) {
	pillar, err := c.Facts.Pillar(ctx)
	if args.Key == "" {
		return pillar.Copy(), err
	}
	if v, found := pillar.Get(args.Key); found {
		return v, nil
	}
	return value.NewMap(), err
}

type keysArgs struct {
	Key string `salt:"key,required" help:"The path of a map."`
	lookup.Delimited
}

func keys(ctx context.Context, c *modules.Call, args keysArgs) (value.Value, error) {
	v, found, err := lookup.Pillar(ctx, c, args.Key, args.Delimiter)
	m, isMap := v.(*value.Map)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, fmt.Errorf("Pillar key not found: %s", args.Key)
	case !isMap:
		return nil, fmt.Errorf("Pillar value in key %s is not a dict", args.Key)
	}
	return value.NewList(m.Keys()...), nil
}
