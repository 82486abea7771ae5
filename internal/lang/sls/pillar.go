package sls

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// Pillar renders the host's pillar. The map is the caller's own.
//
// The text around a fault may hold secrets, so it goes to Options.Warn and not
// into the error, which is kept with the job.
func (t *Tree) Pillar(ctx context.Context, s Scope) (*value.Map, error) {
	if t.keptPillars == nil {
		return t.renderPillar(ctx, s)
	}
	key := location{s.Pillarenv, s.ID}
	if kept, found := t.keptPillars.Load(key); found {
		return kept.(*value.Map).Clone(), nil
	}
	pillar, err := t.renderPillar(ctx, s)
	// One with unknown values is good only together with what this render has noted of them.
	if u := jinja.UnknownsOf(ctx); err == nil && (u == nil || len(u.Origins) == 0) {
		t.keptPillars.Store(key, pillar.Clone())
	}
	return pillar, err
}

// MergePillar lays later pillar data over earlier.
func (t *Tree) MergePillar(earlier, later *value.Map) { value.Merge(earlier, later, t.mergeLists) }

// MergesPillarLists reports whether a later list adds to an earlier one, instead of replacing it.
func (t *Tree) MergesPillarLists() bool { return t.mergeLists }

func (t *Tree) renderPillar(ctx context.Context, s Scope) (*value.Map, error) {
	p := &pillarReader{renderer: t.renderer(ctx, s, t.pillars), done: map[pillarKey]*value.Map{}}
	var wanted []want
	wanted, p.faults = p.pillarTop()
	pillar, merged := value.NewMap(), map[reference]bool{}
	for _, w := range wanted {
		// As in Salt, a top file may speak of environments that have no folder here.
		if merged[w.reference] || !t.pillars.has(w.env) {
			continue
		}
		merged[w.reference] = true
		for _, u := range p.resolve(w) {
			t.MergePillar(pillar, p.read(u, nil, 0))
		}
	}
	if p.faults == nil {
		return pillar, nil
	}
	for _, fault := range p.faults {
		if fault.Excerpt != "" && !errors.Is(fault, diag.ErrNeedsHost) {
			t.warn(fault.Error())
		}
		fault.Excerpt = ""
	}
	return nil, p.faults.Distinct()
}

type pillarReader struct {
	*renderer
	done   map[pillarKey]*value.Map // without its includes while they are read, which ends a cycle
	faults diag.List
}

type pillarKey struct {
	file     *file
	defaults string
}

func (p *pillarReader) resolve(w want) []unit {
	units, err := p.roots.resolve(w.reference)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case err == nil:
		return units
	case !missing:
		p.faults.Add(w.origin, "%v", err)
	case !w.optional:
		p.faults.Add(w.origin, "Specified SLS '%s' in environment '%s' is not available in the pillar roots%s", w.reference, w.env, p.roots.hint(w.reference))
	}
	return nil
}

// read returns a file's data over that of its includes. The result must not be changed.
func (p *pillarReader) read(u unit, defaults *value.Map, depth int) *value.Map {
	key := pillarKey{file: u.file}
	if defaults.Len() > 0 {
		key.defaults = value.Repr(defaults)
	}
	if data, known := p.done[key]; known || p.stopped {
		return data
	}
	if depth > maxIncludeDepth || len(p.done) > maxFiles {
		p.faults, p.stopped = append(p.faults, tooManyIncludes(u)), true
		return nil
	}
	data, err := p.load(u, defaults.Clone(), saltyaml.Options{Warn: p.warn})
	if p.doesWithoutHost(err) {
		p.leaveOut(u.file)
	} else if err != nil {
		p.faults = append(p.faults, renderFault(u.name, u.file, err))
	}
	p.done[key] = data
	includes, has := data.Get("include")
	if !has {
		return data
	}
	own, merged := data.Copy(), value.NewMap()
	own.Delete("include")
	p.done[key] = own
	if _, isList := includes.(*value.List); !isList {
		p.faults.Add(data.KeyOrigin("include"), "Include Declaration in SLS '%s' is not formed as a list", u.name)
		return own
	}
	for entry, at := range items(includes, value.Origin{}) {
		p.include(merged, u, entry, at, depth)
	}
	p.MergePillar(merged, own)
	p.done[key] = merged
	return merged
}

// include merges one entry of an include list: NAME, or NAME: {defaults: VARIABLES, key: PLACE}.
func (p *pillarReader) include(into *value.Map, from unit, entry value.Value, at value.Origin, depth int) {
	var options *value.Map
	if m, ok := entry.(*value.Map); ok && m.Len() == 1 {
		var body value.Value
		entry, body = m.At(0)
		options, _ = body.(*value.Map)
	}
	ref, ok := relativeReference(from.env, value.Text(entry, at), from.file)
	if !ok || !isName(entry) {
		p.faults.Add(at, "Badly formatted include in SLS '%s'", from.name)
		return
	}
	given, _ := options.Get("defaults")
	defaults, _ := given.(*value.Map)
	for _, u := range p.resolve(want{reference: ref, origin: at}) {
		data := p.read(u, defaults, depth+1)
		if key, _ := options.Get("key"); key != nil && data.Len() > 0 {
			for _, step := range slices.Backward(strings.Split(value.Str(key), ":")) {
				data = value.MapOf(step, data)
			}
		}
		p.MergePillar(into, data)
	}
}
