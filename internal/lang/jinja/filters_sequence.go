package jinja

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

func sequenceFilters() map[string]Func {
	return map[string]Func{
		"length":  Define("value", func(a Args) value.Value { return a.r.length(a.Raw("value")) }),
		"list":    Define("value", func(a Args) value.Value { return value.NewList(slices.Clone(a.Items("value"))...) }),
		"first":   pickFilter("first", func(int) int { return 0 }),
		"last":    pickFilter("last", func(n int) int { return n - 1 }),
		"random":  pickFilter("random", rand.IntN),
		"reverse": Define("value", reverseFilter),
		"items":   Define("value", itemsFilter),
		"join": Define("value, d='', attribute=None", func(a Args) value.Value {
			pick := a.r.getter(a.Get("attribute"), nil)
			return a.r.join(a.Items("value"), a.Str("d"), func(v value.Value) string { return a.r.str(pick(v)) })
		}),
		"sum":        Define("iterable, attribute=None, start=0", sum),
		"min":        extremeFilter("<"),
		"max":        extremeFilter(">"),
		"sort":       Define("value, reverse=False, case_sensitive=False, attribute=None", sortFilter),
		"dictsort":   Define("value, case_sensitive=False, by='key', reverse=False", dictSort),
		"unique":     Define("value, case_sensitive=False, attribute=None", unique),
		"groupby":    Define("value, attribute, default=None, case_sensitive=False", groupBy),
		"batch":      Define("value, linecount, fill_with=None", batch),
		"slice":      Define("value, slices, fill_with=None", sliceFilter),
		"map":        Define("_items, *args, **kwargs", mapFilter),
		"select":     selectFilter("_items", true),
		"reject":     selectFilter("_items", false),
		"selectattr": selectFilter("_items, attribute", true),
		"rejectattr": selectFilter("_items, attribute", false),
	}
}

type transform = func(value.Value) value.Value

// getter returns the function that follows a path such as "a.0.b" into an item.
func (r *renderer) getter(attribute, otherwise value.Value) transform {
	var path []value.Value
	if text, ok := attribute.(string); ok {
		for step := range strings.SplitSeq(text, ".") {
			r.spend(stepsPerCall)
			path = append(path, indexOrName(step))
		}
	} else if attribute != nil {
		path = append(path, attribute)
	}
	return func(v value.Value) value.Value {
		r.spend(2 * len(path))
		for _, step := range path {
			if v = r.item(v, step); otherwise != nil && isUndefined(v) {
				v = otherwise
			}
		}
		return v
	}
}

// sortKey is a getter that ignores case unless the filter was told otherwise.
func sortKey(a Args, attribute, otherwise value.Value) transform {
	get := a.r.getter(attribute, otherwise)
	if a.Bool("case_sensitive") {
		return get
	}
	return func(v value.Value) value.Value {
		v = get(v)
		if text, ok := value.Plain(v).(string); ok {
			a.Spend(2 + len(text)/8)
			return strings.ToLower(text)
		}
		return v
	}
}

func (r *renderer) sorted(items []value.Value, descending bool, key transform) []value.Value {
	type keyed struct {
		key, item value.Value
		place     int
	}
	entries := make([]keyed, len(items))
	for i, item := range items {
		entries[i] = keyed{key(item), item, i}
	}
	r.spend(4 * len(entries))
	slices.SortFunc(entries, func(a, b keyed) int {
		switch order := r.order(a.key, b.key); {
		case order == 0:
			return a.place - b.place
		case descending:
			return -order
		default:
			return order
		}
	})
	result := make([]value.Value, len(entries))
	for i, entry := range entries {
		result[i] = entry.item
	}
	return result
}

func emptySequence(wanted string) value.Value {
	return &undefined{message: "No " + wanted + " item, sequence was empty."}
}

func pickFilter(which string, place func(length int) int) Func {
	return Define("seq", func(a Args) value.Value {
		items := a.r.sequence(a.Raw("seq")).Items
		if len(items) == 0 {
			return emptySequence(which)
		}
		return items[place(len(items))]
	})
}

func reverseFilter(a Args) value.Value {
	if text, ok := value.Plain(a.Raw("value")).(string); ok {
		return a.r.slice(text, nil, nil, -1)
	}
	return generator(reversed(a.Items("value")))
}

func itemsFilter(a Args) value.Value {
	if isUndefined(a.Raw("value")) {
		return generator(nil)
	}
	return generator(a.r.pairs(a.Map("value")).Items)
}

func sum(a Args) value.Value {
	total, get := a.Get("start"), a.r.getter(a.Get("attribute"), nil)
	for _, item := range a.Items("iterable") {
		total = a.Operate("+", total, get(item))
	}
	return total
}

func extremeFilter(beats string) Func {
	return Define("value, case_sensitive=False, attribute=None", func(a Args) value.Value {
		items, key := a.Items("value"), sortKey(a, a.Get("attribute"), nil)
		if len(items) == 0 {
			return emptySequence("aggregated")
		}
		best := items[0]
		for _, item := range items[1:] {
			if a.r.holds(beats, key(item), key(best)) {
				best = item
			}
		}
		return best
	})
}

