package value

// List is Python's list, or its tuple.
type List struct {
	Items []Value
	Tuple bool

	origins []Origin // may be shorter than Items
}

// NewList returns a list that holds the items, without copying them.
func NewList(items ...Value) *List { return &List{Items: items} }

// ListWithRoom returns an empty list with room for n items and their origins.
func ListWithRoom(n int) *List {
	return &List{Items: make([]Value, 0, n), origins: make([]Origin, 0, n)}
}

// NewTuple returns a tuple that holds the items, without copying them.
func NewTuple(items ...Value) *List { return &List{Items: items, Tuple: true} }

// Strings returns a list of the strings.
func Strings(items []string) *List {
	l := &List{Items: make([]Value, len(items))}
	for i, s := range items {
		l.Items[i] = s
	}
	return l
}

// Listed returns the items of a list, or else v alone.
func Listed(v Value) []Value {
	if list, ok := v.(*List); ok {
		return list.Items
	}
	return []Value{v}
}

// Len returns the number of items; a nil list has none.
func (l *List) Len() int {
	if l == nil {
		return 0
	}
	return len(l.Items)
}

// Append adds an item of unknown origin.
func (l *List) Append(v Value) { l.Items = append(l.Items, v) }

// AppendAt adds an item and records where it was written.
func (l *List) AppendAt(v Value, at Origin) {
	if at != (Origin{}) {
		l.origins = l.origins[:min(len(l.origins), len(l.Items))]
		for len(l.origins) < len(l.Items) {
			l.origins = append(l.origins, Origin{})
		}
		l.origins = append(l.origins, at)
	}
	l.Items = append(l.Items, v)
}

// Replace sets the items and forgets the origins, which no longer line up.
func (l *List) Replace(items []Value) { l.Items, l.origins = items, nil }

// Origin returns where item i was written, if that is known.
func (l *List) Origin(i int) Origin {
	if l == nil || i < 0 || i >= len(l.origins) {
		return Origin{}
	}
	return l.origins[i]
}

func (l *List) items() []Value {
	if l == nil {
		return nil
	}
	return l.Items
}
