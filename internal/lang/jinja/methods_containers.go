package jinja

import (
	"maps"
	"math"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// listMethod defines a method whose signature starts with "list".
func listMethod(signature string, body func(a Args, l *value.List) value.Value) Func {
	return Define(signature, func(a Args) value.Value { return body(a, a.r.sequence(a.Raw("list"))) })
}

// listChange defines a method that replaces the items and returns None.
func listChange(signature string, change func(a Args, items []value.Value) []value.Value) Func {
	return listMethod(signature, func(a Args, l *value.List) value.Value {
		a.Spend(l.Len() / 8)
		l.Replace(change(a, l.Items))
		checkItemCount(l.Len())
		return nil
	})
}

func tupleMethods() map[string]Func {
	return map[string]Func{
		"index": listMethod("list, item, start=None, end=None", func(a Args, l *value.List) value.Value {
			start := bound(a.Get("start"), l.Len(), 0, 0)
			return start + placeOf(a, l.Items[start:max(start, bound(a.Get("end"), l.Len(), l.Len(), 0))])
		}),
		"count": Define("list, item", func(a Args) value.Value {
			count, wanted := 0, a.Raw("item")
			for _, item := range a.Items("list") {
				if a.r.equal(item, wanted) {
					count++
				}
			}
			return count
		}),
	}
}

func listMethods() map[string]Func {
	methods := map[string]Func{
		"append": listMethod("list, item", func(a Args, l *value.List) value.Value {
			a.Append(l, a.Raw("item"))
			return nil
		}),
		"extend": listMethod("list, items", func(a Args, l *value.List) value.Value {
			l.Items = append(l.Items, a.Items("items")...)
			checkItemCount(l.Len())
			return nil
		}),
		"copy": Define("list", func(a Args) value.Value { return value.NewList(slices.Clone(a.Items("list"))...) }),
		"pop":  listMethod("list, index=-1", popFromList),
		"insert": listChange("list, index, item", func(a Args, items []value.Value) []value.Value {
			return slices.Insert(items, bound(a.Int("index"), len(items), 0, 0), a.Raw("item"))
		}),
		"remove": listChange("list, item", func(a Args, items []value.Value) []value.Value {
			i := placeOf(a, items)
			return slices.Delete(items, i, i+1)
		}),
		"clear":   listChange("list", func(Args, []value.Value) []value.Value { return nil }),
		"reverse": listChange("list", func(a Args, _ []value.Value) []value.Value { return reversed(a.Items("list")) }),
		"sort": listChange("list, key=None, reverse=False", func(a Args, items []value.Value) []value.Value {
			return a.r.sorted(items, a.Bool("reverse"), func(item value.Value) value.Value {
				if a.Get("key") == nil {
					return item
				}
				return a.r.invoke(a.Get("key"), a.r.call([]value.Value{item}, nil))
			})
		}),
	}
	maps.Copy(methods, tupleMethods())
	return methods
}

func placeOf(a Args, items []value.Value) int {
	i := a.r.indexOf(items, a.Raw("item"))
	if i < 0 {
		a.Fail("%.100s is not in list", a.r.repr(a.Raw("item")))
	}
	return i
}

func popFromList(a Args, l *value.List) value.Value {
	i, ok := index(a.Int("index"), l.Len())
	if !ok {
		a.Fail("index out of range for a list of %d", l.Len())
	}
	item := l.Items[i]
	a.Spend((l.Len() - i) / 8)
	l.Replace(slices.Delete(l.Items, i, i+1))
	return item
}

func reversed(items []value.Value) []value.Value {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

// mapMethod defines a method whose first parameter is the dict. Its name is
// one that no keyword of update is likely to have.
func mapMethod(parameters string, body func(a Args, m *value.Map) value.Value) Func {
	return Define("_dict"+parameters, func(a Args) value.Value { return body(a, a.Map("_dict")) })
}

func mapMethods() map[string]Func {
	return map[string]Func{
		"get": mapMethod(", key, default=None", func(a Args, m *value.Map) value.Value {
			if v, ok := m.Get(a.r.asKey(a.Raw("key"))); ok {
				return v
			}
			return a.Raw("default")
		}),
		"keys":   mapMethod("", func(a Args, m *value.Map) value.Value { return &view{kind: "dict_keys", list: a.r.sequence(m)} }),
		"items":  mapMethod("", func(a Args, m *value.Map) value.Value { return &view{kind: "dict_items", list: a.r.pairs(m)} }),
		"values": mapMethod("", mapValues),
		"update": mapMethod(", *args, **kwargs", func(a Args, m *value.Map) value.Value {
			update(a, m)
			return nil
		}),
		"setdefault": mapMethod(", key, default=None", func(a Args, m *value.Map) value.Value {
			key := a.r.asKey(a.Raw("key"))
			if !m.Has(key) {
				a.Spend(2 * stepsPerCall)
				m.Set(key, a.Raw("default"))
			}
			v, _ := m.Get(key)
			return v
		}),
		"pop":     mapMethod(", key, *default", popFromMap),
		"popitem": mapMethod("", popLastPair),
		"copy": mapMethod("", func(a Args, m *value.Map) value.Value {
			a.Spend(4 * m.Len())
			return m.Copy()
		}),
		"clear": mapMethod("", func(_ Args, m *value.Map) value.Value {
			*m = value.Map{}
			return nil
		}),
		"fromkeys": mapMethod(", keys, value=None", func(a Args, _ *value.Map) value.Value { return fromKeys(a) }),
	}
}

func (r *renderer) pairs(m *value.Map) *value.List {
	r.spend(4 * m.Len())
	// Three allocations serve all the pairs.
	items, pairs, cells := make([]value.Value, m.Len()), make([]value.List, m.Len()), make([]value.Value, 2*m.Len())
	for i := range items {
		cells[2*i], cells[2*i+1] = m.At(i)
		pairs[i] = value.List{Items: cells[2*i : 2*i+2 : 2*i+2], Tuple: true}
		items[i] = &pairs[i]
	}
	return value.NewList(items...)
}

func mapValues(a Args, m *value.Map) value.Value {
	a.Spend(m.Len())
	values := make([]value.Value, m.Len())
	for i := range values {
		_, values[i] = m.At(i)
	}
	return &view{kind: "dict_values", list: value.NewList(values...)}
}

// update adds to m what dict(*args, **kwargs) would hold.
func update(a Args, m *value.Map) *value.Map {
	if len(a.Rest()) > 1 {
		a.Fail("expected at most 1 positional argument, got %d", len(a.Rest()))
	}
	for _, source := range a.Rest() {
		a.r.updateFrom(m, source)
	}
	a.r.updateFrom(m, a.Kwargs)
	return m
}

func (r *renderer) updateFrom(m *value.Map, source value.Value) {
	if other, ok := value.Plain(source).(*value.Map); ok {
		r.spend(stepsPerCall * other.Len())
		value.Update(m, other)
		return
	}
	for _, item := range r.items(source) {
		pair := r.items(item)
		if len(pair) != 2 {
			badArgument("each item must be a key and a value, but one has length %d", len(pair))
		}
		r.spend(stepsPerCall)
		m.Set(r.asKey(pair[0]), pair[1])
	}
}

func popFromMap(a Args, m *value.Map) value.Value {
	key := a.r.asKey(a.Raw("key"))
	if v, ok := m.Get(key); ok {
		a.Spend(m.Len())
		m.Delete(key)
		return v
	}
	if len(a.Rest()) == 0 {
		a.Fail("the dict has no key %.100s", a.r.repr(key))
	}
	return a.Rest()[0]
}

func popLastPair(a Args, m *value.Map) value.Value {
	if m.Len() == 0 {
		a.Fail("dictionary is empty")
	}
	key, v := m.At(m.Len() - 1)
	m.Delete(key)
	return value.NewTuple(key, v)
}

func fromKeys(a Args) value.Value {
	m := value.NewMap()
	for _, key := range a.Items("keys") {
		a.Spend(stepsPerCall)
		m.Set(a.r.asKey(key), a.Raw("value"))
	}
	return m
}

func numberMethods() map[string]Func {
	return map[string]Func{
		"bit_length": Define("n", func(a Args) value.Value { return toBig(a.Get("n")).BitLen() }),
		"is_integer": Define("n", func(a Args) value.Value {
			_, fraction := math.Modf(a.Float("n"))
			return fraction == 0
		}),
	}
}
