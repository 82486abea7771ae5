package staterun

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type idExistsArgs struct {
	IDs Names `salt:"ids,required" help:"The IDs of states."`
	showArgs
}

func addLowFunctions(r *modules.Registry) {
	addShowFunction(r, "state.show_lowstate", "List the states that the top file gives the host, in order.", func(a call.RenderOptions) (call.RenderOptions, describer) {
		return a, describeCompiled(nil, low)
	})
	addShowFunction(r, "state.show_low_sls", "List the states of state files, in order.", func(a showArgs) (call.RenderOptions, describer) {
		return a.RenderOptions, describeCompiled(a.Mods, low)
	})
	addShowFunction(r, "state.sls_exists", "Tell whether the roots have all of some state files.", func(a showArgs) (call.RenderOptions, describer) {
		return a.RenderOptions, func(_ context.Context, c call.Compiler) (value.Value, error) {
			return c.Job().Tree.HasSLS(a.Saltenv, a.Mods)
		}
	})
	addShowFunction(r, "state.id_exists", "Tell whether state files have all of some IDs.", func(a idExistsArgs) (call.RenderOptions, describer) {
		return a.RenderOptions, describeCompiled(a.Mods, func(compiled *sls.Compiled) value.Value {
			missing := slices.Clone(a.IDs)
			for i := range compiled.States {
				missing = slices.DeleteFunc(missing, func(id string) bool { return id == compiled.States[i].ID })
			}
			return len(missing) == 0
		})
	})
}

func low(compiled *sls.Compiled) value.Value { return compiled.Low() }

func describeCompiled(mods []string, describe func(*sls.Compiled) value.Value) describer {
	return func(ctx context.Context, c call.Compiler) (value.Value, error) {
		compiled, err := compileWithPillar(ctx, c, fromFiles(sls.Request{SLS: mods}))
		if err != nil {
			return nil, err
		}
		return describe(compiled), nil
	}
}
