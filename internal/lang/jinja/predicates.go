package jinja

import (
	"reflect"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// builtinTests returns what may follow "is".
func builtinTests() map[string]Func {
	tests := map[string]Func{
		"defined":   predicate(func(v value.Value) bool { return !isUndefined(v) }),
		"undefined": predicate(isUndefined),
		"none":      typeTest("NoneType"),
		"boolean":   typeTest("bool"),
		"integer":   typeTest("int"),
		"float":     typeTest("float"),
		"number":    typeTest("int", "float", "bool"),
		"string":    typeTest("str"),
		"mapping":   typeTest("dict"),
		"sequence":  typeTest("str", "list", "tuple", "dict", "range"),
		"true":      predicate(func(v value.Value) bool { return sameObject(v, true) }),
		"false":     predicate(func(v value.Value) bool { return sameObject(v, false) }),
		"callable":  predicate(func(v value.Value) bool { return asFunc(v) != nil || isUndefined(v) }),
		"iterable": predicate(func(v value.Value) bool {
			return isOmitted(v) || isContainer(concrete(v)) || value.TypeName(v) == "str"
		}),
		"escaped": predicate(func(v value.Value) bool {
			_, ok := v.(markup)
			return ok
		}),
		"lower":       Define("value", func(a Args) value.Value { return isLower(a.Str("value")) }),
		"upper":       Define("value", func(a Args) value.Value { return isUpper(a.Str("value")) }),
		"even":        Define("value", func(a Args) value.Value { return hasRemainder(a, 2, 0) }),
		"odd":         Define("value", func(a Args) value.Value { return hasRemainder(a, 2, 1) }),
		"divisibleby": Define("value, num", func(a Args) value.Value { return hasRemainder(a, a.Get("num"), 0) }),
		"sameas":      Define("value, other", func(a Args) value.Value { return sameObject(a.Raw("value"), a.Raw("other")) }),
		"in":          Define("value, seq", func(a Args) value.Value { return a.Contains(a.Raw("seq"), a.Raw("value")) }),
		"filter":      Define("value", func(a Args) value.Value { return a.r.env.Filters[a.Str("value")] != nil }),
		"test":        Define("value", func(a Args) value.Value { return a.r.env.Tests[a.Str("value")] != nil }),
	}
	for _, names := range [][]string{
		{"==", "eq", "equalto"}, {"!=", "ne"}, {"<", "lt", "lessthan"}, {"<=", "le"}, {">", "gt", "greaterthan"}, {">=", "ge"},
	} {
		test := Define("value, other", func(a Args) value.Value { return a.r.holds(names[0], a.Raw("value"), a.Raw("other")) })
		for _, name := range names {
			tests[name] = test
		}
	}
	return tests
}

func predicate(holds func(value.Value) bool) Func {
	return Define("value", func(a Args) value.Value { return holds(a.Raw("value")) })
}

func typeTest(names ...string) Func {
	return predicate(func(v value.Value) bool { return slices.Contains(names, value.TypeName(v)) })
}

func hasRemainder(a Args, divisor value.Value, remainder int) bool {
	return value.Equal(a.Operate("%", a.Raw("value"), divisor), remainder)
}

func sameObject(a, b value.Value) bool {
	if a == nil || b == nil {
		return a == b
	}
	return reflect.ValueOf(a).Comparable() && a == b
}
