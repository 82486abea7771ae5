package saltjinja

import (
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

func dictFilters() table {
	const nested = "in_dict, keys, value, delimiter=':', ordered_dict=False"
	return table{
		"traverse":      jinja.Define("data, key, default=None, delimiter=':'", traverse),
		"compare_dicts": jinja.Define("old, new", compareDicts),
		"mysql_to_dict": jinja.Define("data, key", mysqlToDict),
		"set_dict_key_value": jinja.Define(nested, func(a jinja.Args) value.Value {
			parent, key := descend(a)
			parent.Set(key, a.Raw("value"))
			return a.Raw("in_dict")
		}),
		"update_dict_key_value": jinja.Define(nested, func(a jinja.Args) value.Value { return changeNested(a, "update", newDict(a)) }),
		"append_dict_key_value": jinja.Define(nested, func(a jinja.Args) value.Value { return changeNested(a, "append", value.NewList()) }),
		"extend_dict_key_value": jinja.Define(nested, func(a jinja.Args) value.Value { return changeNested(a, "extend", value.NewList()) }),
	}
}

func traverse(a jinja.Args) value.Value {
	steps, delimiter := []value.Value{a.Get("key")}, a.Text("delimiter")
	if isSequence(a.Get("key")) {
		// Each item is one step, whatever it holds.
		steps, delimiter = a.Items("key"), "\x00"
	}
	v := a.Get("data")
	for _, step := range steps {
		if list, ok := v.(*value.List); ok {
			a.Spend(list.Len())
		}
		var found bool
		if v, found = value.Traverse(v, value.Str(step), delimiter); !found {
			return a.Raw("default")
		}
	}
	return v
}

func newDict(a jinja.Args) *value.Map { return &value.Map{Ordered: a.Bool("ordered_dict")} }

// descend makes dicts along the path, and returns the last one and the last key.
func descend(a jinja.Args) (*value.Map, string) {
	parent, keys := a.Map("in_dict"), strings.Split(a.Text("keys"), a.Text("delimiter"))
	if a.Text("delimiter") == "" {
		a.Fail("empty delimiter")
	}
	a.Spend(16 * len(keys))
	for _, key := range keys[:len(keys)-1] {
		v, _ := parent.Get(key)
		child, ok := v.(*value.Map)
		if !ok {
			child = newDict(a)
			parent.Set(key, child)
		}
		parent = child
	}
	return parent, keys[len(keys)-1]
}

func changeNested(a jinja.Args, method string, empty value.Value) value.Value {
	parent, key := descend(a)
	target, _ := parent.Get(key)
	if target == nil {
		target = empty
		parent.Set(key, target)
	}
	if _, ok := a.CallMethod(target, method, []value.Value{a.Raw("value")}, nil); !ok {
		a.Fail("The last key contains a %s, which cannot %s.", value.TypeName(target), method)
	}
	return a.Raw("in_dict")
}

func compareDicts(a jinja.Args) value.Value {
	before, after, changes := a.Map("old"), a.Map("new"), value.NewMap()
	a.SpendOn(value.NewList(before, after))
	for key, now := range after.All() {
		if was, ok := before.Get(key); !ok {
			changes.Set(key, value.MapOf("old", "", "new", now))
		} else if !value.Equal(was, now) {
			changes.Set(key, value.MapOf("old", was, "new", now))
		}
	}
	for key, was := range before.All() {
		if !after.Has(key) {
			changes.Set(key, value.MapOf("new", "", "old", was))
		}
	}
	a.Spend(16 * changes.Len())
	return changes
}

// mysqlToDict reads the lines of a table as the mysql client draws it.
func mysqlToDict(a jinja.Args) value.Value {
	rows := value.NewMap()
	var headers []string
	for _, item := range a.Items("data") {
		line := a.TextOf(item, "each line")
		cells := strings.Split(line, "|")
		if a.Spend(8 * len(cells)); strings.HasPrefix(line, "+") || len(cells) < 2 {
			continue
		}
		if cells = cells[1 : len(cells)-1]; headers == nil {
			headers = cells
			continue
		}
		row := value.NewMap()
		for i := range min(len(headers), len(cells)) {
			row.Set(strings.TrimSpace(headers[i]), toNumber(strings.TrimSpace(cells[i])))
		}
		id, ok := row.Get(a.Text("key"))
		if !ok {
			a.Fail("the table has no column '%s'", a.Text("key"))
		}
		rows.Set(id, row)
	}
	return rows
}
