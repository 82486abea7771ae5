package sls

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/value"
)

// Request says which states to compile.
type Request struct {
	// SLS holds names, globs, or paths of files inside a root. With none, the top file decides.
	SLS []string
	// Top names another top file than top.sls.
	Top string
	// Exclude is SLS names separated by commas, or a list like that of an exclude declaration.
	Exclude value.Value
}

// Compiled is a host's states. It may be shared between hosts, so nothing in it may be changed.
type Compiled struct {
	// States are in Salt's order. Requisites have not moved them.
	States []State

	files gathered
}

// State is one call of a state function.
type State struct {
	Module, Function string
	ID, Name         string
	SLS, Saltenv     string
	Origin           value.Origin
	// Args holds "name", the function's arguments, and those for the engine, such
	// as guards. It does not hold "order", "names" or requisites.
	Args       *value.Map
	Requisites []Requisite

	rank float64 // Salt's "order"
}

// Requisite is a state's tie to others. Those that were written with "_in" are
// on the state that they point to, and "use" is already carried out.
type Requisite struct {
	// Kind is require, watch, onchanges or onfail, each also with _any; or onfail_all, prereq or listen.
	Kind string
	// Module is a state module, "sls", or "id", which is also that of a bare ID.
	Module string
	// Pattern is an ID or a name, or a glob of them.
	Pattern string
	Origin  value.Origin
	// Turned is set if it was written with "_in", on the state that it now points to.
	Turned bool
	// Shared, if set, holds further turned ones of its kind.
	Shared *SharedRequisites
}

type compilation struct {
	compiled *Compiled
	err      error
}

// Compile renders and compiles a host's states. Its error is a diag.List or ErrNoTopMatch.
func (t *Tree) Compile(ctx context.Context, s Scope, request Request) (*Compiled, error) {
	files, err := t.renderer(ctx, s, t.states).gather(request)
	if err != nil {
		return nil, err
	}
	return t.compileGathered(files, request.Exclude)
}

func (t *Tree) compileGathered(files gathered, exclude value.Value) (*Compiled, error) {
	identity, size := []byte(value.Repr(exclude)), 0
	for i, f := range files.opened {
		identity = binary.BigEndian.AppendUint64(identity, f.serial)
		identity = binary.BigEndian.AppendUint64(identity, files.closed[i].serial)
		size += f.size
	}
	result := t.compiled.get(sha256.Sum256(identity), size, func() compilation {
		compiled, faults := compile(files, exclude, t.warn)
		return compilation{compiled, t.report(faults)}
	})
	return result.compiled, result.err
}

// CompileHigh compiles data that has the shape of a rendered state file.
func CompileHigh(high *value.Map) (*Compiled, error) {
	quiet := func(string) {}
	f := readStateFile(unit{env: baseEnv}, high, quiet)
	if f.faults != nil {
		return nil, f.faults
	}
	compiled, faults := compile(gathered{[]*stateFile{f}, []*stateFile{f}}, nil, quiet)
	if faults != nil {
		return nil, faults.Distinct()
	}
	return compiled, nil
}

// compiler does for gathered files what Salt's call_high does before it runs them.
type compiler struct {
	blocks []*block
	byID   map[string]*block
	warn   func(string)
	faults diag.List
}

func (c *compiler) warnAt(at value.Origin, format string, args ...any) {
	c.warn(diag.Errorf(at, format, args...).Error())
}

func compile(files gathered, exclude value.Value, warn func(string)) (*Compiled, diag.List) {
	c := &compiler{warn: warn}
	c.merge(files)
	if names, ok := exclude.(string); ok {
		exclude = value.Strings(strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == ' ' }))
	}
	excluded := exclusions(readExclusions(exclude, &c.faults))
	for _, f := range files.opened {
		excluded = append(excluded, f.exclusions...)
	}
	for _, f := range files.opened {
		if !excluded.hasSLS(f.name) {
			c.extend(f.extensions)
		}
	}
	c.verify()
	chunks := c.expand(excluded)
	c.resolveRequisites(chunks, files.opened)
	if c.faults != nil {
		return nil, c.faults
	}
	return &Compiled{States: inOrder(chunks), files: files}, nil
}
