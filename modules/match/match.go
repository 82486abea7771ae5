// Package match tells whether target expressions match the host.
package match

import (
	"context"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the match functions.
func Register(r *modules.Registry) {
	for _, kind := range []string{"compound", "glob", "pcre", "list", "grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr"} {
		lookup.Add(r, modules.Function[targetArgs]{Name: "match." + kind, Help: "Tell whether a target of the type " + kind + " matches the host."},
			func(ctx context.Context, c *modules.Call, args targetArgs) (value.Value, error) {
				return args.matches(ctx, c, args.Target, kind)
			})
	}
	lookup.Add(r, modules.Function[filterArgs]{Name: "match.filter_by", Help: "Return the value of the first target in a table that matches the host."}, filterBy)
	lookup.Add(r, modules.Function[tableArgs]{Name: "match.search_by", Help: "List the keys of a table whose targets match the host."}, searchBy)
}

type subject struct {
	ID string `salt:"minion_id" help:"Match this ID instead of the host's. Grains and pillar stay the host's."`
}

// otherIDs is the engine's Facts.
type otherIDs interface {
	MatchesAs(ctx context.Context, id string, expression value.Value, targetType string) (bool, error)
}

func (s subject) matches(ctx context.Context, c *modules.Call, target value.Value, kind string) (bool, error) {
	if s.ID != "" && s.ID != c.Host.ID() {
		return c.Facts.(otherIDs).MatchesAs(ctx, s.ID, target, kind)
	}
	return c.Facts.Matches(ctx, target, kind)
}

type targetArgs struct {
	Target value.Value `salt:"tgt,required" help:"The target expression."`
	subject
}

type tableArgs struct {
	Table *value.Map `salt:"lookup,required" help:"The table."`
	Kind  string     `salt:"tgt_type,alias=expr_form" default:"compound" help:"The type of its targets."`
	subject
}

type filterArgs struct {
	tableArgs
	Merge      value.Value `salt:"merge" help:"A map to lay over the result."`
	MergeLists bool        `salt:"merge_lists" help:"With merge, join lists instead of replacing them."`
	Default    value.Value `salt:"default" default:"default" help:"The key to take if none matches."`
}

func filterBy(ctx context.Context, c *modules.Call, args filterArgs) (value.Value, error) {
	for target, chosen := range args.Table.All() {
		matched, err := args.matches(ctx, c, target, args.Kind)
		if err != nil {
			return nil, err
		}
		if matched {
			return lookup.Overlay(chosen, args.Merge, args.MergeLists)
		}
	}
	fallback, _ := args.Table.Get(args.Default)
	return fallback, nil
}

func searchBy(ctx context.Context, c *modules.Call, args tableArgs) (value.Value, error) {
	keys := value.NewList()
	for key, targets := range args.Table.All() {
		for _, target := range value.Listed(targets) {
			matched, err := args.matches(ctx, c, target, args.Kind)
			if err != nil {
				return nil, err
			}
			if matched {
				keys.Append(key)
			}
		}
	}
	if keys.Len() == 0 {
		return nil, nil
	}
	return keys, nil
}
