// Package module has the states that call execution functions.
package module

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Register adds module.run and module.wait.
func Register(r *modules.Registry) {
	r.SetTraits("module", modules.Traits{CallsFunctions: true})
	modules.AddState(r, modules.State[args]{
		Name: "module.run", Decide: decide, OnWatch: decide,
		Help: "Call a function: either the one in `name`, with its arguments beside it (`m_name` for its own `name`), or each `mod.fun` key, with a list of arguments.",
	})
	modules.AddState(r, modules.State[args]{
		Name: "module.wait", Aliases: []string{"module.watch"}, OnWatch: decide,
		Help:   "Like module.run, but only when a watched state changes.",
		Decide: func(context.Context, *modules.Call, args) (modules.Decision, error) { return modules.Decision{}, nil },
	})
}

type args struct {
	Name  string       `salt:"name" help:"The function, in the first form."`
	Other *modules.Map `salt:",kwargs" help:"The function's arguments, or the functions to call."`
}

const oldFormKey = "ret"

// invocation is one function to call. Its return goes into changes under key.
type invocation struct {
	key, function string
	args          modules.Args
}

func decide(_ context.Context, c *modules.Call, a args) (modules.Decision, error) {
	calls, err := a.invocations()
	if err != nil {
		return modules.Decision{}, err
	}
	var functions, keys []string
	for _, call := range calls {
		functions, keys = append(functions, call.function), append(keys, call.key)
	}
	var extra *modules.Map
	if calls[0].key != oldFormKey {
		extra = value.MapOf("name", value.Strings(keys)) // as Salt's module._run has it
	}
	for _, call := range calls {
		declared, err := c.Registry.Function(call.function)
		if err == nil {
			err = declared.Check(call.args.Positional, call.args.Named)
		}
		if err != nil {
			return modules.Decision{Outcome: modules.Outcome{Extra: extra}}, err
		}
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: "Would call " + strings.Join(functions, ", "), Extra: extra},
		Act:     func(ctx context.Context) (modules.Outcome, error) { return invoke(ctx, c, calls, extra) },
	}, nil
}

func invoke(ctx context.Context, c *modules.Call, calls []invocation, extra *modules.Map) (modules.Outcome, error) {
	outcome := modules.Outcome{Changes: value.NewMap(), Extra: extra}
	var comments, failures []string
	for _, call := range calls {
		ret, err := c.Run(ctx, call.function, call.args)
		if err != nil {
			return outcome, fmt.Errorf("%s failed: %w", call.function, err)
		}
		// Salt judges by the value alone, and trees count on that for commands. Elsewhere it would hide a failure.
		hasRetcode := ret.Retcode != 0 && !strings.HasPrefix(call.function, "cmd.") && !strings.HasPrefix(call.function, "test.")
		failed := hasRetcode || reportsFailure(ret.Value)
		// Salt's newer form leaves a failed function's return out of the changes.
		if call.key == oldFormKey || !failed || hasRetcode {
			outcome.Changes.Set(call.key, ret.Value)
		}
		switch {
		case failed:
			failures = append(failures, fmt.Sprintf("%s failed with retcode %d: %s", call.function, ret.Retcode, value.Str(ret.Value)))
		case ret.Retcode != 0:
			comments = append(comments, fmt.Sprintf("Module function %s executed, with retcode %d", call.function, ret.Retcode))
		default:
			comments = append(comments, "Module function "+call.function+" executed")
		}
	}
	if len(failures) > 0 {
		return outcome, modules.Failf("%s", strings.Join(append(failures, comments...), "\n"))
	}
	outcome.Comment = strings.Join(comments, "\n")
	return outcome, nil
}

// reportsFailure follows Salt's module._get_result.
func reportsFailure(v modules.Value) bool {
	m, isMap := v.(*modules.Map)
	if !isMap {
		return v == false
	}
	if retcode, found := m.Get("retcode"); found && retcode != 0 {
		return true
	}
	return holdsFalseResult(m)
}

func holdsFalseResult(m *modules.Map) bool {
	for key, v := range m.All() {
		inner, isMap := v.(*modules.Map)
		if (key == "result" && v == false) || (isMap && holdsFalseResult(inner)) {
			return true
		}
	}
	return false
}

// Forwards tells the engine whose arguments these are, as some may be secret.
func (a args) Forwards(*modules.Registry) (forwards []signature.Forward) {
	calls, _ := a.invocations() // decide reports the error
	for _, call := range calls {
		forwards = append(forwards, signature.Forward{Name: call.function, Positional: call.args.Positional, Named: call.args.Named})
	}
	return forwards
}

func (a args) invocations() ([]invocation, error) {
	var calls []invocation
	for _, key := range signature.FunctionKeys(a.Other) {
		function, _, _ := strings.Cut(key, ":") // "mod.fun:2" calls one function twice
		listed, _ := a.Other.Get(key)
		positional, named := signature.Listed(listed, a.Other.Origin(key))
		calls = append(calls, invocation{key: key, function: function, args: modules.Args{Positional: positional, Named: named}})
	}
	switch len(calls) {
	case 0:
		named, err := a.besideName()
		return []invocation{{key: oldFormKey, function: a.Name, args: named}}, err
	case a.Other.Len():
		return calls, nil
	}
	return nil, errors.New("module.run has both functions and plain arguments; indent each argument under its function")
}

func (a args) besideName() (modules.Args, error) {
	call := modules.Args{Named: value.NewMap()}
	for key, v := range a.Other.All() {
		switch name := value.Str(key); name {
		case "args", "arg":
			list, isList := v.(*modules.List)
			if !isList {
				return call, fmt.Errorf("'%s' of module.run must be a list", name)
			}
			call.Positional = list
		case "kwargs":
			named, err := signature.Map(v)
			if err != nil {
				return call, fmt.Errorf("'kwargs' of module.run: %w", err)
			}
			value.Merge(call.Named, named, false)
		default:
			call.Named.SetAt(strings.TrimPrefix(name, "m_"), v, a.Other.KeyOrigin(key), a.Other.Origin(key))
		}
	}
	return call, nil
}
