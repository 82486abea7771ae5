// Package modules is the contract between the engine and the modules that
// implement Salt's execution functions and states.
//
// A module is a package with a Register function that calls [AddFunction] and
// [AddState]. It runs on the controller, and reaches its host through [Host].
//
// A state looks, then acts. Its Decide function asks read-only [Probe]s and
// returns a [Decision], whose Act the engine calls unless the run is a test.
// The engine also calls Decide ahead of time, to learn the probes of coming
// states and send them in one request, and again when a job is resumed. So
// Decide must be cheap, must depend only on its arguments and on what the
// [Call] gives it, and must return each error that it gets from the Call.
//
// The interfaces here are implemented by the engine alone, and may gain methods.
package modules

import (
	"context"
	"io"
	"io/fs"

	"github.com/sshplan/sshplan/internal/value"
)

type (
	// Value is users' own data: nil, bool, int, float64, string, *List or *Map.
	Value = value.Value
	// Map is an insertion-ordered map of Values, with the methods Get, Set, Has, Delete, Len, Keys and All.
	Map = value.Map
	// List is a list of Values, which are in its field Items.
	List = value.List
	// Origin says where a value was written.
	Origin = value.Origin
)

// MapOf returns a Map of alternating keys and values.
func MapOf(keysAndValues ...Value) *Map { return value.MapOf(keysAndValues...) }

// Call is what a function or state is given to work with.
type Call struct {
	Host     Host
	Facts    Facts
	Files    Files
	Registry *Registry
	// Test is set in a test run, where something that an earlier state would
	// have made (a user, a package's service) may be missing.
	Test bool
	// Saltenv is the environment of salt:// URLs that name none.
	Saltenv string
	// SLS and ID name the state. They are empty for a function on its own.
	SLS, ID string
	// Watched holds, for a watch action, the requisites that changed, as "module: ID".
	Watched []string
	// Required holds the states that this one requires.
	Required []RequiredState
	// AfterPending is set in a test run if a state that this one needs, directly or not, has only predicted its change.
	AfterPending bool
	// Log tells the operator something, on standard error.
	Log func(level LogLevel, message string)
}

// RequiredState is a state that another one requires.
type RequiredState struct {
	Function string // such as "file.managed"
	Args     *Map   // read-only; "name" is always there
}

// LogLevel says whether a message is always shown.
type LogLevel int

// The levels of [Call.Log].
const (
	Detail  LogLevel = iota // shown with -v
	Warning                 // always shown
)

// Run calls another function on the same host.
func (c *Call) Run(ctx context.Context, function string, args Args) (Return, error) {
	ret, err := c.Registry.Run(ctx, c, function, args)
	if c.Registry.Traits(function).Encodes {
		c.Derive(ret.Value, args.Positional, args.Named)
	}
	return ret, err
}

// Derive says that output was made of the inputs, as by a serializer. What that made of a secret is then a secret too.
func (c *Call) Derive(output Value, inputs ...Value) {
	if engine, follows := c.Files.(interface{ Derive(Value, ...Value) }); follows {
		engine.Derive(output, inputs...)
	}
}

// Facts is what is known about a host. The maps are the host's own copies.
type Facts interface {
	// Grains reads the grains from the host, once a boot.
	Grains(ctx context.Context) (*Map, error)
	// Grain returns one top-level grain. It does not ask the host for "id" or
	// for a grain that the inventory sets.
	Grain(ctx context.Context, name string) (v Value, found bool, err error)
	// RefreshGrains makes the next use read the grains again.
	RefreshGrains()
	Pillar(ctx context.Context) (*Map, error)
	// Matches reports whether a target expression matches the host.
	Matches(ctx context.Context, expression Value, targetType string) (bool, error)
}

// Files gives access to the file roots. A URL is salt://PATH, with an optional
// ?saltenv=ENV. What is missing gives an error that matches [fs.ErrNotExist].
type Files interface {
	// Open describes a file. Each is hashed once a run.
	Open(url string) (Content, error)
	// List returns all that is below a folder, sorted by path.
	List(url string) ([]Entry, error)
	// Render renders a Jinja template with Salt's variables for the host.
	Render(ctx context.Context, template Template) (string, error)
}

// Content is data on the controller, which can be read more than once.
type Content struct {
	Open   func() (io.ReadCloser, error)
	Size   int64
	SHA256 string // in hex
	Mode   fs.FileMode
}

// Entry is a file, folder or link below a folder of the file roots.
type Entry struct {
	Path string // relative to that folder, with slashes
	Mode fs.FileMode
	Link string // the target of a symbolic link
}

// Template is a Jinja template: the file at URL or, without a URL, Text.
type Template struct {
	URL  string
	Text string
	Vars *Map // laid over Salt's variables
	// Python says that it is no Jinja, but Python whose run() returns the text. That runs on the host.
	Python bool
}
