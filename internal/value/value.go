// Package value holds users' own data (pillar, grains, state arguments,
// template variables) and gives it Python's meaning, which is what Salt files
// are written against: ordered maps, truth, equality, str and repr.
//
// Every function ends on any input, even a container that holds itself.
package value

import (
	"math/big"
	"strconv"
)

// Value is nil, bool, int, *big.Int (only beyond int), float64, string, *List
// or *Map. Inside templates it may also be one of the engine's own types,
// which describe themselves by the optional methods String, Repr, Truth,
// Equal and TypeName, or by being a StandIn.
type Value = any

// StandIn is a template engine's type that stands for plain data, such as a
// string marked as safe or a view of a map's keys.
type StandIn interface {
	Plain() Value
}

// Plain returns the data that v stands for, or v itself.
func Plain(v Value) Value {
	if s, ok := v.(StandIn); ok {
		return s.Plain()
	}
	return v
}

const (
	// MaxDepth is how deeply containers may nest before they are no longer followed.
	MaxDepth = 500
	// MaxText is the size in bytes beyond which a value is not printed.
	MaxText = 64 << 20
)

// Origin says where a value was written.
type Origin struct {
	File string
	Line int
	// Spelling is a plain scalar's text if YAML made a non-string of it ("1.10", "no", "0644").
	Spelling string
}

// String returns "file:line", or as much of that as is known.
func (o Origin) String() string {
	if o.File == "" || o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}

// Text returns v as it was written, for names and versions, which YAML must not change.
func Text(v Value, at Origin) string {
	if at.Spelling != "" {
		return at.Spelling
	}
	return Str(v)
}

// OrNone returns the text, or None if it is empty.
func OrNone(text string) Value {
	if text == "" {
		return nil
	}
	return text
}

// Integer returns n as an int if it fits, and else n itself.
func Integer(n *big.Int) Value {
	if n.IsInt64() && int64(int(n.Int64())) == n.Int64() {
		return int(n.Int64())
	}
	return n
}

// Truth is Python's bool(v).
func Truth(v Value) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case string:
		return v != ""
	case int:
		return v != 0
	case float64:
		return v != 0
	case *big.Int:
		return v.Sign() != 0
	case *List:
		return v.Len() > 0
	case *Map:
		return v.Len() > 0
	case interface{ Truth() bool }:
		return v.Truth()
	case StandIn:
		return Truth(v.Plain())
	}
	return true
}

// TypeName is the name of v's type in Python.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case string:
		return "str"
	case int, *big.Int:
		return "int"
	case float64:
		return "float"
	case *List:
		if v != nil && v.Tuple {
			return "tuple"
		}
		return "list"
	case *Map:
		return "dict"
	case interface{ TypeName() string }:
		return v.TypeName()
	}
	return "object"
}
