// Package defaults reads and merges the default settings of formulas.
package defaults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the defaults functions.
func Register(r *modules.Registry) {
	lookup.Add(r, modules.Function[lookup.Key]{Name: "defaults.get", Help: "Return FORMULA:PATH from that formula's defaults.yaml or defaults.json."}, get)
	lookup.Add(r, modules.Function[mergeArgs]{Name: "defaults.merge", Help: "Lay one map over another, map within map."}, merge)
	lookup.Add(r, modules.Function[updateArgs]{Name: "defaults.update", Help: "Lay each value of a map over the same defaults."}, update)
	lookup.Add(r, modules.Function[copyArgs]{Name: "defaults.deepcopy", Help: "Return a copy that shares nothing with the original."},
		func(_ context.Context, _ *modules.Call, args copyArgs) (value.Value, error) {
			return value.Clone(args.Source), nil
		})
}

type copyArgs struct {
	Source value.Value `salt:"source,required" help:"What to copy."`
}

func get(_ context.Context, c *modules.Call, args lookup.Key) (value.Value, error) {
	formula, path, _ := strings.Cut(args.Path, ":")
	var defaults value.Value
	for _, extension := range []string{"yaml", "json"} {
		url := "salt://" + formula + "/defaults." + extension
		text, err := lookup.ReadText(c, url)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			defaults, err = saltyaml.Load(text, saltyaml.Options{File: url})
		}
		if err != nil {
			return nil, err
		}
		break
	}
	if path == "" {
		return defaults, nil
	}
	return args.Or(value.Traverse(defaults, path, ":")), nil
}

type destination struct {
	Dest *value.Map `salt:"dest" help:"The map to change."`
}

type placing struct {
	InPlace     bool `salt:"in_place" default:"true" help:"Change dest itself, and not a copy."`
	ConvertNone bool `salt:"convert_none" default:"true" help:"Take None for an empty map."`
}

func (p placing) target(dest, other *value.Map) (*value.Map, error) {
	switch {
	case !p.ConvertNone && (dest == nil || other == nil):
		return nil, errors.New("cannot merge with None")
	case !p.InPlace:
		return dest.Clone(), nil
	case dest == nil:
		return nil, errors.New("cannot merge in place into None")
	}
	return dest, nil
}

type mergeArgs struct {
	destination
	Source     *value.Map `salt:"src,alias=upd" help:"The map to lay over it."`
	MergeLists bool       `salt:"merge_lists" help:"Join lists instead of replacing them."`
	placing
}

func merge(_ context.Context, _ *modules.Call, args mergeArgs) (value.Value, error) {
	dest, err := args.target(args.Dest, args.Source)
	if err == nil {
		value.Merge(dest, args.Source, args.MergeLists)
	}
	return dest, err
}

type updateArgs struct {
	destination
	Defaults   *value.Map `salt:"defaults" help:"What each value starts from."`
	MergeLists bool       `salt:"merge_lists" default:"true" help:"Join lists instead of replacing them."`
	placing
}

func update(_ context.Context, _ *modules.Call, args updateArgs) (value.Value, error) {
	dest, err := args.target(args.Dest, args.Defaults)
	for name, v := range dest.All() {
		own, ok := v.(*value.Map)
		if !ok && v != nil {
			return nil, fmt.Errorf("the value of '%s' is a %s, not a map", value.Str(name), value.TypeName(v))
		}
		merged := args.Defaults.Clone()
		value.Merge(merged, own, args.MergeLists)
		dest.Set(name, merged)
	}
	return dest, err
}
