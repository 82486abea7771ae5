package jinja

import "github.com/sshplan/sshplan/internal/value"

// Secrets follows secrets through a render.
type Secrets interface {
	// HasSecrets is asked often, and must be cheap. While it is false, Derive is not called.
	HasSecrets() bool
	// Derive is told what a filter, a method, an operator, an index or a slice has made, and of what.
	Derive(output value.Value, inputs ...value.Value)
}

func (r *renderer) followsSecrets() bool {
	return r != nil && r.input.Secrets != nil && r.input.Secrets.HasSecrets()
}

// derived returns the output.
func (r *renderer) derived(output, input value.Value) value.Value {
	if r.followsSecrets() {
		r.input.Secrets.Derive(output, input)
	}
	return output
}

// onlyPicks names the filters and methods that make no new text of a list or a dict, or leave that to other
// filters. Not looking through their arguments keeps a loop over a large pillar linear.
var onlyPicks = map[string]bool{
	"get": true, "items": true, "keys": true, "values": true, "copy": true, "pop": true, "setdefault": true, "update": true,
	"append": true, "extend": true, "insert": true, "index": true, "count": true, "length": true,
	"default": true, "d": true, "attr": true, "traverse": true, "first": true, "last": true, "list": true, "sort": true, "dictsort": true,
	"map": true, "select": true, "reject": true, "selectattr": true, "rejectattr": true,
}

func (r *renderer) deriveFromCall(output value.Value, name string, call Call) {
	if !r.followsSecrets() || (onlyPicks[name] && len(call.Args) > 0 && isContainer(call.Args[0])) {
		return
	}
	r.input.Secrets.Derive(output, value.NewList(call.Args...), call.Kwargs)
}
