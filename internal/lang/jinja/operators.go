package jinja

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// operate applies an arithmetic operator.
func (r *renderer) operate(operator string, left, right value.Value) value.Value {
	r.spend(2)
	if format, ok := value.Plain(left).(string); ok && operator == "%" {
		return r.spendOnResult(r.percentFormat(format, right))
	}
	a, b := concrete(left), concrete(right)
	if x, y := number(a), number(b); x != nil && y != nil {
		return r.spendOnResult(arithmetic(operator, x, y))
	}
	var result value.Value
	switch {
	case operator == "+":
		result = r.concatenate(a, b)
	case operator == "*" && number(a) != nil:
		result = r.repeat(b, a)
	case operator == "*":
		result = r.repeat(a, b)
	case operator == "-" && (isSet(left) || isSet(right)):
		result = value.NewList(slices.DeleteFunc(slices.Clone(r.items(a)), func(v value.Value) bool { return r.contains(b, v) })...)
	}
	if result == nil {
		hint := ""
		if operator == "+" && (value.TypeName(a) == "str" || value.TypeName(b) == "str") {
			hint = "; use ~ to join text"
		}
		failf("unsupported operand type(s) for %s: '%s' and '%s'%s", operator, value.TypeName(a), value.TypeName(b), hint)
	}
	return r.spendOnResult(result)
}

// concatenate returns nil if the values cannot be added.
func (r *renderer) concatenate(a, b value.Value) value.Value {
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			return x + y
		}
	case *value.List:
		if y, ok := b.(*value.List); ok && x.Tuple == y.Tuple {
			checkItemCount(x.Len() + y.Len())
			r.spend(stepsPerCall + (x.Len()+y.Len())/2)
			return &value.List{Items: slices.Concat(x.Items, y.Items), Tuple: x.Tuple}
		}
	}
	return nil
}

// repeat returns nil if the values cannot be multiplied.
func (r *renderer) repeat(sequence, count value.Value) value.Value {
	times, ok := number(count).(int)
	if !ok {
		return nil
	}
	switch s := sequence.(type) {
	case string:
		return repeatText(s, times)
	case *value.List:
		size := product(s.Len(), times)
		checkItemCount(size)
		r.spend(size)
		return &value.List{Items: slices.Repeat(s.Items, min(max(times, 0), size)), Tuple: s.Tuple}
	}
	return nil
}

func repeatText(s string, times int) string {
	checkTextSize(product(len(s), times))
	return strings.Repeat(s, max(times, 0))
}

// holds applies a comparison operator.
func (r *renderer) holds(operator string, left, right value.Value) bool {
	switch operator {
	case "==":
		return r.equal(left, right)
	case "!=":
		return !r.equal(left, right)
	case "in":
		return r.contains(right, left)
	case "not in":
		return !r.contains(right, left)
	}
	order, ordered := r.compare(operator, left, right, 0)
	if order == 0 {
		return ordered && strings.HasSuffix(operator, "=")
	}
	return order < 0 == (operator[0] == '<')
}

func (r *renderer) equal(left, right value.Value) bool {
	if isOmitted(left) || isOmitted(right) {
		return isOmitted(left) && isOmitted(right)
	}
	a, b := concrete(left), concrete(right)
	switch x := a.(type) {
	case string:
		r.spend(len(x) / (8 * bytesPerStep))
	case *value.List, *value.Map:
		if !isContainer(b) || r.length(a) != r.length(b) {
			return false
		}
		if isSet(left) && isSet(right) {
			return !slices.ContainsFunc(r.items(a), func(v value.Value) bool { return !r.contains(b, v) })
		}
		r.spendOnAll(a, 2, 0)
	case float64:
		r.spend(stepsPerCall)
	}
	return value.Equal(a, b)
}

// compare orders two values. They are not ordered if one is NaN.
func (r *renderer) compare(operator string, left, right value.Value, depth int) (order int, ordered bool) {
	r.spend(1)
	a, b := concrete(left), concrete(right)
	switch x := a.(type) {
	case int:
		if y, ok := b.(int); ok {
			return cmp.Compare(x, y), true
		}
	case string:
		if y, ok := b.(string); ok {
			r.spend(min(len(x), len(y)) / (8 * bytesPerStep))
			return strings.Compare(x, y), true
		}
	case *value.List:
		if y, ok := b.(*value.List); ok && x.Tuple == y.Tuple && depth < value.MaxDepth {
			for i := range min(x.Len(), y.Len()) {
				if !r.equal(x.Items[i], y.Items[i]) {
					return r.compare(operator, x.Items[i], y.Items[i], depth+1)
				}
			}
			return cmp.Compare(x.Len(), y.Len()), true
		}
	}
	if number(a) == nil || number(b) == nil {
		failf("'%s' not supported between instances of '%s' and '%s'", operator, value.TypeName(a), value.TypeName(b))
	}
	r.spend(stepsPerCall)
	return value.CompareNumbers(a, b)
}

func (r *renderer) order(a, b value.Value) int {
	order, _ := r.compare("<", a, b, 0)
	return order
}

func (r *renderer) contains(container, item value.Value) bool {
	if isOmitted(container) {
		return false
	}
	switch c := value.Plain(concrete(container)).(type) {
	case string:
		r.spend(len(c) / bytesPerStep)
		return strings.Contains(c, asString(item, "the left side of 'in <string>'"))
	case *value.Map:
		return !isOmitted(item) && c.Has(r.asKey(item))
	case *value.List:
		return r.indexOf(c.Items, item) >= 0
	case Object:
		_, ok := r.ownAttribute(c, r.str(item))
		return ok
	}
	failf("argument of type '%s' is not iterable", value.TypeName(container))
	return false
}

func (r *renderer) indexOf(items []value.Value, wanted value.Value) int {
	// Looking for a name in a long list is common, and much cheaper than the general case.
	if name, ok := wanted.(string); ok && len(name) < 8*bytesPerStep {
		r.spend(len(items) / 10)
		return slices.IndexFunc(items, func(item value.Value) bool {
			text, ok := item.(string)
			return (ok && text == name) || (!ok && r.equal(item, wanted))
		})
	}
	r.spend(len(items))
	return slices.IndexFunc(items, func(item value.Value) bool { return r.equal(item, wanted) })
}
