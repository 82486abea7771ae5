package jinja

import (
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

// method returns a method of a built-in type, which takes its owner as its first argument, or nil.
func (e *Environment) method(owner value.Value, name string) Func {
	switch owner := owner.(type) {
	case *value.Map:
		return e.mapMethods[name]
	case string, markup:
		return e.stringMethods[name]
	case *value.List:
		if owner.Tuple {
			return e.tupleMethods[name]
		}
		return e.listMethods[name]
	case int, float64, *big.Int:
		return e.numberMethods[name]
	}
	return nil
}

// attribute is owner.name: a method first, and else a key.
func (r *renderer) attribute(owner value.Value, name string, key value.Value) value.Value {
	if v, ok := r.ownAttribute(owner, name); ok {
		return v
	}
	if v, ok := r.element(owner, key); ok {
		return v
	}
	return r.missing(owner, key)
}

// item is owner[key]: a key first, and else a method.
func (r *renderer) item(owner, key value.Value) value.Value {
	if v, ok := r.element(owner, key); ok {
		return v
	}
	if name, ok := value.Plain(key).(string); ok {
		if v, ok := r.ownAttribute(owner, name); ok {
			return v
		}
	}
	return r.missing(owner, key)
}

func (r *renderer) ownAttribute(owner value.Value, name string) (value.Value, bool) {
	if f := r.env.method(owner, name); f != nil {
		return Func(func(call Call) (value.Value, error) {
			call.Args = slices.Concat([]value.Value{owner}, call.Args)
			return r.apply(f, name, call), nil
		}), true
	}
	object, ok := owner.(Object)
	if !ok {
		return nil, false
	}
	v, ok, err := object.Attr(name)
	check(err)
	return v, ok
}

func (r *renderer) element(owner, key value.Value) (value.Value, bool) {
	switch owner := value.Plain(concrete(owner)).(type) {
	case *value.Map:
		if isContainer(key) && value.TypeName(key) != "tuple" {
			return nil, false
		}
		return owner.Get(r.asKey(key))
	case *value.List:
		if i, ok := index(key, owner.Len()); ok {
			return owner.Items[i], true
		}
	case string:
		r.spend(len(owner) / 8)
		if i, ok := index(key, utf8.RuneCountInString(owner)); ok {
			return r.derived(string([]rune(owner)[i]), owner), true
		}
	}
	return nil, false
}

func isContainer(v value.Value) bool {
	switch v.(type) {
	case *value.List, *value.Map, *view:
		return true
	}
	return false
}

// index returns the place that key names in a sequence; negative keys count from the end.
func index(key value.Value, length int) (int, bool) {
	i, ok := number(key).(int)
	if i < 0 {
		i += length
	}
	return i, ok && i >= 0 && i < length
}

func (r *renderer) missing(owner, key value.Value) value.Value {
	r.spend(stepsPerCall)
	if u, ok := key.(*undefined); ok {
		return u
	}
	if explains, ok := owner.(interface{ Missing(name string) string }); ok {
		r.spend(stepsPerFile)
		return &undefined{message: explains.Missing(r.str(key)), key: key, object: owner}
	}
	switch owner.(type) {
	case nil:
		return &undefined{key: key, owner: "None"}
	case *value.Map:
		return &undefined{key: key, owner: "dict object"}
	}
	return &undefined{key: key, owner: value.TypeName(owner) + " object"}
}

// sequence returns what a loop over v sees. For a list, that is the list itself.
func (r *renderer) sequence(v value.Value) *value.List {
	if isOmitted(v) {
		return value.NewList()
	}
	switch v := value.Plain(concrete(v)).(type) {
	case *value.List:
		return v
	case *value.Map:
		r.spend(v.Len())
		return value.NewList(v.Keys()...)
	case string:
		checkItemCount(len(v))
		r.spend(3 * len(v))
		characters := value.NewList()
		for _, c := range v {
			characters.Append(string(c))
		}
		return characters
	}
	failf("'%s' object is not iterable", value.TypeName(v))
	return nil
}

func (r *renderer) items(v value.Value) []value.Value {
	items := r.sequence(v).Items
	r.spend(len(items))
	return items
}

func (r *renderer) length(v value.Value) int {
	if isOmitted(v) {
		return 0
	}
	switch v := value.Plain(concrete(v)).(type) {
	case string:
		r.spend(len(v) / bytesPerStep)
		return utf8.RuneCountInString(v)
	case interface{ Len() int }:
		return v.Len()
	case *loop:
		return v.length()
	}
	failf("object of type '%s' has no len()", value.TypeName(v))
	return 0
}

func (r *renderer) slice(owner, start, stop, step value.Value) value.Value {
	switch owner := concrete(owner).(type) {
	case string:
		r.spend(stepsPerCall + len(owner)/4)
		return r.derived(string(sliceOf([]rune(owner), start, stop, step)), owner)
	case *value.List:
		items := sliceOf(owner.Items, start, stop, step)
		r.spend(stepsPerCall + len(items))
		return &value.List{Items: items, Tuple: owner.Tuple}
	}
	failf("'%s' object cannot be sliced", value.TypeName(owner))
	return nil
}

func sliceOf[T any](items []T, start, stop, step value.Value) []T {
	n, stride := len(items), 1
	if step != nil {
		stride = max(min(asInt(step, "a slice's step"), n+1), -n-1)
	}
	if stride == 0 {
		failf("slice step cannot be zero")
	}
	var picked []T
	if stride > 0 {
		for i, end := bound(start, n, 0, 0), bound(stop, n, n, 0); i < end; i += stride {
			picked = append(picked, items[i])
		}
	} else {
		for i, end := bound(start, n, n-1, -1), bound(stop, n, -1, -1); i > end; i += stride {
			picked = append(picked, items[i])
		}
	}
	return picked
}

// bound turns one end of a slice into an index from lowest to lowest+length.
func bound(v value.Value, length, otherwise, lowest int) int {
	if v == nil {
		return otherwise
	}
	i := asInt(v, "a slice's index")
	if i < 0 {
		i += length
	}
	return max(lowest, min(i, lowest+length))
}
