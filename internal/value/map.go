package value

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

// indexAbove is the size up to which a scan is faster than a hash table.
const indexAbove = 12

// Map is Python's dict: it keeps the order of insertion, and 1, 1.0 and true
// are one key. The zero Map is empty and ready. Reading is safe on a nil *Map,
// and from many goroutines at once.
type Map struct {
	// Ordered marks Python's OrderedDict, whose keys a YAML dumper does not sort.
	Ordered bool

	entries []entry
	origins []entryOrigin // may be shorter than entries
	file    string        // of the first origin
	index   map[any]int   // by hashKey; nil while the map is small
}

type entry struct{ key, value Value }

// entryOrigin says where a key and its value were written. A long run holds very many, so
// the usual one is only two lines of the map's file. A line of 0 stands for an unknown origin.
type entryOrigin struct {
	keyLine, valueLine int32
	unusual            *[2]Origin
}

// NewMap returns an empty map.
func NewMap() *Map { return &Map{} }

// MapOf returns a map of alternating keys and values.
func MapOf(keysAndValues ...Value) *Map {
	m := &Map{entries: make([]entry, 0, len(keysAndValues)/2)}
	for i := 0; i < len(keysAndValues); i += 2 {
		m.Set(keysAndValues[i], keysAndValues[i+1])
	}
	return m
}

// Len returns the number of keys.
func (m *Map) Len() int {
	if m == nil {
		return 0
	}
	return len(m.entries)
}

// Get returns the value of a key.
func (m *Map) Get(key Value) (Value, bool) {
	if i := m.find(key); i >= 0 {
		return m.entries[i].value, true
	}
	return nil, false
}

// Has reports whether the key is present.
func (m *Map) Has(key Value) bool { return m.find(key) >= 0 }

// At returns the key and value in place i of the order.
func (m *Map) At(i int) (key, v Value) { return m.entries[i].key, m.entries[i].value }

// Set gives a key a value of unknown origin. A key that is present keeps its place.
func (m *Map) Set(key, v Value) {
	if i := m.put(key, v); i < len(m.origins) {
		keyAt, _ := m.originAt(i)
		m.origins[i] = m.compact(keyAt, Origin{})
	}
}

// SetAt is Set, and records where the key and the value were written.
func (m *Map) SetAt(key, v Value, keyAt, valueAt Origin) {
	i, at := m.put(key, v), m.compact(keyAt, valueAt)
	if i >= len(m.origins) && at == (entryOrigin{}) {
		return
	}
	for len(m.origins) <= i {
		m.origins = append(m.origins, entryOrigin{})
	}
	m.origins[i] = at
}

func (m *Map) compact(keyAt, valueAt Origin) entryOrigin {
	m.file = cmp.Or(m.file, keyAt.File, valueAt.File)
	at := entryOrigin{keyLine: int32(keyAt.Line), valueLine: int32(valueAt.Line)}
	if m.onLine(at.keyLine) != keyAt || m.onLine(at.valueLine) != valueAt {
		return entryOrigin{unusual: &[2]Origin{keyAt, valueAt}}
	}
	return at
}

func (m *Map) onLine(line int32) Origin {
	if line == 0 {
		return Origin{}
	}
	return Origin{File: m.file, Line: int(line)}
}

// Delete removes a key and reports whether it was present.
func (m *Map) Delete(key Value) bool {
	i := m.find(key)
	if i < 0 {
		return false
	}
	m.entries = slices.Delete(m.entries, i, i+1)
	if i < len(m.origins) {
		m.origins = slices.Delete(m.origins, i, i+1)
	}
	if m.index != nil {
		delete(m.index, hashKey(key))
		m.indexFrom(i)
	}
	return true
}

// Keys returns the keys in order, in a new slice.
func (m *Map) Keys() []Value {
	keys := make([]Value, m.Len())
	for i := range keys {
		keys[i] = m.entries[i].key
	}
	return keys
}

// All yields the keys and values in order. The loop may set any key that is
// present, and may delete the key that it is at.
func (m *Map) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; i < m.Len(); {
			before := len(m.entries)
			if !yield(m.entries[i].key, m.entries[i].value) {
				return
			}
			if len(m.entries) >= before {
				i++
			}
		}
	}
}

// KeyOrigin returns where a key was written, if that is known.
func (m *Map) KeyOrigin(key Value) Origin {
	at, _ := m.originAt(m.find(key))
	return at
}

// Origin returns where a key's value was written, if that is known.
func (m *Map) Origin(key Value) Origin {
	_, at := m.originAt(m.find(key))
	return at
}

// Copy returns a new map with the same keys, values and origins.
func (m *Map) Copy() *Map {
	if m == nil {
		return NewMap()
	}
	return &Map{Ordered: m.Ordered, entries: slices.Clone(m.entries), origins: slices.Clone(m.origins), file: m.file, index: maps.Clone(m.index)}
}

// Clone returns a copy that shares no container with m.
func (m *Map) Clone() *Map { return new(cloner).cloneMap(m, 0) }

func (m *Map) originAt(i int) (keyAt, valueAt Origin) {
	if i < 0 || i >= len(m.origins) {
		return Origin{}, Origin{}
	}
	if unusual := m.origins[i].unusual; unusual != nil {
		return unusual[0], unusual[1]
	}
	return m.onLine(m.origins[i].keyLine), m.onLine(m.origins[i].valueLine)
}

func (m *Map) find(key Value) int {
	if m == nil {
		return -1
	}
	if m.index != nil {
		if i, ok := m.index[hashKey(key)]; ok {
			return i
		}
		return -1
	}
	if name, ok := key.(string); ok {
		for i := range m.entries {
			if other, ok := m.entries[i].key.(string); ok && other == name {
				return i
			}
		}
		return -1
	}
	hash := hashKey(key)
	return slices.IndexFunc(m.entries, func(e entry) bool { return hashKey(e.key) == hash })
}

func (m *Map) put(key, v Value) int {
	if i := m.find(key); i >= 0 {
		m.entries[i].value = v
		return i
	}
	i := len(m.entries)
	m.entries = append(m.entries, entry{Plain(key), v})
	if m.index != nil {
		m.indexFrom(i)
	} else if i >= indexAbove {
		m.index = make(map[any]int, 2*indexAbove)
		m.indexFrom(0)
	}
	return i
}

func (m *Map) indexFrom(start int) {
	for i := start; i < len(m.entries); i++ {
		m.index[hashKey(m.entries[i].key)] = i
	}
}

// printedKey is the hash key of a value that Go cannot compare by itself.
type printedKey string

// hashKey returns a comparable that is the same for keys that Python finds equal.
func hashKey(key Value) any {
	switch k := key.(type) {
	case string, int, nil:
		return key
	case bool:
		if k {
			return 1
		}
		return 0
	case float64:
		if math.IsNaN(k) {
			return printedKey("nan")
		}
		if k != math.Trunc(k) || math.IsInf(k, 0) {
			return key
		}
		n, _ := big.NewFloat(k).Int(nil)
		return hashKey(Integer(n))
	case *List:
		return tupleKey(k)
	case StandIn:
		return hashKey(k.Plain())
	}
	return printedKey(Repr(key))
}

func tupleKey(l *List) printedKey {
	var key strings.Builder
	key.WriteByte('(')
	for _, item := range l.items() {
		switch item.(type) {
		case bool, float64:
			if n, ok := hashKey(item).(int); ok {
				item = n
			}
		}
		key.WriteString(Repr(item))
		key.WriteByte(',')
		if key.Len() > MaxText {
			break
		}
	}
	return printedKey(key.String())
}
