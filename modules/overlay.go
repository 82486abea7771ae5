package modules

import (
	"context"
	"maps"
)

// Custom is a function or state that a tree's own code defines. The engine makes these.
type Custom struct {
	Signature *Signature
	// Run is set for a function, and Bind for a state.
	Run  func(ctx context.Context, c *Call, args Args) (Return, error)
	Bind func(args *Map) (BoundState, error)
	// Watches says that the state has a watch action.
	Watches bool
}

// Overlay returns a registry for one job, in which the custom functions and states win over those of r.
func (r *Registry) Overlay(all []Custom) *Registry {
	if len(all) == 0 {
		return r
	}
	over := &Registry{functions: maps.Clone(r.functions), states: maps.Clone(r.states), traits: r.traits, base: r, custom: map[string]bool{}}
	for _, custom := range all {
		name, declared := custom.Signature.Name, func() *Signature { return custom.Signature }
		if over.custom[name] = true; custom.Run != nil {
			over.functions[name] = &function{signature: declared, run: custom.Run}
		} else {
			over.states[name] = &state{signature: declared, bind: custom.Bind, watches: custom.Watches}
		}
	}
	return over
}

// Base returns the registry without what [Registry.Overlay] has laid over it.
func (r *Registry) Base() *Registry {
	if r.base != nil {
		return r.base
	}
	return r
}
