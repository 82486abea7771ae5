package jinja

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// undefined stands for what is missing. It can be passed around and tested,
// but any real use fails, with the value itself as the error.
type undefined struct {
	object  value.Value // the Object that lacks the key, if it is one
	key     value.Value
	owner   string // the name of the type that lacks the key; "" for a variable
	message string // instead of key and owner
}

// omitted is the value of "a if false". It alone prints as nothing, is false and is empty.
var omitted = &undefined{message: "the inline if-expression evaluated to false and no else section was defined"}

func (u *undefined) Error() string {
	switch _, byName := u.key.(string); {
	case u.message != "":
		return u.message
	case u.owner == "":
		return value.Repr(u.key) + " is undefined"
	case byName:
		return fmt.Sprintf("'%s' has no attribute %s", u.owner, value.Repr(u.key))
	}
	return fmt.Sprintf("%s has no element %s", u.owner, value.Repr(u.key))
}

func (u *undefined) Repr() string { return "Undefined" }

func (u *undefined) TypeName() string { return "Undefined" }

func isUndefined(v value.Value) bool {
	_, ok := v.(*undefined)
	return ok
}

func isOmitted(v value.Value) bool {
	u, ok := v.(*undefined)
	return ok && u == omitted
}

// concrete returns the plain data that v stands for, and fails if v is undefined.
func concrete(v value.Value) value.Value {
	switch v := v.(type) {
	case *undefined:
		check(v)
	case markup:
		return string(v)
	case *view:
		return v.list
	}
	return v
}

func truth(v value.Value) bool {
	switch v := v.(type) {
	case bool:
		return v
	case *undefined:
		if v != omitted {
			check(v)
		}
		return false
	}
	return value.Truth(v)
}

func (r *renderer) str(v value.Value) string {
	switch s := v.(type) {
	case string:
		return s
	case *undefined:
		truth(s)
		return ""
	case markup, *module:
		return value.Str(v)
	}
	r.spendOnAll(v, stepsPerCall, 0)
	return r.printed(value.Str(v))
}

func (r *renderer) repr(v value.Value) string {
	r.spendOnAll(v, stepsPerCall, 0)
	return r.printed(value.Repr(v))
}

func (r *renderer) printed(text string) string {
	checkTextSize(len(text))
	return r.scanned(text)
}

// Data returns a copy of v that is plain data throughout. It is an error if v
// holds something undefined, or something that is not data, such as a macro.
func Data(v value.Value) (_ value.Value, err error) {
	defer func() { err = recovered(recover()) }()
	remaining := maxSteps / 2
	return plainCopy(v, 0, &remaining), nil
}

func plainCopy(v value.Value, depth int, remaining *int) value.Value {
	if *remaining--; *remaining < 0 || depth > value.MaxDepth {
		failf("the data holds itself, or is too deep or too large")
	}
	switch v := concrete(v).(type) {
	case *value.List:
		list := &value.List{Tuple: v.Tuple}
		for i, item := range v.Items {
			list.AppendAt(plainCopy(item, depth+1, remaining), v.Origin(i))
		}
		return list
	case *value.Map:
		m := value.NewMap()
		for key, item := range v.All() {
			m.SetAt(key, plainCopy(item, depth+1, remaining), v.KeyOrigin(key), v.Origin(key))
		}
		return m
	case *module:
		return v.String()
	case nil, bool, string:
		return v
	default:
		return asNumber(v, "an argument that is not a string, a list or a dict")
	}
}

// markup is a string that is not to be escaped for HTML again.
type markup string

func (m markup) Plain() value.Value { return string(m) }

func (m markup) String() string { return string(m) }

func (m markup) TypeName() string { return "str" }

func markupIf(escaped bool, text string) value.Value {
	if escaped {
		return markup(text)
	}
	return text
}

// view is one of Python's iterables that are not lists, with its items worked
// out: a range, a view of a dict, or the generator that a filter such as map returns.
type view struct {
	kind    string
	list    *value.List
	printed string // of a range
}

const generatorKind = "generator"

func generator(items []value.Value) *view {
	return &view{kind: generatorKind, list: value.NewList(items...)}
}

func (v *view) Plain() value.Value { return v.list }

func (v *view) TypeName() string { return v.kind }

// Truth is Python's: a generator is true even if it yields nothing.
func (v *view) Truth() bool { return v.kind == generatorKind || v.list.Len() > 0 }

// Wrapped prints a generator as a list, where Python prints an address.
func (v *view) Wrapped() (before string, inner value.Value, after string) {
	switch {
	case v.printed != "":
		return "", verbatim(v.printed), ""
	case v.kind == generatorKind:
		return "", v.list, ""
	}
	return v.kind + "(", v.list, ")"
}

// isSet reports whether v compares and subtracts as a set does.
func isSet(v value.Value) bool {
	view, ok := v.(*view)
	return ok && slices.Contains([]string{"dict_keys", "dict_items"}, view.kind)
}

// verbatim prints without quotes.
type verbatim string

func (v verbatim) Repr() string { return string(v) }

// namespace is the one object whose attributes a template can set.
type namespace struct{ attributes *value.Map }

func (n *namespace) Attr(name string) (value.Value, bool, error) {
	v, ok := n.attributes.Get(name)
	return v, ok, nil
}

func (n *namespace) TypeName() string { return "Namespace" }

func (n *namespace) Wrapped() (before string, inner value.Value, after string) {
	return "<Namespace ", n.attributes, ">"
}

// UndefinedName returns the name, if err comes from a variable that nothing sets.
func UndefinedName(err error) string {
	if u, found := errors.AsType[*undefined](err); found && u.owner == "" && u.message == "" {
		return value.Str(u.key)
	}
	return ""
}
