package saltjinja

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

// listFilters return lists in the order of their input where Salt returns a set, whose order is random.
func listFilters(builtin table) table {
	return table{
		"unique": saltOrJinja(builtin["unique"], func(a jinja.Args) value.Value { return distinct(a, a.Items("values")) }),
		"min":    saltOrJinja(builtin["min"], extreme(builtin["min"])),
		"max":    saltOrJinja(builtin["max"], extreme(builtin["max"])),
		"avg":    jinja.Define("lst", average),

		"union":      setFilter(func(bool, bool) bool { return true }),
		"intersect":  setFilter(func(inFirst, inSecond bool) bool { return inFirst && inSecond }),
		"difference": setFilter(func(_, inSecond bool) bool { return !inSecond }),

		"symmetric_difference": setFilter(func(inFirst, inSecond bool) bool { return inFirst != inSecond }),

		"sequence": jinja.Define("data", func(a jinja.Args) value.Value {
			if isIterable(a.Raw("data")) {
				return a.Raw("data")
			}
			return value.NewList(a.Raw("data"))
		}),
		"is_list": jinja.Define("value", func(a jinja.Args) value.Value { return value.TypeName(a.Raw("value")) == "list" }),
		"is_iter": jinja.Define("thing", func(a jinja.Args) value.Value { return isIterable(a.Get("thing")) }),
		"flatten": jinja.Define("data, levels=None, preserve_nulls=False", flatten),

		"exactly_n_true":   jinja.Define("iterable, amount=1", func(a jinja.Args) value.Value { return countTrue(a) == a.Int("amount") }),
		"exactly_one_true": jinja.Define("iterable", func(a jinja.Args) value.Value { return countTrue(a) == 1 }),
		"compare_lists":    jinja.Define("old, new", compareLists),
		"substring_in_list": jinja.Define("string_to_search_for, list_to_search", func(a jinja.Args) value.Value {
			return slices.ContainsFunc(a.Items("list_to_search"), func(v value.Value) bool { return a.Contains(v, a.Raw("string_to_search_for")) })
		}),
		"sorted_ignorecase": jinja.Define("to_sort", sortedIgnoringCase),
		"method_call": jinja.Define("obj, f_name, *args, **kwargs", func(a jinja.Args) value.Value {
			result, _ := a.CallMethod(a.Raw("obj"), a.Text("f_name"), a.Rest(), a.Kwargs)
			return result
		}),
	}
}

// saltOrJinja is a filter of Salt's that hides one of Jinja's. Only Jinja's
// takes arguments, so a use with arguments goes there.
func saltOrJinja(hidden jinja.Func, body func(jinja.Args) value.Value) jinja.Func {
	salts := jinja.Define("values", body)
	return func(call jinja.Call) (value.Value, error) {
		if len(call.Args) > 1 || call.Kwargs.Len() > 0 {
			return hidden(call)
		}
		return salts(call)
	}
}

// extreme is Python's min or max, which, unlike Jinja's, minds case.
func extreme(builtin jinja.Func) func(jinja.Args) value.Value {
	return func(a jinja.Args) value.Value {
		call := a.Call
		call.Kwargs = value.MapOf("case_sensitive", true)
		return checked(builtin(call))(a)
	}
}

// set holds values of any type, and finds scalars quickly.
type set struct {
	a          jinja.Args
	scalars    value.Map
	containers value.List
}

func setOf(a jinja.Args, items []value.Value) *set {
	s := &set{a: a}
	for _, item := range items {
		s.add(item)
	}
	return s
}

func (s *set) has(item value.Value) bool {
	if s.a.Spend(4); isIterable(item) {
		return s.a.Contains(&s.containers, item)
	}
	return s.a.Contains(&s.scalars, item)
}

// add reports whether the item is new.
func (s *set) add(item value.Value) bool {
	switch {
	case s.has(item):
		return false
	case isIterable(item):
		s.containers.Append(item)
	default:
		s.scalars.Set(item, nil)
	}
	return true
}

func distinct(a jinja.Args, items []value.Value) *value.List {
	seen, kept := setOf(a, nil), value.NewList()
	for _, item := range items {
		if seen.add(item) {
			a.Append(kept, item)
		}
	}
	return kept
}

func setFilter(keep func(inFirst, inSecond bool) bool) jinja.Func {
	return jinja.Define("lst1, lst2", func(a jinja.Args) value.Value {
		first, second := a.Items("lst1"), a.Items("lst2")
		inFirst, inSecond := setOf(a, first), setOf(a, second)
		return distinct(a, slices.DeleteFunc(slices.Concat(first, second), func(item value.Value) bool {
			return !keep(inFirst.has(item), inSecond.has(item))
		}))
	})
}

func average(a jinja.Args) value.Value {
	if !isIterable(a.Get("lst")) {
		return a.Float("lst")
	}
	var total value.Value = 0
	items := a.Items("lst")
	for _, item := range items {
		total = a.Operate("+", total, item)
	}
	return a.Operate("/", total, len(items))
}

func flatten(a jinja.Args) value.Value {
	levels, flat := value.MaxDepth+1, value.NewList()
	if a.Get("levels") != nil {
		levels = a.Int("levels")
	}
	var walk func(items []value.Value, depth int)
	walk = func(items []value.Value, depth int) {
		if a.Spend(8); depth > value.MaxDepth {
			a.Fail("Reference cycle detected. Check input list.")
		}
		for _, item := range items {
			switch {
			case (item == nil || item == "None" || item == "null") && !a.Bool("preserve_nulls"):
			case isIterable(item) && depth < levels:
				walk(a.ItemsOf(item), depth+1)
			default:
				a.Append(flat, item)
			}
		}
	}
	walk(a.Items("data"), 0)
	return flat
}

func countTrue(a jinja.Args) int {
	count := 0
	for _, item := range a.Items("iterable") {
		if a.Truth(item) {
			count++
		}
	}
	return count
}

func compareLists(a jinja.Args) value.Value {
	changes := value.NewMap()
	for _, sides := range [][2]string{{"new", "old"}, {"old", "new"}} {
		if only := slices.DeleteFunc(slices.Clone(a.Items(sides[0])), setOf(a, a.Items(sides[1])).has); len(only) > 0 {
			changes.Set(sides[0], value.NewList(only...))
		}
	}
	return changes
}

func sortedIgnoringCase(a jinja.Args) value.Value {
	folded := func(v value.Value) string { return strings.ToLower(a.TextOf(v, "each item")) }
	return value.NewList(slices.SortedStableFunc(slices.Values(a.Items("to_sort")), func(x, y value.Value) int {
		return strings.Compare(folded(x), folded(y))
	})...)
}
