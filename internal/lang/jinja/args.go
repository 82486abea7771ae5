package jinja

import (
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// Args gives the body of a defined function its arguments by name, and
// Python's operations on them. Kwargs holds those that no parameter took.
// Its methods may be used only until the body returns.
type Args struct {
	Call
	signature *signature
}

// Raw returns an argument as it was passed, even if it is undefined.
func (a Args) Raw(name string) value.Value {
	s := a.signature
	i := slices.Index(s.names, name)
	if i < len(a.Args) {
		return a.Args[i]
	}
	return s.defaults[i-len(s.names)+len(s.defaults)]
}

// Get returns an argument, which must be defined.
func (a Args) Get(name string) value.Value { return concrete(a.Raw(name)) }

// Rest returns the positional arguments that no parameter took.
func (a Args) Rest() []value.Value { return a.Args[min(len(a.signature.names), len(a.Args)):] }

// Text returns an argument that must be a string.
func (a Args) Text(name string) string { return a.r.scanned(asString(a.Raw(name), name)) }

// Str returns an argument as it prints.
func (a Args) Str(name string) string { return a.r.scanned(a.r.str(a.Raw(name))) }

// Int returns an argument that must be an integer.
func (a Args) Int(name string) int { return asInt(a.Raw(name), name) }

// Float returns an argument that must be a number.
func (a Args) Float(name string) float64 { return toFloat(asNumber(a.Raw(name), name)) }

// Bool returns the truth of an argument.
func (a Args) Bool(name string) bool { return truth(a.Raw(name)) }

// Map returns an argument that must be a dict.
func (a Args) Map(name string) *value.Map { return asMap(a.Raw(name), name) }

// Items returns what a loop over an argument would see. The slice is not to be changed.
func (a Args) Items(name string) []value.Value { return a.r.items(a.Raw(name)) }

// ItemsOf is Items for any value.
func (a Args) ItemsOf(v value.Value) []value.Value { return a.r.items(v) }

// TextOf is Text for any value; what says which value it is in a complaint.
func (a Args) TextOf(v value.Value, what string) string { return a.r.scanned(asString(v, what)) }

// Truth is Bool for any value.
func (Args) Truth(v value.Value) bool { return truth(v) }

// Contains is Python's item in container.
func (a Args) Contains(container, item value.Value) bool { return a.r.contains(container, item) }

// Operate applies an arithmetic operator such as "+".
func (a Args) Operate(operator string, left, right value.Value) value.Value {
	return a.r.operate(operator, left, right)
}

// CallMethod calls a method of a value, and reports false if it has none of that name.
func (a Args) CallMethod(owner value.Value, name string, args []value.Value, kwargs *value.Map) (value.Value, bool) {
	method, ok := a.r.ownAttribute(concrete(owner), name)
	if !ok {
		return nil, false
	}
	return a.r.invoke(method, a.r.call(slices.Clone(args), kwargs)), true
}

// Spend counts work against the render's limit.
func (a Args) Spend(steps int) { a.r.spend(steps) }

// SpendOn counts the work of visiting all that a value holds.
func (a Args) SpendOn(v value.Value) { a.r.spendOnAll(v, stepsPerCall, 0) }

// Append adds an item to a list that is being built, within the render's limits.
func (a Args) Append(list *value.List, item value.Value) {
	checkItemCount(list.Len() + 1)
	a.r.spend(4)
	list.Append(item)
}

// Check ends the call with err, if that is not nil.
func (Args) Check(err error) { check(err) }

// Fail ends the call with a complaint about its arguments.
func (Args) Fail(format string, args ...any) { badArgument(format, args...) }

func wrongType(what, wanted string, v value.Value) {
	badArgument("%s must be %s, not %s", what, wanted, value.TypeName(v))
}

func asString(v value.Value, what string) string {
	s, ok := concrete(v).(string)
	if !ok {
		wrongType(what, "a string", v)
	}
	return s
}

func asInt(v value.Value, what string) int {
	n, ok := number(concrete(v)).(int)
	if !ok {
		wrongType(what, "a 64-bit integer", v)
	}
	return n
}

func asNumber(v value.Value, what string) value.Value {
	n := number(concrete(v))
	if n == nil {
		wrongType(what, "a number", v)
	}
	return n
}

func asMap(v value.Value, what string) *value.Map {
	m, ok := concrete(v).(*value.Map)
	if !ok {
		wrongType(what, "a dict", v)
	}
	return m
}

// asKey returns v if it can be a key of a dict.
func (r *renderer) asKey(v value.Value) value.Value {
	v = concrete(v)
	switch key := v.(type) {
	case string:
		r.spend(len(key) / (4 * bytesPerStep))
	case *value.List, *value.Map:
		if value.TypeName(v) != "tuple" {
			failf("unhashable type: '%s'", value.TypeName(v))
		}
		r.spend(2 * len(r.repr(v)))
	}
	return v
}
