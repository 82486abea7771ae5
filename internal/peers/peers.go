// Package peers lets a state see other states of its run, as file.managed must see each file.accumulated.
// All is taken from their declarations and results, so a resumed job sees the same.
package peers

import "github.com/sshplan/sshplan/internal/value"

// State is a state of the run.
type State struct {
	ID   string
	Args *value.Map // read-only
	// Ran is set if it has succeeded, and no guard or requisite has skipped it. For a state
	// that only looks ahead or is being checked, it is also set while that is not yet known.
	Ran bool
	// NeededBy holds the states that have a requisite on it.
	NeededBy []Dependent
}

// Dependent is a state that needs another.
type Dependent struct{ Module, ID string }

// Source is what the engine's modules.Files also is.
type Source interface {
	// Peers returns the states of a function such as "file.accumulated": those that have ended, in that order, and then the others.
	Peers(function string) []State
}
