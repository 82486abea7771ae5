// Package config looks a setting up in the minion's options, the grains and the pillar, in that order.
package config

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/minion"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the config functions.
func Register(r *modules.Registry) {
	lookup.Add(r, modules.Function[getArgs]{Name: "config.get", Help: "Return the first value at a path in the options, the grains or the pillar."}, get)
	lookup.Add(r, modules.Function[optionArgs]{Name: "config.option", Help: "Like config.get, for a top-level key."}, option)
	lookup.Add(r, modules.Function[struct{}]{Name: "config.items", Help: "Return the options that stand in for a minion's configuration."},
		func(_ context.Context, c *modules.Call, _ struct{}) (value.Value, error) { return options(c), nil })
}

func options(c *modules.Call) *value.Map { return minion.Options(c.Host.ID(), c.Saltenv, "", c.Test) }

type omissions struct {
	Options bool `salt:"omit_opts" help:"Leave out the options."`
	Pillar  bool `salt:"omit_pillar" help:"Leave out the pillar."`
	Master  bool `salt:"omit_master" help:"Leave out the pillar's key master."`
	Grains  bool `salt:"omit_grains" help:"Leave out the grains."`
}

// layer gives a map of settings that holds at least the top-level key, if it has that. For "", it holds all.
type layer func(key string) (*value.Map, error)

// layers returns the places to look in, the strongest first.
func (o omissions) layers(ctx context.Context, c *modules.Call) []layer {
	var all []layer
	add := func(omitted bool, l layer) {
		if !omitted {
			all = append(all, l)
		}
	}
	add(o.Options, func(string) (*value.Map, error) { return options(c), nil })
	add(o.Grains, func(key string) (*value.Map, error) {
		if key == "" {
			return c.Facts.Grains(ctx)
		}
		v, found, err := c.Facts.Grain(ctx, key)
		if !found {
			return nil, err
		}
		return value.MapOf(key, v), err
	})
	add(o.Pillar, func(string) (*value.Map, error) { return c.Facts.Pillar(ctx) })
	add(o.Master, func(string) (*value.Map, error) {
		v, _, err := lookup.Pillar(ctx, c, "master", ":")
		master, _ := v.(*value.Map)
		return master, err
	})
	return all
}

type getArgs struct {
	lookup.Key
	lookup.Delimited
	Merge string `salt:"merge" help:"Merge all places instead of taking the first: recurse or overwrite."`
	omissions
}

func get(ctx context.Context, c *modules.Call, args getArgs) (value.Value, error) {
	path := args.Path
	top, _, _ := strings.Cut(path, args.Delimiter)
	if args.Merge != "overwrite" && args.Merge != "" {
		args.Merge = "recurse" // As in Salt, any other word means recurse.
	}
	var merged *value.Map
	layers := args.layers(ctx, c)
	if args.Merge != "" {
		slices.Reverse(layers)
	}
	for _, read := range layers {
		settings, err := read(top)
		if err != nil {
			return nil, err
		}
		if v, found := value.Traverse(settings, path, args.Delimiter); found && args.Merge == "" {
			return v, nil
		}
		if v, has := settings.Get(top); has && args.Merge != "" {
			if merged, err = lookup.Merged(merged, value.MapOf(top, v), args.Merge, false); err != nil {
				return nil, err
			}
		}
	}
	return args.Or(value.Traverse(merged, path, args.Delimiter)), nil
}

type optionArgs struct {
	Key     string      `salt:"value,required" help:"A top-level key."`
	Default value.Value `salt:"default" help:"What to return if nothing is there."`
	omissions
	Wildcard bool `salt:"wildcard" help:"Take the key as a glob, and return a map of all that match."`
}

func option(ctx context.Context, c *modules.Call, args optionArgs) (value.Value, error) {
	matches, key := value.NewMap(), args.Key
	if args.Wildcard {
		key = ""
	}
	for _, read := range args.layers(ctx, c) {
		settings, err := read(key)
		if v, found := settings.Get(key); err != nil || (found && !args.Wildcard) {
			return v, err
		}
		for name, v := range settings.All() {
			if args.Wildcard && !matches.Has(name) && glob.Match(args.Key, value.Str(name)) {
				matches.Set(name, v)
			}
		}
	}
	switch {
	case matches.Len() == 0 && args.Default != nil:
		return args.Default, nil
	case args.Wildcard:
		return matches, nil
	}
	return "", nil
}
