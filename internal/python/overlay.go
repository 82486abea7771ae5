package python

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Interpreter is how the engine has Python work for a call. A call's Files is one.
type Interpreter interface {
	// Interpret sends a request, serves the calls back, and returns the result.
	// Its error is an *UnavailableError if the function is not there, and so has not run.
	Interpret(ctx context.Context, c *modules.Call, request Request) (modules.Return, error)
}

// UnavailableError says that a module has not loaded on a host, or lacks a function there.
type UnavailableError struct {
	Message string
	// Broken is set if it was not the module's __virtual__ that refused.
	Broken bool
}

func (e *UnavailableError) Error() string { return e.Message }

// defined is a function with the file that it is in.
type defined struct {
	definition
	shown       string
	conditional bool
}

// definitions returns a folder's functions by their full names. Of two files that define one, the host picks.
func (c *Code) definitions(folder Folder) map[string]defined {
	all := map[string]defined{}
	for _, m := range c.modules[folder] {
		for _, name := range m.names {
			for function, d := range m.functions {
				found, again := all[name+"."+function]
				if !again {
					found = defined{d, m.shown, m.conditional}
				}
				found.uncertain = found.uncertain || again
				all[name+"."+function] = found
			}
		}
	}
	return all
}

// signature takes any arguments where another function may stand in for the one that was read.
func (d defined) signature(name string, isBuiltin bool) *modules.Signature {
	params := slices.Clone(d.params)
	if d.uncertain || (isBuiltin && d.conditional) {
		for i := range params {
			params[i].Required = false
		}
		params = append(params, signature.Param{Name: "*args"}, signature.Param{Name: "**kwargs"})
	}
	return signature.Untyped(name, cmp.Or(d.doc, "It has no docstring.")+"\n\nIt is defined in "+d.shown+".", params)
}

func (c *Code) functions(folder Folder, builtin *modules.Registry) (all []modules.Custom) {
	if !c.Has(folder) {
		return nil
	}
	builtinNames := builtin.FunctionNames()
	for name, d := range c.definitions(folder) {
		_, isBuiltin := slices.BinarySearch(builtinNames, name)
		declared := d.signature(name, isBuiltin)
		if folder == Modules {
			c.conditional[name] = d.conditional && !isBuiltin
		}
		all = append(all, modules.Custom{Signature: declared, Run: func(ctx context.Context, call *modules.Call, args modules.Args) (modules.Return, error) {
			if err := declared.Check(args.Positional, args.Named); err != nil {
				return modules.Return{}, err
			}
			ret, err := interpret(ctx, call, Request{Op: Op(folder), Name: name, Args: args})
			if isBuiltin && yields(call, err) {
				return builtin.Run(ctx, call, name, args)
			}
			return ret, err
		}})
	}
	return all
}

func interpret(ctx context.Context, c *modules.Call, request Request) (modules.Return, error) {
	return c.Files.(Interpreter).Interpret(ctx, c, request)
}

// yields reports whether a custom function leaves its work to the built-in one of its name.
func yields(c *modules.Call, err error) bool {
	unavailable, is := errors.AsType[*UnavailableError](err)
	if is && unavailable.Broken {
		c.Log(modules.Warning, unavailable.Message+"; the built-in one is used")
	}
	return is
}

const watchFunction = "mod_watch"

func (c *Code) states(builtin *modules.Registry) (all []modules.Custom) {
	if !c.Has(States) {
		return nil
	}
	definitions, builtinNames := c.definitions(States), builtin.StateNames()
	for name, d := range definitions {
		module, function, _ := strings.Cut(name, ".")
		if strings.HasPrefix(function, "mod_") {
			continue // these are for the engine to call
		}
		c.stateNames[name] = true
		s := customState{name: name, module: module, function: function}
		if _, isBuiltin := slices.BinarySearch(builtinNames, name); isBuiltin {
			s.builtin = builtin
		}
		_, s.hasWatch = definitions[module+"."+watchFunction]
		s.declared = d.signature(name, s.builtin != nil)
		all = append(all, modules.Custom{Signature: s.declared, Bind: s.bind, Watches: s.hasWatch})
	}
	return all
}

type customState struct {
	name, module, function string
	declared               *modules.Signature
	hasWatch               bool
	// builtin is set if it has a state of the same name.
	builtin *modules.Registry
}

func (s customState) bind(args *value.Map) (modules.BoundState, error) {
	bound := modules.BoundState{Decide: s.decider(args, false)}
	if s.hasWatch || (s.builtin != nil && s.builtin.Watches(s.name)) {
		bound.OnWatch = s.decider(args, true)
	}
	return bound, s.declared.Check(nil, args)
}

// decider gives a decision whose action is the whole state, as Python both looks and acts. In a test run it is called at once.
func (s customState) decider(args *value.Map, watch bool) func(context.Context, *modules.Call) (modules.Decision, error) {
	return func(ctx context.Context, c *modules.Call) (modules.Decision, error) {
		apply := func(ctx context.Context) (modules.Outcome, error) { return s.apply(ctx, c, args, watch) }
		if !c.Test {
			return modules.Decision{Act: apply}, nil
		}
		outcome, err := apply(ctx)
		return modules.Decision{Outcome: outcome}, err
	}
}

func (s customState) apply(ctx context.Context, c *modules.Call, args *value.Map, watch bool) (modules.Outcome, error) {
	request := Request{Op: Op(States), Name: s.name, Args: modules.Args{Named: args}}
	request.Low = value.MapOf("state", s.module, "fun", s.function, "__id__", c.ID, "__sls__", c.SLS, "__env__", c.Saltenv)
	if watch {
		request.Name = s.module + "." + watchFunction
	}
	ret, err := interpret(ctx, c, request)
	switch {
	case s.builtin != nil && yields(c, err):
		return ApplyState(ctx, c, s.builtin, s.name, args, watch)
	case err != nil:
		return modules.Outcome{}, err
	}
	return outcomeOf(request.Name, args, ret.Value)
}
