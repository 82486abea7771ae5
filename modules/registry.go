package modules

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/suggest"
)

// Registry holds functions and states by name. Once filled, it is safe for concurrent use.
type Registry struct {
	functions map[string]*function
	states    map[string]*state
	traits    map[string]Traits
	// base is set in an overlay, and custom then has the names that a tree defines.
	base   *Registry
	custom map[string]bool
}

// Args are the arguments of a function call.
type Args struct {
	Positional *List
	Named      *Map
}

// Signature describes a function or state and its arguments.
type Signature = signature.Signature

// BoundState is a state function with its arguments decoded.
type BoundState struct {
	Decide  func(ctx context.Context, c *Call) (Decision, error)
	OnWatch func(ctx context.Context, c *Call) (Decision, error) // may be nil
	Grouped bool
}

type function struct {
	signature func() *Signature
	run       func(ctx context.Context, c *Call, args Args) (Return, error)
}

type state struct {
	signature func() *Signature
	bind      func(args *Map) (BoundState, error)
	watches   bool
}

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	return &Registry{functions: map[string]*function{}, states: map[string]*state{}, traits: map[string]Traits{}}
}

func add[E any](entries map[string]E, name string, aliases []string, entry E) {
	for _, name := range append([]string{name}, aliases...) {
		if _, taken := entries[name]; taken {
			panic("modules: " + name + " is registered twice")
		}
		entries[name] = entry
	}
}

// FunctionNames returns the names of all functions, with aliases, sorted.
func (r *Registry) FunctionNames() []string { return slices.Sorted(maps.Keys(r.functions)) }

// StateNames returns the names of all states, with aliases, sorted.
func (r *Registry) StateNames() []string { return slices.Sorted(maps.Keys(r.states)) }

// Function describes a function. The error for an unknown one offers the nearest name.
func (r *Registry) Function(name string) (*Signature, error) {
	if entry := r.functions[name]; entry != nil {
		return entry.signature(), nil
	}
	missing := notAvailable(name, r.FunctionNames())
	isDotted := strings.Contains(name, ".") && !strings.ContainsAny(name, "/ \t")
	missing.IsCommand = !isDotted && missing.Nearest == "" && r.functions["cmd.run"] != nil
	return nil, missing
}

// State describes a state. The error for an unknown one offers the nearest name.
func (r *Registry) State(name string) (*Signature, error) {
	if entry := r.states[name]; entry != nil {
		return entry.signature(), nil
	}
	return nil, notAvailable(name, r.StateNames())
}

// Run calls a function.
func (r *Registry) Run(ctx context.Context, c *Call, name string, args Args) (Return, error) {
	if _, err := r.Function(name); err != nil {
		return Return{}, err
	}
	return r.functions[name].run(ctx, c, args)
}

// Bind decodes a state's arguments.
func (r *Registry) Bind(name string, args *Map) (BoundState, error) {
	if _, err := r.State(name); err != nil {
		return BoundState{}, err
	}
	return r.states[name].bind(args)
}

// Watches reports whether a state has a watch action.
func (r *Registry) Watches(name string) bool { return r.states[name] != nil && r.states[name].watches }

func notAvailable(name string, known []string) *signature.NotAvailableError {
	return &signature.NotAvailableError{Name: name, Nearest: suggest.Nearest(name, known)}
}
