package staterun

import (
	"context"
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type showArgs struct {
	Mods Names `salt:"mods,required" help:"SLS names, or paths of state files."`
	call.RenderOptions
}

type describer func(ctx context.Context, c call.Compiler) (value.Value, error)

func addShowFunctions(r *modules.Registry) {
	addLowFunctions(r)
	addShowFunction(r, "state.show_sls", "Return the compiled states of state files, without running them.", func(a showArgs) (call.RenderOptions, describer) {
		return a.RenderOptions, showHigh(a.Mods)
	})
	addShowFunction(r, "state.show_highstate", "Return the compiled states that the top file gives the host.", func(a call.RenderOptions) (call.RenderOptions, describer) {
		return a, showHigh(nil)
	})
	addShowFunction(r, "state.show_states", "Return the names of the state files that the top file gives the host.", func(a call.RenderOptions) (call.RenderOptions, describer) {
		return a, slsNames
	})
	addShowFunction(r, "state.show_top", "Return what the top file gives the host, by environment.", func(a call.RenderOptions) (call.RenderOptions, describer) {
		return a, func(ctx context.Context, c call.Compiler) (value.Value, error) {
			return c.Job().Tree.Top(ctx, c.RenderScope())
		}
	})
}

func addShowFunction[A any](r *modules.Registry, name, help string, read func(A) (call.RenderOptions, describer)) {
	modules.AddFunction(r, modules.Function[A]{
		Name: name, Help: help, Ignores: []string{"test", "queue"},
		Run: func(ctx context.Context, c *modules.Call, args A) (modules.Return, error) {
			frame := call.Of(c)
			if err := frame.Host.Begin(); err != nil {
				return modules.Return{}, err
			}
			if frame.Depth > call.MaxDepth {
				return modules.Return{}, errors.New(name + " calls itself without end")
			}
			options, describe := read(args)
			described, err := describe(ctx, frame.Compiler(frame.Host.Scope().Show(), options, false))
			if err != nil {
				failure := call.Failure(c.Host.ID(), name, err)
				return modules.Return{Value: failure.Value(), Retcode: failure.Retcode}, nil
			}
			return modules.Return{Value: described}, nil
		},
	})
}

func showHigh(mods []string) describer {
	return func(ctx context.Context, c call.Compiler) (value.Value, error) {
		if _, err := c.Facts().Pillar(ctx); err != nil {
			return nil, err
		}
		return c.Job().Tree.High(ctx, c.RenderScope(), sls.Request{SLS: mods})
	}
}

func slsNames(ctx context.Context, c call.Compiler) (value.Value, error) {
	compiled, err := compileWithPillar(ctx, c, fromFiles(sls.Request{}))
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
