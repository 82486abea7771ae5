package call

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// serve calls the built-in function, state or runner that Python names. As in Salt, a function really runs in a test run too.
func (f *Frame) serve(ctx context.Context, c *modules.Call, caller python.Request, asked python.Reply) (value.Value, error) {
	defer f.Host.Allow(f.Host.Allow(session.Rights{Act: true, Local: true}))
	if asked.Test && !c.Test { // code may set __opts__["test"] to see what would change
		f, c = f.testing(c)
	}
	args := asked.Arguments()
	for _, key := range args.Named.Keys() {
		if strings.HasPrefix(value.Str(key), "__") { // Salt's own, which code passes on with its **kwargs
			args.Named.Delete(key)
		}
	}
	switch asked.Folder {
	case python.States:
		return f.serveState(ctx, c, caller, asked.Name, args)
	case python.Runners:
		ret, err := f.Job().Python.Runners.Base().Run(ctx, c, asked.Name, args)
		return ret.Value, err
	}
	// In Salt a command goes through a shell only if the operator, a state or Jinja has given it.
	declared, err := c.Registry.Base().Function(asked.Name)
	if err != nil {
		return nil, err
	}
	if given, _ := args.Named.Get("python_shell"); given == nil && declared.Declares("python_shell") && asked.Name != "cmd.shell" {
		args.Named.Set("python_shell", false)
	}
	if asked.Name == "state.single" {
		function, _ := args.Named.Get("fun")
		if args.Positional.Len() > 0 {
			function = args.Positional.Items[0]
		}
		if state, err := c.Registry.State(value.Str(function)); err == nil {
			f.dropLeftovers(caller, args.Named, declared, state)
		}
	}
	f.Job().HideFunctionArguments(f.Session.Secrets, asked.Name, args)
	ret, err := f.runDeriving(ctx, c, asked.Name, args)
	return ret.Value, err
}

// dropLeftovers removes what a custom state passes on from its own arguments, through callee, to a state that has no use for it.
// Salt's states ignore those. An argument that would have had an effect in Salt stays, and is refused.
func (f *Frame) dropLeftovers(caller python.Request, named *value.Map, callee, state *modules.Signature) {
	if caller.Op != python.Op(python.States) {
		return
	}
	for key, arg := range named.Copy().All() {
		name := value.Str(key)
		if reason, _ := signature.Unsupported(state, name, arg); reason == "" && caller.Args.Named.Has(key) && !callee.Declares(name) && !state.Accepts(name) {
			f.Job().Warn(fmt.Sprintf("%s passes '%s' on to %s, which has no such argument and runs without it", caller.Name, name, state.Name))
			named.Delete(key)
		}
	}
}

// testing returns the same call as part of a test run.
func (f *Frame) testing(c *modules.Call) (*Frame, *modules.Call) {
	frame, call := *f, *c
	frame.View = new(*f.View)
	frame.View.Test, call.Test, call.Files = true, true, files{&frame}
	return &frame, &call
}

// notForStates are the keys of Salt's low data, which code passes on though they are no arguments.
var notForStates = strings.Fields("test saltenv state fun sfun order require require_in watch watch_in aggregate local")

func (f *Frame) serveState(ctx context.Context, c *modules.Call, caller python.Request, name string, args modules.Args) (value.Value, error) {
	named, registry := args.Named, c.Registry.Base()
	module, watch := strings.CutSuffix(name, ".mod_watch")
	if watch {
		function, _ := named.Get("sfun")
		name = module + "." + value.Str(function)
	}
	declared, err := registry.State(name)
	if err != nil {
		return nil, err
	}
	// The order of a state's other arguments is not always Salt's.
	if args.Positional.Len() > 1 {
		return nil, fmt.Errorf("%s takes only 'name' by position; give its other arguments by name", name)
	} else if args.Positional.Len() == 1 {
		named.Set("name", args.Positional.Items[0])
	}
	if test, _ := named.Get("test"); value.Truth(test) && !c.Test {
		f, c = f.testing(c)
	}
	for _, key := range named.Keys() {
		if slices.Contains(notForStates, value.Str(key)) && !declared.Declares(value.Str(key)) {
			named.Delete(key)
		}
	}
	f.dropLeftovers(caller, named, declared, declared)
	f.Job().HideStateArguments(f.Session.Secrets, name, named)
	f.Host.Allow(session.Rights{Act: !c.Test, Dial: true, Local: true})
	outcome, err := python.ApplyState(ctx, c, registry, name, named, watch)
	return python.StateReturn(named, outcome, err), nil
}
