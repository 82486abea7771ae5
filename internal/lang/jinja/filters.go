package jinja

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"strconv"

	"github.com/sshplan/sshplan/internal/value"
)

func builtinFilters() map[string]Func {
	filters := map[string]Func{
		"default":        Define("value, default_value='', boolean=False", defaultFilter),
		"attr":           Define("obj, name", attrFilter),
		"abs":            Define("value", func(a Args) value.Value { return absolute(asNumber(a.Raw("value"), "the value")) }),
		"int":            Define("value, default=0, base=10", intFilter),
		"float":          Define("value, default=0.0", floatFilter),
		"round":          Define("value, precision=0, method='common'", roundFilter),
		"filesizeformat": Define("value, binary=False", fileSize),
		"pprint":         Define("value", prettyPrint),
	}
	maps.Copy(filters, textFilters())
	maps.Copy(filters, sequenceFilters())
	maps.Copy(filters, webFilters())
	filters["d"], filters["e"], filters["count"] = filters["default"], filters["escape"], filters["length"]
	return filters
}

func defaultFilter(a Args) value.Value {
	if v := a.Raw("value"); !isUndefined(v) && (!a.Bool("boolean") || truth(v)) {
		return v
	}
	return a.Raw("default_value")
}

func attrFilter(a Args) value.Value {
	if v, ok := a.r.ownAttribute(a.Get("obj"), a.Str("name")); ok {
		return v
	}
	return a.r.missing(a.Get("obj"), a.Get("name"))
}

// lenientFloat is Python's float(v), and reports false where that would fail.
func lenientFloat(a Args) (float64, bool) {
	v := a.Get("value")
	if _, ok := v.(string); ok {
		return ParseFloat(a.Text("value"))
	}
	if number(v) == nil {
		return 0, false
	}
	return a.Float("value"), true
}

func floatFilter(a Args) value.Value {
	if f, ok := lenientFloat(a); ok {
		return f
	}
	return a.Raw("default")
}

func intFilter(a Args) value.Value {
	switch v := a.Get("value").(type) {
	case int, bool, *big.Int:
		return number(v)
	case string:
		if n, ok := ParseInt(a.Text("value"), a.Int("base")); ok {
			return n
		}
	}
	if f, ok := lenientFloat(a); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return value.Integer(toBig(f))
	}
	return a.Raw("default")
}

func roundFilter(a Args) value.Value {
	const beyondAnyFloat = 400
	n, digits := asNumber(a.Raw("value"), "the value"), max(min(a.Int("precision"), beyondAnyFloat), -beyondAnyFloat)
	a.Spend(4*stepsPerCall + max(digits, -digits))
	scale := math.Pow10(digits)
	switch a.Text("method") {
	case "ceil":
		return toFloat(toBig(math.Ceil(toFloat(n)*scale))) / scale
	case "floor":
		return toFloat(toBig(math.Floor(toFloat(n)*scale))) / scale
	case "common":
		return roundHalfEven(n, digits)
	}
	a.Fail("method must be common, ceil or floor")
	return nil
}

// roundHalfEven is Python's round(n, digits), which keeps the type.
func roundHalfEven(n value.Value, digits int) value.Value {
	if f, ok := n.(float64); ok && digits >= 0 {
		rounded, _ := ParseFloat(strconv.FormatFloat(f, 'f', digits, 64))
		return rounded
	}
	if digits >= 0 {
		return n
	}
	unit := arithmetic("**", 10, -digits)
	units := arithmetic("//", n, unit)
	past, _ := value.CompareNumbers(arithmetic("*", 2, arithmetic("%", n, unit)), unit)
	if past > 0 || (past == 0 && value.Truth(arithmetic("%", units, 2))) {
		units = arithmetic("+", units, 1)
	}
	return arithmetic("*", units, unit)
}

func fileSize(a Args) value.Value {
	size, ok := lenientFloat(a)
	if !ok {
		wrongType("the size", "a number", a.Get("value"))
	}
	base, prefixes, suffix := 1000.0, "kMGTPEZY", "B"
	if a.Bool("binary") {
		base, prefixes, suffix = 1024, "KMGTPEZY", "iB"
	}
	if size == 1 {
		return "1 Byte"
	}
	if size < base {
		return toBig(size).String() + " Bytes"
	}
	for size /= base; size >= base && len(prefixes) > 1; size /= base {
		prefixes = prefixes[1:]
	}
	return fmt.Sprintf("%.1f %c%s", size, prefixes[0], suffix)
}
