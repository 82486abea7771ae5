package modules

import (
	"context"
	"reflect"
	"sync"

	"github.com/sshplan/sshplan/internal/signature"
)

// Function declares an execution function whose arguments are the struct A.
//
// Each field of A has a tag such as
//
//	`salt:"name,required,alias=path" default:"10" help:"What it means."`
//
// The option "secret" hides an argument's value in all that the job shows and stores. The option
// "credentials" does so for those entries of a map or a list whose names are like "Authorization" or "DB_PASSWORD".
// Positional arguments fill the fields in order. A field may be a string (any
// scalar, as it was spelt), bool, int, float64, time.Duration (seconds),
// []string (one or a list), *Map (also a list of maps), Value, a pointer to one
// of the first five (nil if not given), or a type with a method
//
//	DecodeArg(v Value, at Origin) error
//
// None counts as not given, except for a Value. Embedded structs are flattened.
// A []Value tagged `salt:",args"` takes the remaining positional arguments, and
// a *Map tagged `salt:",kwargs"` the unknown named ones. If *A has a method
// Validate() error, it is called last, also by "plan check".
type Function[A any] struct {
	Name    string // such as "pkg.install"
	Aliases []string
	Help    string
	// Ignores names Salt's arguments that are accepted because they cannot change the outcome here.
	Ignores []string
	// Undo is as that of a [State].
	Undo string
	Run  func(ctx context.Context, c *Call, args A) (Return, error)
}

// Return is a function's result.
type Return struct {
	Value   Value
	Retcode int
}

// State declares a state function. Its arguments are declared as a [Function]'s
// are. It always gets "name"; requisites and guards are the engine's.
type State[A any] struct {
	Name    string // such as "pkg.installed"
	Aliases []string
	Help    string
	Ignores []string
	// Decide finds what would change. An error fails the state, with its text as the comment.
	Decide func(ctx context.Context, c *Call, args A) (Decision, error)
	// OnWatch decides the action that watch and listen trigger. Without it, watch is require.
	OnWatch func(ctx context.Context, c *Call, args A) (Decision, error)
	// Grouped lets the engine also call the Decision's Act ahead of time, on a Host that only collects
	// the actions that have an [Effect]. Act must then keep to the same rules as Decide.
	Grouped bool
	// Undo says what "plan undo" puts back, in a phrase such as "the file's contents". It is empty if nothing.
	// The work is done by [Decision.Keeps] and [Action.Keeps].
	Undo string
}

// Decision is what a state found. Without Act, its Outcome is the state's
// result. With Act, the Outcome is the prediction that a test run reports.
type Decision struct {
	Outcome
	// Act makes the changes. If it returns an error, that is the whole comment; the rest of its Outcome is kept.
	Act func(ctx context.Context) (Outcome, error)
	// Keeps names all that Act changes, but for what its actions name themselves. An undoable job has it kept first, as by [Keep].
	Keeps []Thing
}

// Outcome is a state's result.
type Outcome struct {
	// Failed makes Comment that of a failure. It keeps working.
	//
	// Deprecated: Return an error from [Failf], which cannot be reported together with a sentence that was written for success.
	Failed  bool
	Comment string
	Changes *Map
	// Warnings are shown in every output, and again at the end of the job.
	Warnings []string
	// Extra holds further keys that Salt puts in this state's result.
	Extra *Map
}

// declare reads A when it is first needed. Reading those of all modules would take longer than the rest of starting up.
func declare[A any](name string, aliases []string, help, undo string, ignores []string) func() *Signature {
	return sync.OnceValue(func() *Signature {
		declared := signature.New(reflect.TypeFor[A](), name, aliases, help, ignores)
		declared.Undo = undo
		return declared
	})
}

// AddFunction adds a function. It panics if the name is taken; its first use panics if A is malformed.
func AddFunction[A any](r *Registry, f Function[A]) {
	entry := &function{signature: declare[A](f.Name, f.Aliases, f.Help, f.Undo, f.Ignores)}
	entry.run = func(ctx context.Context, c *Call, args Args) (Return, error) {
		var decoded A
		if err := entry.signature().Decode(&decoded, args.Positional, args.Named); err != nil {
			return Return{}, err
		}
		return f.Run(ctx, c, decoded)
	}
	add(r.functions, f.Name, f.Aliases, entry)
}

// AddState adds a state function. It panics as [AddFunction] does.
func AddState[A any](r *Registry, s State[A]) {
	entry := &state{signature: declare[A](s.Name, s.Aliases, s.Help, s.Undo, s.Ignores), watches: s.OnWatch != nil}
	entry.bind = func(args *Map) (BoundState, error) {
		var decoded A
		if err := entry.signature().Decode(&decoded, nil, args); err != nil {
			return BoundState{}, err
		}
		bound := BoundState{Grouped: s.Grouped, Decide: func(ctx context.Context, c *Call) (Decision, error) { return s.Decide(ctx, c, decoded) }}
		if s.OnWatch != nil {
			bound.OnWatch = func(ctx context.Context, c *Call) (Decision, error) { return s.OnWatch(ctx, c, decoded) }
		}
		return bound, nil
	}
	add(r.states, s.Name, s.Aliases, entry)
}
