package value

import "slices"

// Clone returns a copy of v that shares no container with it.
func Clone(v Value) Value {
	var c cloner
	return c.clone(v, 0)
}

type cloner struct {
	visited int
	copies  map[Value]Value
}

func (c *cloner) clone(v Value, depth int) Value {
	switch v := v.(type) {
	case *List:
		return c.cloneList(v, depth)
	case *Map:
		return c.cloneMap(v, depth)
	}
	return v
}

func (c *cloner) cloneList(l *List, depth int) *List {
	if l == nil {
		return NewList()
	}
	if known, ok := c.copies[l].(*List); ok {
		return known
	}
	out := &List{Items: slices.Clone(l.Items), Tuple: l.Tuple, origins: slices.Clone(l.origins)}
	if c.enter(l, out, depth) {
		for i, item := range out.Items {
			out.Items[i] = c.clone(item, depth+1)
		}
	}
	return out
}

func (c *cloner) cloneMap(m *Map, depth int) *Map {
	if known, ok := c.copies[m].(*Map); ok {
		return known
	}
	out := m.Copy()
	if c.enter(m, out, depth) {
		for i, e := range out.entries {
			out.entries[i].value = c.clone(e.value, depth+1)
		}
	}
	return out
}

// enter notes a copy and reports whether its children are to be copied too.
func (c *cloner) enter(original, copied Value, depth int) bool {
	c.visited++
	if c.copies == nil && (c.visited > shareAfter || depth > MaxDepth/2) {
		c.copies = map[Value]Value{}
	}
	if c.copies != nil {
		c.copies[original] = copied
	}
	return depth <= MaxDepth
}