func sortFilter(a Args) value.Value {
	var keys []transform
	if attributes, ok := a.Get("attribute").(string); ok {
		for attribute := range strings.SplitSeq(attributes, ",") {
			keys = append(keys, sortKey(a, attribute, nil))
		}
	} else {
		keys = append(keys, sortKey(a, a.Get("attribute"), nil))
	}
	// A list as the key lets equal items be of a type that has no order, as in Jinja.
	return value.NewList(a.r.sorted(a.Items("value"), a.Int("reverse") != 0, func(item value.Value) value.Value {
		parts := value.NewList()
		for _, key := range keys {
			a.Append(parts, key(item))
		}
		return parts
	})...)
}

func dictSort(a Args) value.Value {
	place := slices.Index([]string{"key", "value"}, a.Text("by"))
	if place < 0 {
		a.Fail(`You can only sort by either "key" or "value"`)
	}
	return value.NewList(a.r.sorted(a.r.pairs(a.Map("value")).Items, a.Bool("reverse"), sortKey(a, place, nil))...)
}

func unique(a Args) value.Value {
	key, seen := sortKey(a, a.Get("attribute"), nil), value.NewMap()
	var kept []value.Value
	for _, item := range a.Items("value") {
		a.Spend(stepsPerCall)
		if k := a.r.asKey(key(item)); !seen.Has(k) {
			seen.Set(k, nil)
			kept = append(kept, item)
		}
	}
	return generator(kept)
}

// group is one result of groupby: a pair whose halves also have names.
type group struct{ pair *value.List }

func (g *group) Plain() value.Value { return g.pair }

func (g *group) TypeName() string { return "tuple" }

func (g *group) Attr(name string) (value.Value, bool, error) {
	if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 {
		return g.pair.Items[i], true, nil
	}
	return nil, false, nil
}

func groupBy(a Args) value.Value {
	key, label := sortKey(a, a.Get("attribute"), a.Get("default")), a.r.getter(a.Get("attribute"), a.Get("default"))
	groups := value.NewList()
	var members *value.List
	for _, item := range a.r.sorted(a.Items("value"), false, key) {
		if members == nil || !a.r.equal(key(item), key(members.Items[0])) {
			members = value.NewList()
			a.Append(groups, &group{value.NewTuple(label(item), members)})
		}
		a.Append(members, item)
	}
	return groups
}

func positive(a Args, name string) int {
	n := a.Int(name)
	if n < 1 {
		a.Fail("%s must be at least 1", name)
	}
	return n
}

// filledRow returns a list of the items, filled up to a length if the filter was given fill_with.
func filledRow(a Args, items []value.Value, length int) *value.List {
	a.Spend(stepsPerCall)
	row := value.NewList(slices.Clone(items)...)
	for fill := a.Get("fill_with"); fill != nil && row.Len() < length; {
		a.Append(row, fill)
	}
	return row
}

func batch(a Args) value.Value {
	var rows []value.Value
	size := positive(a, "linecount")
	for items := range slices.Chunk(a.Items("value"), size) {
		rows = append(rows, filledRow(a, items, size))
	}
	return generator(rows)
}

func sliceFilter(a Args) value.Value {
	items, count := a.Items("value"), positive(a, "slices")
	checkItemCount(count)
	size, longer := len(items)/count, len(items)%count
	rows := make([]value.Value, count)
	for i := range rows {
		taken := size
		if i < longer {
			taken++
		}
		rows[i], items = filledRow(a, items[:taken], size+1), items[taken:]
	}
	return generator(rows)
}

// applier returns the function that applies to an item the filter or test that args name.
func applier(a Args, kind string, args []value.Value) transform {
	name := asString(args[0], "the name of the "+kind)
	f := a.r.env.function(kind, name)
	return func(item value.Value) value.Value {
		// Such filters can be chained without end: map('map', 'map', ...).
		from := a.r.enter(a.r.template)
		a.Spend(len(args))
		v := a.r.apply(f, name, a.r.call(append([]value.Value{item}, args[1:]...), a.Kwargs))
		a.r.leave(from)
		return v
	}
}

// truthyItems treats a false value, such as None, as empty, as map and select do.
func truthyItems(a Args) []value.Value {
	if !a.Bool("_items") {
		return nil
	}
	return a.Items("_items")
}

func mapFilter(a Args) value.Value {
	var each transform
	if len(a.Rest()) > 0 {
		each = applier(a, "filter", a.Rest())
	} else {
		call := a.Call
		call.Args = nil
		named := mapByAttribute.bind(call)
		each = a.r.getter(named.Get("attribute"), named.Raw("default"))
	}
	items := slices.Clone(truthyItems(a))
	for i, item := range items {
		items[i] = each(item)
	}
	return generator(items)
}

var mapByAttribute = parseSignature("attribute, default=None")

func selectFilter(parameters string, keep bool) Func {
	return Define(parameters+", *args, **kwargs", func(a Args) value.Value {
		get := a.r.getter(nil, nil)
		test := get
		if len(a.signature.names) > 1 {
			get = a.r.getter(a.Get("attribute"), nil)
		}
		if len(a.Rest()) > 0 {
			test = applier(a, "test", a.Rest())
		}
		var kept []value.Value
		for _, item := range truthyItems(a) {
			if truth(test(get(item))) == keep {
				kept = append(kept, item)
			}
		}
		return generator(kept)
	})
}
