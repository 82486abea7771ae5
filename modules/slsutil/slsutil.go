// Package slsutil holds helpers for templates: merging, serializing, and looking into the file roots.
package slsutil

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the slsutil functions.
func Register(r *modules.Registry) {
	r.SetTraits("slsutil", modules.Traits{Encodes: true})
	add(r, "update", "Lay one map over another, in place.", update)
	add(r, "merge", "Return a new map of one laid over another.", func(a mergeArgs) (value.Value, error) {
		return lookup.Merged(a.First, a.Second, a.Strategy, a.MergeLists)
	})
	add(r, "merge_all", "Return a new map of several, each laid over those before.", mergeAll)
	add(r, "boolstr", "Return one of two words for a truth value.", func(a boolArgs) (value.Value, error) {
		if value.Truth(a.Value) {
			return a.True, nil
		}
		return a.False, nil
	})
	add(r, "banner", "Return a comment box that says that a file is managed.", banner)
	registerSerializers(r)
	registerFiles(r)
}

func add[A any](r *modules.Registry, name, help string, answer func(A) (value.Value, error)) {
	lookup.AddPure(r, modules.Function[A]{Name: "slsutil." + name, Help: help}, answer)
}

type (
	joining struct {
		MergeLists bool `salt:"merge_lists" help:"Join lists instead of replacing them."`
	}
	merging struct {
		Strategy string `salt:"strategy" default:"smart" help:"smart, recurse, overwrite, list or none."`
		Renderer string `salt:"renderer" default:"yaml" help:"Matters only for yamlex, which is not supported."`
		joining
	}
	mergeArgs struct {
		First  *value.Map `salt:"obj_a,required" help:"The map below."`
		Second *value.Map `salt:"obj_b,required" help:"The map above."`
		merging
	}
	mergeAllArgs struct {
		Maps value.Value `salt:"lst,required" help:"A list of maps."`
		merging
	}
	updateArgs struct {
		Dest      *value.Map `salt:"dest,required" help:"The map to change."`
		Update    *value.Map `salt:"upd,required" help:"The map to lay over it."`
		Recursive bool       `salt:"recursive_update" default:"true" help:"Merge the maps inside too."`
		joining
	}
	boolArgs struct {
		Value value.Value `salt:"value,required" help:"What to judge."`
		True  value.Value `salt:"true" default:"true" help:"The word for true."`
		False value.Value `salt:"false" default:"false" help:"The word for false."`
	}
)

func (m *merging) Validate() error {
	if m.Strategy == "smart" && strings.Contains(m.Renderer, "yamlex") {
		return errors.New("the renderer yamlex is not supported")
	}
	return nil
}

func update(a updateArgs) (value.Value, error) {
	if a.Recursive {
		value.Merge(a.Dest, a.Update, a.MergeLists)
	} else {
		value.Update(a.Dest, a.Update)
	}
	return a.Dest, nil
}

func mergeAll(a mergeAllArgs) (value.Value, error) {
	merged := value.NewMap()
	for _, item := range value.Listed(a.Maps) {
		next, ok := item.(*value.Map)
		if !ok {
			return nil, fmt.Errorf("expected a list of maps, but found a %s", value.TypeName(item))
		}
		var err error
		if merged, err = lookup.Merged(merged, next, a.Strategy, a.MergeLists); err != nil {
			return nil, err
		}
	}
	return merged, nil
}
