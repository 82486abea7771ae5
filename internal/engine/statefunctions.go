package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// maxNesting bounds state runs inside state runs, and plans inside plans.
const maxNesting = 8

// runsStates names the functions that run states, and so hold the host's lease.
var runsStates = []string{"state.apply", "state.sls", "state.highstate", "state.top", "state.single", "state.sls_id", "state.test"}

// names is a list, or text with commas.
type names []string

func (n *names) DecodeArg(v value.Value, at value.Origin) error {
	listed, err := signature.Strings(v, at)
	for _, text := range listed {
		for name := range strings.SplitSeq(text, ",") {
			if name = strings.TrimSpace(name); name != "" {
				*n = append(*n, name)
			}
		}
	}
	return err
}

type renderOptions struct {
	Saltenv   string     `salt:"saltenv" help:"The environment of the state files."`
	Pillarenv string     `salt:"pillarenv" help:"The environment of the pillar files."`
	Pillar    *value.Map `salt:"pillar" help:"Data to merge over the host's pillar."`
}

type runOptions struct {
	Test    bool        `salt:"test" help:"Only predict the changes."`
	Exclude value.Value `salt:"exclude" help:"SLS names to leave out, or a list of 'sls:' and 'id:' entries."`
	renderOptions
	Queue      bool `salt:"queue" help:"Wait for another state run on the host, instead of failing."`
	Concurrent bool `salt:"concurrent" help:"Run beside another state run on the host."`
}

type applyArgs struct {
	Mods names `salt:"mods" help:"SLS names, or paths of state files. With none, the top file picks them."`
	runOptions
}

type slsArgs struct {
	Mods names `salt:"mods,required" help:"SLS names, or paths of state files."`
	runOptions
}

type topArgs struct {
	File string `salt:"topfn,required" help:"The top file, relative to the roots."`
	runOptions
}

type idArgs struct {
	ID   string `salt:"id_,required" help:"The ID of the state."`
	Mods names  `salt:"mods,required" help:"The SLS that declares it."`
	runOptions
}

type singleArgs struct {
	Function string `salt:"fun,required" help:"The state function, such as pkg.installed."`
	Name     string `salt:"name,required" help:"Its name."`
	runOptions
	Others *value.Map `salt:",kwargs" help:"Its other arguments."`
}

// stateSource compiles the states of a run.
type stateSource func(ctx context.Context, t *turn) (*sls.Compiled, error)

func fromFiles(request sls.Request) stateSource {
	return func(ctx context.Context, t *turn) (*sls.Compiled, error) { return t.compile(ctx, request) }
}

func addStateFunctions(r *modules.Registry) {
	addStateFunction(r, "state.apply", "Apply state files or, with none, those of the top file.", func(a applyArgs) (runOptions, stateSource) {
		return a.runOptions, fromFiles(sls.Request{SLS: a.Mods, Exclude: a.Exclude})
	})
	addStateFunction(r, "state.test", "state.apply as a test run.", func(a applyArgs) (runOptions, stateSource) {
		a.Test = true
		return a.runOptions, fromFiles(sls.Request{SLS: a.Mods, Exclude: a.Exclude})
	})
	addStateFunction(r, "state.sls", "Apply state files.", func(a slsArgs) (runOptions, stateSource) {
		return a.runOptions, fromFiles(sls.Request{SLS: a.Mods, Exclude: a.Exclude})
	})
	addStateFunction(r, "state.highstate", "Apply the state files that the top file gives the host.", func(a runOptions) (runOptions, stateSource) {
		return a, fromFiles(sls.Request{Exclude: a.Exclude})
	})
	addStateFunction(r, "state.top", "Apply the state files that another top file gives the host.", func(a topArgs) (runOptions, stateSource) {
		return a.runOptions, fromFiles(sls.Request{Top: a.File, Exclude: a.Exclude})
	})
	addStateFunction(r, "state.sls_id", "Apply one state of a file, with its requisites.", func(a idArgs) (runOptions, stateSource) {
		return a.runOptions, a.compile
	})
	addStateFunction(r, "state.single", "Apply one state, given by its arguments.", func(a singleArgs) (runOptions, stateSource) {
		return a.runOptions, a.compile
	})
	addShowFunctions(r)
}

