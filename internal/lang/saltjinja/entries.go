package saltjinja

import (
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

func queryFilters() table {
	filters := table{
		"json_query":   jinja.Define("data, expr", jsonQuery),
		"to_entries":   jinja.Define("data", toEntries),
		"from_entries": jinja.Define("entries", fromEntries),
	}
	// In Salt these turn text into bytes, which are the same here.
	for _, name := range []string{"json_encode_dict", "json_decode_dict", "json_encode_list", "json_decode_list"} {
		filters[name] = jinja.Define("data, *args, **kwargs", func(a jinja.Args) value.Value { return a.Get("data") })
	}
	return filters
}

// toEntries is jq's: the keys of a list are its positions.
func toEntries(a jinja.Args) value.Value {
	if !isIterable(a.Get("data")) {
		a.Fail("Input data must be a dict or list")
	}
	entries := value.NewList()
	for i, item := range a.Items("data") {
		key := value.Value(i)
		if !isSequence(a.Get("data")) {
			key = item
			item, _ = a.Map("data").Get(key)
		}
		a.Append(entries, value.MapOf("key", key, "value", item))
	}
	return entries
}

func fromEntries(a jinja.Args) value.Value {
	m := value.NewMap()
	for _, item := range a.Items("entries") {
		entry, _ := item.(*value.Map)
		first := func(names ...string) (value.Value, bool) {
			for _, name := range names {
				if v, found := entry.Get(name); found {
					return v, true
				}
			}
			return nil, false
		}
		key, named := first("key", "Key", "name", "Name")
		if !named || isIterable(key) {
			a.Fail("each entry must be a dict with a 'key' or a 'name' that is no list or dict")
		}
		v, _ := first("value", "Value")
		m.Set(key, v)
	}
	return m
}
