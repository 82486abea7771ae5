package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type showArgs struct {
	Mods names `salt:"mods,required" help:"SLS names, or paths of state files."`
	renderOptions
}

type describer func(ctx context.Context, t *turn) (value.Value, error)

func addShowFunctions(r *modules.Registry) {
	addShowFunction(r, "state.show_sls", "Return the compiled states of state files, without running them.", func(a showArgs) (renderOptions, describer) {
		return a.renderOptions, showHigh(a.Mods)
	})
	addShowFunction(r, "state.show_highstate", "Return the compiled states that the top file gives the host.", func(a renderOptions) (renderOptions, describer) {
		return a, showHigh(nil)
	})
	addShowFunction(r, "state.show_states", "Return the names of the state files that the top file gives the host.", func(a renderOptions) (renderOptions, describer) {
		return a, slsNames
	})
	addShowFunction(r, "state.show_top", "Return what the top file gives the host, by environment.", func(a renderOptions) (renderOptions, describer) {
		return a, func(ctx context.Context, t *turn) (value.Value, error) { return t.job.tree.Top(ctx, t.renderScope()) }
	})
}

func addShowFunction[A any](r *modules.Registry, name, help string, read func(A) (renderOptions, describer)) {
	modules.AddFunction(r, modules.Function[A]{
		Name: name, Help: help, Ignores: []string{"test", "queue"},
		Run: func(ctx context.Context, c *modules.Call, args A) (modules.Return, error) {
			t := turnOf(c)
			if t.scout != nil || t.nesting > maxNesting {
				return modules.Return{}, cmp.Or(t.interfere(), errors.New(name+" calls itself without end"))
			}
			t.nesting++
			defer func() { t.nesting-- }()
			options, describe := read(args)
			described, err := describe(ctx, t.newTurn(t.viewWith(options, false), t.nextKey("show")))
			if err != nil {
				failure := compileFailure(t.ID(), name, err)
				return modules.Return{Value: failure.Value(), Retcode: failure.Retcode}, nil
			}
			return modules.Return{Value: described}, nil
		},
	})
}

func showHigh(mods []string) describer {
	return func(ctx context.Context, t *turn) (value.Value, error) {
		if _, err := (facts{t}).Pillar(ctx); err != nil {
			return nil, err
		}
		return t.job.tree.High(ctx, t.renderScope(), sls.Request{SLS: mods})
	}
}

func slsNames(ctx context.Context, t *turn) (value.Value, error) {
	compiled, err := t.compileWithPillar(ctx, fromFiles(sls.Request{}))
	if err != nil {
		return nil, err
	}
	var found []string
	for i := range compiled.States {
		if name := compiled.States[i].SLS; !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	return value.Strings(found), nil
}
