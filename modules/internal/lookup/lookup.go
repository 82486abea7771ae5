// Package lookup holds what the modules that read pillar, grains and other data share.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Add adds a function whose result is a plain value.
func Add[A any](r *modules.Registry, f modules.Function[A], run func(context.Context, *modules.Call, A) (value.Value, error)) {
	f.Run = func(ctx context.Context, c *modules.Call, args A) (modules.Return, error) {
		v, err := run(ctx, c, args)
		if err != nil {
			return modules.Return{}, err
		}
		return modules.Return{Value: v}, nil
	}
	modules.AddFunction(r, f)
}

// Source gives the value at a path such as "a:b:0".
type Source func(ctx context.Context, c *modules.Call, path, delimiter string) (v value.Value, found bool, err error)

// Pillar is the Source of the host's pillar.
func Pillar(ctx context.Context, c *modules.Call, path, delimiter string) (value.Value, bool, error) {
	pillar, err := c.Facts.Pillar(ctx)
	v, found := value.Traverse(pillar, path, delimiter)
	return v, found, err
}

// Grain is the Source of the host's grains. It asks the host only if it must.
func Grain(ctx context.Context, c *modules.Call, path, delimiter string) (value.Value, bool, error) {
	top, rest, nested := strings.Cut(path, delimiter)
	v, found, err := c.Facts.Grain(ctx, top)
	if nested && found {
		v, found = value.Traverse(v, rest, delimiter)
	}
	return v, found, err
}

// Key is the first arguments of a function such as grains.get.
type Key struct {
	Path    string      `salt:"key,required" help:"A path such as a:b:0."`
	Default value.Value `salt:"default" default:"''" help:"What to return if nothing is there."`
}

// Or returns v if it was found, and else the default.
func (k Key) Or(v value.Value, found bool) value.Value {
	if found {
		return v
	}
	return k.Default
}

// Delimited is the argument that says how a path is split.
type Delimited struct {
	Delimiter string `salt:"delimiter" default:":" help:"What separates the steps of a path."`
}

// ItemArgs are the arguments of Item.
type ItemArgs struct {
	Keys    []value.Value `salt:",args" help:"Paths such as a:b:0."`
	Default value.Value   `salt:"default" default:"''" help:"The value of what is missing."`
	Delimited
}

// Item returns a map of some paths and their values.
func (s Source) Item(ctx context.Context, c *modules.Call, args ItemArgs) (value.Value, error) {
	items := value.NewMap()
	for _, key := range args.Keys {
		v, found, err := s(ctx, c, value.Str(key), args.Delimiter)
		if err != nil {
			return nil, err
		}
		items.Set(key, Key{Default: args.Default}.Or(v, found))
	}
	return items, nil
}

// Table is the first argument of a filter_by.
type Table struct {
	Choices *value.Map `salt:"lookup_dict,required" help:"The choices, by value or by glob."`
}

// Choice is the last arguments of a filter_by.
type Choice struct {
	Merge   value.Value `salt:"merge" help:"A map to lay over the result."`
	Default value.Value `salt:"default" default:"default" help:"The key to take if none matches."`
	Base    value.Value `salt:"base" help:"The key of a map to lay the result over."`
}

// FilterBy picks from a table by the value at a path, as Salt's filter_by does.
func (s Source) FilterBy(ctx context.Context, c *modules.Call, table *value.Map, path string, o Choice) (value.Value, error) {
	subject, found, err := s(ctx, c, path, ":")
	if err != nil {
		return nil, err
	}
	var chosen value.Value
	if found {
		chosen = firstMatch(table, subject)
	}
	if chosen == nil {
		chosen, _ = table.Get(o.Default)
	}
	if base, has := table.Get(o.Base); has && value.Truth(o.Base) {
		if chosen, err = overBase(base, chosen); err != nil {
			return nil, err
		}
	}
	return Overlay(chosen, o.Merge, false)
}

func firstMatch(table *value.Map, subject value.Value) value.Value {
	for _, each := range value.Listed(subject) {
		for key, choice := range table.All() {
			if !glob.Match(value.Str(key), value.Str(each)) {
				continue
			}
			if choice != nil {
				return choice
			}
			break
		}
	}
	return nil
}

func overBase(base, chosen value.Value) (value.Value, error) {
	baseMap, isMap := base.(*value.Map)
	if chosen == nil {
		return base, nil
	}
	if !isMap {
		return chosen, nil
	}
	chosenMap, ok := chosen.(*value.Map)
	if !ok {
		return nil, errors.New("filter_by: the base is a map, so the chosen value must be one too")
	}
	merged := baseMap.Clone()
	value.Merge(merged, chosenMap, false)
	return merged, nil
}

// Overlay lays the merge argument of a filter_by over what was chosen, in place.
func Overlay(chosen, merge value.Value, mergeLists bool) (value.Value, error) {
	if !value.Truth(merge) {
		return chosen, nil
	}
	over, ok := merge.(*value.Map)
	if !ok {
		return nil, fmt.Errorf("filter_by: merge must be a map, not a %s", value.TypeName(merge))
	}
	if chosen == nil {
		return over, nil
	}
	under, ok := chosen.(*value.Map)
	if !ok {
		return nil, fmt.Errorf("filter_by: cannot merge a map into a %s", value.TypeName(chosen))
	}
	value.Merge(under, over, mergeLists)
	return under, nil
}

// Merged returns a new map of b over a, by one of the strategies of Salt's dictupdate.merge.
func Merged(a, b *value.Map, strategy string, mergeLists bool) (*value.Map, error) {
	merged := a.Clone()
	switch strategy {
	case "smart", "recurse":
		value.Merge(merged, b, mergeLists)
	case "none":
		value.Merge(merged, b, false)
	case "overwrite":
		value.Update(merged, b.Clone())
	case "list":
		for key, first := range merged.All() {
			if second, both := b.Get(key); both {
				merged.Set(key, value.NewList(first, value.Clone(second)))
			}
		}
	default:
		return nil, fmt.Errorf("the merge strategy '%s' is not supported; there are smart, recurse, overwrite, list and none", strategy)
	}
	return merged, nil
}
