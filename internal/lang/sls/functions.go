package sls

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// functions is a template's "salt", or with a module, "salt.MODULE".
type functions struct {
	ctx    context.Context
	scope  Scope
	module string // with its dot
}

func (f functions) Attr(name string) (value.Value, bool, error) {
	name = f.module + name
	switch {
	case f.scope.HasFunction == nil:
		return nil, false, nil
	case name == "get":
		return jinja.Define("key, default=None", f.get), true, nil
	case !strings.Contains(name, "."):
		return functions{f.ctx, f.scope, name + "."}, true, nil
	case !f.scope.HasFunction(name):
		return nil, false, nil
	}
	if f.scope.Python != nil {
		if loads, err := f.scope.Python.Loads(f.ctx, name); err != nil || !loads {
			return nil, false, err
		}
	}
	return jinja.Func(func(call jinja.Call) (value.Value, error) {
		args, err := arguments(name, call)
		if err != nil {
			return nil, err
		}
		v, err := f.scope.Call(call.Context, name, args)
		if err != nil && name == "grains.filter_by" {
			return anyChoice(call, args, err)
		}
		return v, err
	}), true, nil
}

// get is salt.get('module.function').
func (f functions) get(a jinja.Args) value.Value {
	function, found, err := f.Attr(a.Text("key"))
	a.Check(err)
	if !found {
		return a.Raw("default")
	}
	return function
}

// Missing words the error for a function that is not there.
func (f functions) Missing(name string) string {
	name = f.module + name
	if f.scope.HasFunction != nil && f.scope.HasFunction(name) {
		return fmt.Sprintf("'salt' has no function '%s', as its module does not load here; 'plan exec %s %[1]s' says why", name, f.scope.ID)
	}
	hint := ""
	if f.scope.Functions != nil {
		hint = suggest.Hint(name, f.scope.Functions())
	}
	return fmt.Sprintf("'salt' has no function '%s'%s", name, hint)
}

// takeOwnContainers lists the functions that only pick from or merge their
// arguments. They get a template's own lists and maps, as in Python: some
// change them in place, and what is undefined in an unused branch does no harm.
var takeOwnContainers = []string{
	"defaults.merge", "defaults.update", "defaults.deepcopy", "slsutil.update", "slsutil.merge", "slsutil.merge_all",
	"grains.filter_by", "pillar.filter_by", "match.filter_by", "pillar.get", "grains.get", "config.get",
}

func arguments(function string, call jinja.Call) (modules.Args, error) {
	data := func(v value.Value) (value.Value, error) {
		switch v.(type) {
		case *value.Map, *value.List:
			if slices.Contains(takeOwnContainers, function) {
				return v, nil
			}
		}
		return jinja.Data(v)
	}
	args := modules.Args{Positional: value.NewList(), Named: value.NewMap()}
	for _, given := range call.Args {
		v, err := data(given)
		if err != nil {
			return args, err
		}
		args.Positional.Append(v)
	}
	for name, given := range call.Kwargs.All() {
		v, err := data(given)
		if err != nil {
			return args, err
		}
		args.Named.Set(name, v)
	}
	return args, nil
}