func addStateFunction[A any](r *modules.Registry, name, help string, read func(A) (runOptions, stateSource)) {
	modules.AddFunction(r, modules.Function[A]{
		Name: name, Help: help, Ignores: []string{"sync_mods", "state_events"},
		Run: func(ctx context.Context, c *modules.Call, args A) (modules.Return, error) {
			t := turnOf(c)
			if t.scout != nil {
				return modules.Return{}, t.interfere()
			}
			options, source := read(args)
			ret := t.runStates(ctx, name, options, source)
			if t.direct {
				t.stateReturn = &ret
				return modules.Return{Retcode: ret.Retcode}, nil
			}
			return modules.Return{Value: ret.Value(), Retcode: ret.Retcode}, nil
		},
	})
}

// viewWith returns the view of a state run that the turn starts.
func (t *turn) viewWith(o renderOptions, test bool) *view {
	overrides := value.NewMap()
	value.Merge(overrides, t.view.overrides, false)
	value.Merge(overrides, o.Pillar, false)
	t.privacy.hidePillar(overrides)
	return &view{saltenv: o.Saltenv, pillarenv: cmp.Or(o.Pillarenv, t.view.pillarenv), overrides: overrides, test: test || t.view.test}
}

// runStates compiles and runs states on the turn's host.
func (t *turn) runStates(ctx context.Context, function string, options runOptions, source stateSource) result.Return {
	depth := 0
	if !t.direct {
		depth = t.nesting + 1
	}
	if depth > maxNesting {
		return result.FromErrors(t.ID(), function, []string{fmt.Sprintf("State runs are nested more than %d deep", maxNesting)}, result.RetcodeError)
	}
	defer func(outer int) { t.nesting = outer }(t.nesting)
	t.nesting = depth
	compiling := t.newTurn(t.viewWith(options.renderOptions, options.Test), t.nextKey("states"))
	compiled, err := compiling.compileWithPillar(ctx, source)
	if err != nil {
		return compileFailure(t.ID(), function, err)
	}
	if len(compiled.States) == 0 {
		t.job.warn(function + ": the files give a host no states")
	}
	run := t.newStateRun(compiling.view, compiling.scope, compiled.States)
	run.depth = depth
	if refusals := run.refusals(); len(refusals) > 0 {
		return result.FromErrors(t.ID(), function, refusals, result.RetcodeError)
	}
	return result.FromStates(t.ID(), function, run.run(ctx))
}

// compileWithPillar renders pillar even if no state uses it: as in Salt, a broken pillar stops the run.
func (t *turn) compileWithPillar(ctx context.Context, source stateSource) (*sls.Compiled, error) {
	if _, err := (facts{t}).Pillar(ctx); err != nil {
		return nil, err
	}
	return source(ctx, t)
}

func compileFailure(host, function string, err error) result.Return {
	if broken, is := errors.AsType[pillarError](err); is {
		return result.FromErrors(host, function, broken.messages(), result.RetcodePillarError)
	}
	if errors.Is(err, sls.ErrNoTopMatch) {
		// Salt's HighState.call_highstate reports this as a failed state without a name.
		return result.FromStates(host, function, []result.State{{
			Module: "no", ID: "states", Name: "states", Function: "None", Verdict: result.False, Invalid: true,
			Comment: err.Error(), Extra: value.MapOf("name", "No States"),
		}})
	}
	return result.FromErrors(host, function, messagesOf(err), result.RetcodeError)
}

func (a singleArgs) compile(context.Context, *turn) (*sls.Compiled, error) {
	if !strings.Contains(a.Function, ".") {
		return nil, fmt.Errorf("'%s' is not a state function, such as pkg.installed", a.Function)
	}
	arguments := value.NewList(value.MapOf("name", a.Name))
	for key, arg := range a.Others.All() {
		one := value.NewMap()
		one.SetAt(key, arg, a.Others.KeyOrigin(key), a.Others.Origin(key))
		arguments.Append(one)
	}
	compiled, err := sls.CompileHigh(value.MapOf(a.Name, value.MapOf(a.Function, arguments)))
	if err != nil {
		return nil, err
	}
	states := slices.Clone(compiled.States)
	for i := range states {
		states[i].Saltenv = cmp.Or(a.Saltenv, states[i].Saltenv)
	}
	return &sls.Compiled{States: states}, nil
}

func (a idArgs) compile(ctx context.Context, t *turn) (*sls.Compiled, error) {
	compiled, err := t.compile(ctx, sls.Request{SLS: a.Mods, Exclude: a.Exclude})
	if err != nil {
		return nil, err
	}
	states := requisite.NewGraph(compiled.States).Only(a.ID)
	if len(states) == 0 {
		return nil, fmt.Errorf("No matches for ID '%s' found in SLS '%s'", a.ID, strings.Join(a.Mods, ","))
	}
	return &sls.Compiled{States: states}, nil
}
