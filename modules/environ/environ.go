// Package environ reads the environment in which a host's commands run.
package environ

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the environ functions.
func Register(r *modules.Registry) {
	add(r, "get", "Return one variable.", func(env *value.Map, args lookup.Key) value.Value { return args.Or(env.Get(args.Path)) })
	add(r, "items", "Return all variables.", func(env *value.Map, _ struct{}) value.Value { return env })
	add(r, "item", "Return some variables.", func(env *value.Map, args itemArgs) value.Value {
		items := value.NewMap()
		for _, name := range args.Keys {
			items.Set(name, lookup.Key{Default: args.Default}.Or(env.Get(name)))
		}
		return items
	})
	add(r, "has_value", "Tell whether a variable is set.", func(env *value.Map, args hasArgs) value.Value {
		v, set := env.Get(args.Key)
		return set && (args.Value == nil || v == *args.Value)
	})
}

type itemArgs struct {
	Keys    []string    `salt:"keys,required" help:"Their names."`
	Default value.Value `salt:"default" default:"''" help:"The value of one that is not set."`
}

type hasArgs struct {
	Key   string  `salt:"key,required" help:"Its name."`
	Value *string `salt:"value" help:"The value that it must have."`
}

// environment prints the variables with NUL bytes between them, because a value may hold line breaks.
var environment = modules.Probe{Name: "environ.items", Script: `env -0 2>/dev/null || cat /proc/self/environ`}

func add[A any](r *modules.Registry, name, help string, answer func(env *value.Map, args A) value.Value) {
	lookup.Add(r, modules.Function[A]{Name: "environ." + name, Help: help}, func(ctx context.Context, c *modules.Call, args A) (value.Value, error) {
		out, err := c.Look(ctx, environment)
		if err != nil {
			return nil, err
		}
		env := value.NewMap()
		for entry := range strings.SplitSeq(out.Stdout, "\x00") {
			if name, text, ok := strings.Cut(entry, "="); ok {
				env.Set(name, text)
			}
		}
		return answer(env, args), out.Err()
	})
}
