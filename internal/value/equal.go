package value

import (
	"math"
	"math/big"
	"reflect"
)

// shareAfter is how many containers a walk visits before it starts to remember
// them. Ordinary data never pays for that, while data that holds itself, or
// one part a billion times, is still walked quickly.
const shareAfter = 50_000

// Equal is Python's a == b.
func Equal(a, b Value) bool {
	var c comparer
	return c.equal(a, b, 0)
}

// comparer takes a pair that it meets again as equal, since a difference would have ended the comparison.
type comparer struct{ pairMemory }

func (c *comparer) equal(a, b Value, depth int) bool {
	if other, ok := b.(interface{ Equal(Value) bool }); ok {
		return other.Equal(a)
	}
	b = Plain(b)
	switch x := a.(type) {
	case nil:
		return b == nil
	case string:
		y, ok := b.(string)
		return ok && x == y
	case int:
		if y, ok := b.(int); ok {
			return x == y
		}
		return equalNumbers(a, b)
	case bool, float64, *big.Int:
		return equalNumbers(a, b)
	case *List:
		y, ok := b.(*List)
		return ok && (x == y || c.equalLists(x, y, depth))
	case *Map:
		y, ok := b.(*Map)
		return ok && (x == y || c.equalMaps(x, y, depth))
	case interface{ Equal(Value) bool }:
		return x.Equal(b)
	case StandIn:
		return c.equal(x.Plain(), b, depth)
	}
	return reflect.ValueOf(a).Comparable() && a == b
}

func (c *comparer) equalLists(a, b *List, depth int) bool {
	if a.Len() != b.Len() || TypeName(a) != TypeName(b) || depth > MaxDepth {
		return false
	}
	if c.met(a, b) {
		return true
	}
	for i, item := range a.items() {
		if !c.equal(item, b.Items[i], depth+1) {
			return false
		}
	}
	return true
}

func (c *comparer) equalMaps(a, b *Map, depth int) bool {
	if a.Len() != b.Len() || depth > MaxDepth {
		return false
	}
	if c.met(a, b) {
		return true
	}
	for i := range a.Len() {
		other, ok := b.Get(a.entries[i].key)
		if !ok || !c.equal(a.entries[i].value, other, depth+1) {
			return false
		}
	}
	return true
}

// pairMemory spares a long walk over two values the pairs that it has been through.
type pairMemory struct {
	visited int
	seen    map[[2]Value]bool
}

func (p *pairMemory) met(a, b Value) bool {
	if p.visited++; p.visited < shareAfter {
		return false
	}
	if p.seen == nil {
		p.seen = map[[2]Value]bool{}
	}
	pair := [2]Value{a, b}
	met := p.seen[pair]
	p.seen[pair] = true
	return met
}

func equalNumbers(a, b Value) bool {
	order, ok := CompareNumbers(a, b)
	return ok && order == 0
}

// CompareNumbers orders two numbers or booleans exactly. It reports false if
// either is something else, or NaN.
func CompareNumbers(a, b Value) (int, bool) {
	x, y := exactNumber(a), exactNumber(b)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

func exactNumber(v Value) *big.Float {
	switch v := v.(type) {
	case bool:
		return exactNumber(hashKey(v))
	case int:
		return new(big.Float).SetInt64(int64(v))
	case *big.Int:
		return new(big.Float).SetInt(v)
	case float64:
		if !math.IsNaN(v) {
			return big.NewFloat(v)
		}
	}
	return nil
}
