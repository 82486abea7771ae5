package sls

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
)

// firstAutoOrder is the order of the first state that gives none.
const firstAutoOrder = 10_000

// merge copies the blocks of all files, and numbers them.
func (c *compiler) merge(files gathered) {
	c.byID = map[string]*block{}
	next := firstAutoOrder
	for _, f := range files.closed {
		for _, b := range f.blocks {
			if other := c.byID[b.id]; other != nil {
				c.faults.Add(b.origin, "Detected conflicting IDs, SLS IDs need to be globally unique.\n"+
					"    The conflicting ID is '%s' and is found in SLS '%s:%s' and SLS '%s:%s' (first at %s)", b.id, other.env, other.sls, b.env, b.sls, other.origin)
				continue
			}
			b.declarations = slices.Clone(b.declarations)
			for i := range b.declarations {
				if d := &b.declarations[i]; !d.args.Has("order") {
					d.autoOrder = next
					next++
				}
			}
			c.blocks, c.byID[b.id] = append(c.blocks, &b), &b
		}
	}
}

func (c *compiler) extend(extensions []block) {
	for _, extension := range extensions {
		if len(extension.declarations) == 0 {
			continue
		}
		b := c.extended(extension.id, extension.declarations[0].module)
		if b == nil {
			c.cannotExtend(extension.id, extension.env, extension.sls, extension.origin)
			continue
		}
		for _, with := range extension.declarations {
			if d := b.declaration(with.module); d != nil {
				d.extend(with)
			} else {
				b.declarations = append(b.declarations, with)
			}
		}
	}
}

// extended finds a block by its ID, or else as the only one with that name.
func (c *compiler) extended(id, module string) *block {
	found := c.byID[id]
	if found != nil {
		return found
	}
	for _, b := range c.blocks {
		if d := b.declaration(module); d != nil {
			if name, _ := d.args.Get("name"); name == id && found != nil {
				return nil
			} else if name == id {
				found = b
			}
		}
	}
	return found
}

func (c *compiler) cannotExtend(id, env, sls string, at value.Origin) {
	hint := ""
	if len(c.faults) < maxExcerpts {
		known := make([]string, len(c.blocks))
		for i, b := range c.blocks {
			known[i] = b.id
		}
		hint = suggest.Hint(id, known)
	}
	if b := c.byID[id]; b != nil && len(b.declarations) > 0 {
		hint = "; that ID is a state of the module '" + b.declarations[0].module + "'"
	}
	if hint == "" {
		hint = "; is an include missing?"
	}
	c.faults.Add(at, "Cannot extend ID '%s' in '%s:%s'. It is not part of the high state%s", id, env, sls, hint)
	c.faults[len(c.faults)-1].Code = diag.NoSuchID
}

// extend replaces arguments and appends to requisites. As in Salt's
// reconcile_extend, a requisite with "_in" is replaced too.
func (d *declaration) extend(with declaration) {
	if with.function != "" {
		d.function = with.function
	}
	d.args = d.args.Copy()
	for key, v := range with.args.All() {
		old, _ := d.args.Get(key)
		if _, isList := v.(*value.List); isList && isRequisite(key) {
			joined := value.NewList()
			for _, part := range []value.Value{old, v} {
				for item, at := range items(part, value.Origin{}) {
					joined.AppendAt(item, at)
				}
			}
			v = joined
		}
		if key == "name" {
			d.args.Delete("names")
		}
		d.args.SetAt(key, v, with.args.KeyOrigin(key), with.args.Origin(key))
	}
}

type exclusions []exclusion

func (e exclusions) hasSLS(name string) bool {
	return slices.ContainsFunc(e, func(x exclusion) bool { return x.kind == "sls" && glob.Match(x.pattern, name) })
}

func (e exclusions) has(b *block) bool {
	return e.hasSLS(b.sls) || slices.Contains(e, exclusion{"id", b.id})
}

// High renders a host's states and returns them as state.show_sls does. Unlike
// Compile, it does not ask that what they extend or point to is there.
func (t *Tree) High(ctx context.Context, s Scope, request Request) (*value.Map, error) {
	files, err := t.renderer(ctx, s, t.states).gather(request)
	if err != nil {
		return nil, err
	}
	high, faults := highData(files)
	if faults != nil {
		return nil, t.report(faults)
	}
	return high, nil
}

// High returns the states as state.show_sls does: as they were written, with
// extend and exclude beside them. The map is the caller's own.
func (c *Compiled) High() *value.Map {
	high, _ := highData(c.files) // What compiled has no faults.
	return high
}

func highData(files gathered) (*value.Map, diag.List) {
	c := &compiler{}
	c.merge(files)
	c.verify()
	high, extended, excluded := value.NewMap(), value.NewList(), value.NewList()
	for _, f := range files.opened {
		for _, b := range f.blocks {
			high.Set(b.id, c.byID[b.id].data())
		}
		for _, b := range f.extensions {
			extended.Append(value.MapOf(b.id, b.data()))
		}
		for _, x := range f.exclusions {
			excluded.Append(value.MapOf(x.kind, x.pattern))
		}
	}
	if extended.Len() > 0 {
		high.Set("__extend__", extended)
	}
	if excluded.Len() > 0 {
		high.Set("__exclude__", excluded)
	}
	return high, c.faults
}

func (b *block) data() *value.Map {
	body := value.NewMap()
	for _, d := range b.declarations {
		var list []value.Value
		for key, v := range d.args.All() {
			list = append(list, value.MapOf(key, value.Clone(v)))
		}
		if d.function != "" {
			list = slices.Insert(list, min(d.functionAt, len(list)), value.Value(d.function))
		}
		if d.autoOrder != 0 {
			list = append(list, value.MapOf("order", d.autoOrder))
		}
		body.Set(d.module, value.NewList(list...))
	}
	body.Set("__sls__", b.sls)
	body.Set("__env__", b.env)
	return body
}
