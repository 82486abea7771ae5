package staterun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Names is a list, or text with commas.
type Names []string

func (n *Names) DecodeArg(v value.Value, at value.Origin) error {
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

type runOptions struct {
	Test    bool        `salt:"test" help:"Only predict the changes."`
	Exclude value.Value `salt:"exclude" help:"SLS names to leave out, or a list of 'sls:' and 'id:' entries."`
	call.RenderOptions
	Queue      bool `salt:"queue" help:"Wait for another state run on the host, instead of failing."`
	Concurrent bool `salt:"concurrent" help:"Run beside another state run on the host."`
}

type applyArgs struct {
	Mods Names `salt:"mods" help:"SLS names, or paths of state files. With none, the top file picks them."`
	runOptions
}

type slsArgs struct {
	Mods Names `salt:"mods,required" help:"SLS names, or paths of state files."`
	runOptions
}

type topArgs struct {
	File string `salt:"topfn,required" help:"The top file, relative to the roots."`
	runOptions
}

type idArgs struct {
	ID   string `salt:"id_,required" help:"The ID of the state."`
	Mods Names  `salt:"mods,required" help:"The SLS that declares it."`
	runOptions
}

type singleArgs struct {
	Function string `salt:"fun,required" help:"The state function, such as pkg.installed."`
	Name     string `salt:"name,required" help:"Its name."`
	runOptions
	Others *value.Map `salt:",kwargs" help:"Its other arguments."`
}

// source compiles the states of a run.
type source func(ctx context.Context, c call.Compiler) (*sls.Compiled, error)

func fromFiles(request sls.Request) source {
	return func(ctx context.Context, c call.Compiler) (*sls.Compiled, error) { return c.Compile(ctx, request) }
}

// Request is a call of one of the functions that run states, with its arguments read.
type Request struct {
	function string
	options  runOptions
	source   source
	// undo, if set, stands in for the source.
	undo *Undo
}

// requester is the arguments of a function that runs states.
type requester interface{ request() (runOptions, source) }

func (a applyArgs) request() (runOptions, source) {
	return a.runOptions, fromFiles(sls.Request{SLS: a.Mods, Exclude: a.Exclude})
}

type testArgs struct{ applyArgs }

func (a testArgs) request() (runOptions, source) {
	a.Test = true
	return a.applyArgs.request()
}

func (a slsArgs) request() (runOptions, source) { return applyArgs(a).request() }

type highstateArgs struct{ runOptions }

func (a highstateArgs) request() (runOptions, source) {
	return a.runOptions, fromFiles(sls.Request{Exclude: a.Exclude})
}

func (a topArgs) request() (runOptions, source) {
	return a.runOptions, fromFiles(sls.Request{Top: a.File, Exclude: a.Exclude})
}

func (a idArgs) request() (runOptions, source) { return a.runOptions, a.compile }

func (a singleArgs) request() (runOptions, source) { return a.runOptions, a.compile }

// Register adds the functions that run states, or show them.
func Register(r *modules.Registry) {
	addFunction[applyArgs](r, "state.apply", "Apply state files or, with none, those of the top file.")
	addFunction[testArgs](r, "state.test", "state.apply as a test run.")
	addFunction[slsArgs](r, "state.sls", "Apply state files.")
	addFunction[highstateArgs](r, "state.highstate", "Apply the state files that the top file gives the host.")
	addFunction[topArgs](r, "state.top", "Apply the state files that another top file gives the host.")
	addFunction[idArgs](r, "state.sls_id", "Apply one state of a file, with its requisites.")
	addFunction[singleArgs](r, "state.single", "Apply one state, given by its arguments.")
	addShowFunctions(r)
}

// addFunction serves a call from a state or a template. A rollout goes through RequestOf.
func addFunction[A requester](r *modules.Registry, name, help string) {
	modules.AddFunction(r, modules.Function[A]{
		Name: name, Help: help, Ignores: []string{"sync_mods", "state_events"},
		Run: func(ctx context.Context, c *modules.Call, args A) (modules.Return, error) {
			frame := call.Of(c)
			if err := frame.Host.Begin(); err != nil {
				return modules.Return{}, err
			}
			options, source := args.request()
			ret := Request{function: name, options: options, source: source}.runInside(ctx, frame)
			return modules.Return{Value: ret.Value(), Retcode: ret.Retcode}, nil
		},
	})
}

// RequestOf reads a call of a function that runs states. It returns nil for any other function.
func RequestOf(declared *modules.Signature, args modules.Args) (*Request, error) {
	if !signature.Implements[requester](declared) {
		return nil, declared.Check(args.Positional, args.Named)
	}
	decoded, err := signature.DecodeAs[requester](declared, args.Positional, args.Named)
	if err != nil {
		return nil, err
	}
	options, source := decoded.request()
	return &Request{function: declared.Name, options: options, source: source}, nil
}

// NeedsLease reports whether the run must be the only one on its host.
func (q Request) NeedsLease() bool { return !q.options.Concurrent }

// Queues reports whether the run waits for another to end, and does not fail.
func (q Request) Queues() bool { return q.options.Queue }

// IsTest reports whether the arguments ask only for a prediction.
func (q Request) IsTest() bool { return q.options.Test }

// runInside runs states for a state or a template. What they change outlives a failure with the state that asks.
func (q Request) runInside(ctx context.Context, f *call.Frame) result.Return {
	if f.State == nil || f.View.Test || q.IsTest() {
		ret, _ := q.Run(ctx, f, Options{})
		return ret
	}
	earlier := f.State.Inner
	ret, inner := q.Run(ctx, f, Options{Earlier: earlier})
	f.State.Inner = earlier.With(carry.Try{States: ret.States, Inner: inner})
	for i := range ret.States {
		ret.States[i] = earlier.Merged(ret.States[i])
	}
	return ret
}

// Run compiles and runs the states on the frame's host. It returns only what this
// try did, and what the state runs inside it have changed.
func (q Request) Run(ctx context.Context, f *call.Frame, o Options) (result.Return, []carry.Inner) {
	if q.undo != nil {
		return q.undo.run(ctx, f), nil
	}
	host := f.Host.ID()
	if f.Depth > call.MaxDepth {
		return result.FromErrors(host, q.function, []string{fmt.Sprintf("State runs are nested more than %d deep", call.MaxDepth)}, result.RetcodeError), nil
	}
	compiler := f.Compiler(f.Host.Scope().States(), q.options.RenderOptions, q.options.Test)
	// Reported as failed, a run that was left at work would start over at the next resume.
	notRun := func(ret result.Return) result.Return {
		if compiler.Host.Scope().HasCalls() {
			_ = f.Session.Lose(&session.NotResumedError{Cause: errors.New(cmp.Or(strings.Join(ret.Errors, " "), ret.Reason()))})
		}
		return ret
	}
	compiled, err := compileWithPillar(ctx, compiler, q.source)
	if err != nil {
		return notRun(call.Failure(host, q.function, err)), nil
	}
	if len(compiled.States) == 0 {
		f.Job().Warn(q.function + ": the files give a host no states")
	}
	run := New(compiler, compiled.States, o)
	if refusals := run.Refusals(); len(refusals) > 0 {
		return notRun(result.FromErrors(host, q.function, refusals, result.RetcodeError)), nil
	}
	if err := run.requirePython(ctx, compiler); err != nil {
		return result.FromErrors(host, q.function, []string{err.Error()}, result.RetcodeError), nil
	}
	states := run.Execute(ctx)
	return run.Return(host, q.function, states), run.inner
}

// Compile compiles state files for the frame's host, to be checked and not run.
func Compile(ctx context.Context, f *call.Frame, o call.RenderOptions, request sls.Request) (*Run, error) {
	return Request{options: runOptions{RenderOptions: o}, source: fromFiles(request)}.Compile(ctx, f)
}

// Compile compiles the request's states for the frame's host, to be checked and not run.
func (q Request) Compile(ctx context.Context, f *call.Frame) (*Run, error) {
	compiler := f.Compiler(f.Host.Scope().States(), q.options.RenderOptions, true)
	compiled, err := compileWithPillar(ctx, compiler, q.source)
	if err != nil {
		return nil, err
	}
	return New(compiler, compiled.States, Options{}), nil
}

// compileWithPillar renders pillar even if no state uses it: as in Salt, a broken pillar stops the run.
func compileWithPillar(ctx context.Context, c call.Compiler, compile source) (*sls.Compiled, error) {
	if _, err := c.Facts().Pillar(ctx); err != nil {
		return nil, err
	}
	return compile(ctx, c)
}

// Forwards tells the job whose arguments these are, as some may be secret.
func (a singleArgs) Forwards(*modules.Registry) []signature.Forward {
	named := value.MapOf("name", a.Name)
	value.Merge(named, a.Others, false)
	return []signature.Forward{{Name: a.Function, IsState: true, Named: named}}
}

func (a singleArgs) compile(context.Context, call.Compiler) (*sls.Compiled, error) {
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

func (a idArgs) compile(ctx context.Context, c call.Compiler) (*sls.Compiled, error) {
	compiled, err := c.Compile(ctx, sls.Request{SLS: a.Mods, Exclude: a.Exclude})
	if err != nil {
		return nil, err
	}
	states := requisite.NewGraph(compiled.States).Only(a.ID)
	if len(states) == 0 {
		return nil, fmt.Errorf("No matches for ID '%s' found in SLS '%s'", a.ID, strings.Join(a.Mods, ","))
	}
	return &sls.Compiled{States: states}, nil
}
