package value

import (
	"slices"
	"strconv"
	"strings"
)

// Traverse follows a path such as "users:0:name" through maps and lists, as
// Salt's traverse_dict_and_list does. An empty delimiter means ":".
func Traverse(v Value, path, delimiter string) (Value, bool) {
	if delimiter == "" {
		delimiter = ":"
	}
	for step := range strings.SplitSeq(path, delimiter) {
		found := false
		switch parent := Plain(v).(type) {
		case *Map:
			if v, found = parent.Get(step); !found {
				v, found = parent.Get(typedKey(step))
			}
		case *List:
			v, found = stepIntoList(parent, step)
		}
		if !found {
			return nil, false
		}
	}
	return v, true
}

// stepIntoList prefers a key of a map in the list to a position in the list.
func stepIntoList(l *List, step string) (Value, bool) {
	var key Value = step
	i, err := strconv.Atoi(step)
	if err == nil {
		key = i
	}
	for _, item := range l.items() {
		if m, ok := item.(*Map); ok && m.Has(key) {
			return m.Get(key)
		}
	}
	if i < 0 {
		i += l.Len()
	}
	if err != nil || i < 0 || i >= l.Len() {
		return nil, false
	}
	return l.Items[i], true
}

// typedKey returns the key that YAML would have made of a step.
func typedKey(step string) Value {
	switch step {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false
	case "None", "null", "Null", "NULL", "~":
		return nil
	}
	if n, err := strconv.Atoi(step); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(step, 64); err == nil && strings.Contains(step, ".") {
		return f
	}
	return step
}

// Update is Python's dst.update(src): each value replaces the old one whole, and is not copied. Origins are kept.
func Update(dst, src *Map) {
	for key, v := range src.All() {
		dst.SetAt(key, v, src.KeyOrigin(key), src.Origin(key))
	}
}

// Merge lays src over dst, map within map, as Salt's dictupdate.update does.
// With mergeLists, a list gains the items that it lacks instead of being
// replaced. Origins are kept, and dst never comes to share a container with src.
func Merge(dst, src *Map, mergeLists bool) {
	m := merger{mergeLists: mergeLists}
	m.merge(dst, src.Clone(), 0)
}

type merger struct {
	mergeLists bool
	pairs      pairMemory
}

func (m *merger) merge(dst, src *Map, depth int) {
	if dst == src || m.pairs.met(dst, src) {
		return
	}
	for i, e := range src.entries {
		old, _ := dst.Get(e.key)
		oldMap, _ := old.(*Map)
		if newMap, ok := e.value.(*Map); ok && oldMap != nil && depth < MaxDepth {
			m.merge(oldMap, newMap, depth+1)
			continue
		}
		oldList, _ := old.(*List)
		if newList, ok := e.value.(*List); ok && oldList != nil && m.mergeLists {
			e.value = union(oldList, newList)
		}
		keyAt, valueAt := src.originAt(i)
		dst.SetAt(e.key, e.value, keyAt, valueAt)
	}
}

func union(first, second *List) *List {
	out := &List{Items: slices.Clone(first.Items), origins: slices.Clone(first.origins)}
	for i, item := range second.items() {
		if !first.Contains(item) {
			out.AppendAt(item, second.Origin(i))
		}
	}
	return out
}

// Contains is Python's v in l.
func (l *List) Contains(v Value) bool {
	return slices.ContainsFunc(l.items(), func(item Value) bool { return Equal(item, v) })
}
