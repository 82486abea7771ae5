package sls

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// Named is the file that a name or a path means.
type Named struct {
	// Name is its SLS name, and Path its place in its root.
	Env, Name, Path, Shown string

	file *file
}

// Lookup returns the one state file that a name or a path means, as Compile would.
func (t *Tree) Lookup(env, name string) (found Named, ok bool) {
	env = cmp.Or(env, baseEnv)
	u, err := t.states.byPath(env, name)
	if err != nil {
		units, err := t.states.resolve(reference{env: env, name: name})
		if err != nil || len(units) != 1 {
			return found, false
		}
		u = units[0]
	}
	return Named{u.env, u.name, u.file.path, u.file.shown, u.file}, true
}

// IsTop reports whether the file has the name of a top file, in whatever folder.
func (f Named) IsTop() bool { return nameOf(path.Base(f.Path)) == "top" }

// AsTop returns the request for the highstate that a file gives, or why it gives none.
func (t *Tree) AsTop(f Named) (Request, error) {
	dir := filepath.Dir(f.file.fullPath)
	if filepath.Base(dir) == "pillar" || slices.ContainsFunc(t.pillars.all, func(r root) bool { return r.dir == dir }) {
		return Request{}, fmt.Errorf("%s is the top file of pillar, which is checked with each state file; name one of those, or their top file", f.Shown)
	}
	if first, _ := t.states.file(f.Env, f.Path); first != f.file {
		return Request{}, fmt.Errorf("%s is never read, as an earlier root has a %s too", f.Shown, f.Path)
	}
	if usual, _ := t.states.byStem(f.Env, "top"); usual == f.file {
		return Request{}, nil
	}
	return Request{Top: f.Path}, nil
}

// TopEntry is one SLS name or glob in a top file.
type TopEntry struct {
	Env, Name, Target string
	Origin            value.Origin
	// Matches is set if the target is known to match the host.
	Matches bool
}

// TopEntries returns all that the top file of a request names, for whichever host. Its faults are left to Compile.
func (t *Tree) TopEntries(ctx context.Context, s Scope, request Request) (entries []TopEntry) {
	top, faults := t.renderer(ctx, s, t.states).readStateTop(request.Top)
	if len(faults) > 0 {
		return nil
	}
	for _, rule := range top.rules {
		matches, err := s.Facts.Matches(ctx, rule.target, rule.targetType)
		for _, w := range rule.wants {
			entries = append(entries, TopEntry{w.env, w.name, rule.target, w.origin, matches && err == nil})
		}
	}
	return entries
}
