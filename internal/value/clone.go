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

// MapStrings applies f to every string in v, keys too. It copies only the
// containers in which something changes, and leaves v as it is. What nests
// deeper than MaxDepth becomes "...", so that no string escapes f.
func MapStrings(v Value, f func(string) string) (out Value, changed bool) {
	m := stringMapper{f: f}
	return m.apply(v, 0)
}

type stringMapper struct {
	f       func(string) string
	visited int
	done    map[Value]Value
}

func (s *stringMapper) apply(v Value, depth int) (Value, bool) {
	switch x := v.(type) {
	case string:
		if mapped := s.f(x); mapped != x {
			return mapped, true
		}
	case *List, *Map:
		out := s.container(v, depth)
		return out, out != v
	case StandIn:
		if out, changed := s.apply(x.Plain(), depth); changed {
			return out, true
		}
	}
	return v, false
}

func (s *stringMapper) container(v Value, depth int) Value {
	if depth > MaxDepth {
		return "..."
	}
	if out, ok := s.done[v]; ok {
		return out
	}
	out := v
	switch v := v.(type) {
	case *List:
		out = s.list(v, depth)
	case *Map:
		out = s.dict(v, depth)
	}
	if s.visited++; s.visited == shareAfter {
		s.done = map[Value]Value{}
	}
	if s.done != nil {
		s.done[v] = out
	}
	return out
}

func (s *stringMapper) list(l *List, depth int) *List {
	out := l
	for i, item := range l.items() {
		mapped, changed := s.apply(item, depth+1)
		if !changed {
			continue
		}
		if out == l {
			out = &List{Items: slices.Clone(l.Items), Tuple: l.Tuple}
		}
		out.Items[i] = mapped
	}
	return out
}

func (s *stringMapper) dict(m *Map, depth int) *Map {
	out := m
	for i := range m.Len() {
		key, keyChanged := s.apply(m.entries[i].key, depth+1)
		v, valueChanged := s.apply(m.entries[i].value, depth+1)
		if out == m && (keyChanged || valueChanged) {
			out = NewMap()
			for _, e := range m.entries[:i] {
				out.Set(e.key, e.value)
			}
		}
		if out != m {
			out.Set(key, v)
		}
	}
	return out
}
