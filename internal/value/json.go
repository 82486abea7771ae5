package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSONOptions says how AppendJSON lays out its text.
type JSONOptions struct {
	// Indent is the number of spaces for each level. Zero means one line, and
	// a negative number means line breaks without indentation.
	Indent   int
	SortKeys bool
	// ASCII escapes every character beyond ASCII.
	ASCII bool
	// Python writes ", " and ": " on one line, and NaN and Infinity bare, as
	// json.dumps does. Without it these numbers become strings, which is valid JSON.
	Python bool
}

var (
	errTooDeep  = fmt.Errorf("the data holds itself or nests more than %d levels deep", MaxDepth)
	errTooLarge = fmt.Errorf("the data is larger than %d MiB as text", MaxText>>20)
)

// AppendJSON appends v as JSON. Keys that are not strings become strings, as in Python.
func AppendJSON(buf []byte, v Value, o JSONOptions) ([]byte, error) {
	e := jsonEncoder{JSONOptions: o, buf: buf, limit: len(buf) + MaxText}
	if err := e.encode(v, 0); err != nil {
		return buf, err
	}
	return e.buf, nil
}

type jsonEncoder struct {
	JSONOptions
	buf   []byte
	limit int
}

func (e *jsonEncoder) encode(v Value, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	if len(e.buf) > e.limit {
		return errTooLarge
	}
	switch v := Plain(v).(type) {
	case string:
		e.quote(v)
	case nil, bool, int, *big.Int:
		e.buf = append(e.buf, jsonScalar(v)...)
	case float64:
		if !e.Python && (math.IsNaN(v) || math.IsInf(v, 0)) {
			e.quote(jsonScalar(v))
		} else {
			e.buf = append(e.buf, jsonScalar(v)...)
		}
	case *List:
		return e.container("[]", v.Len(), depth, func(i int) error { return e.encode(v.Items[i], depth+1) })
	case *Map:
		return e.object(v, depth)
	case error:
		return v
	default:
		return fmt.Errorf("an object of type %s is not JSON serializable", TypeName(v))
	}
	return nil
}

func jsonScalar(v Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(v)
	case float64:
		if math.IsNaN(v) {
			return "NaN"
		}
		return strings.Replace(formatFloat(v), "inf", "Infinity", 1)
	}
	return Str(v)
}

func (e *jsonEncoder) object(m *Map, depth int) error {
	var entries []entry
	if m != nil {
		entries = m.entries
	}
	if e.SortKeys {
		entries = slices.Clone(entries)
		slices.SortStableFunc(entries, func(a, b entry) int { return CompareKeys(a.key, b.key) })
	}
	return e.container("{}", len(entries), depth, func(i int) error {
		e.quote(jsonScalar(entries[i].key))
		e.buf = append(e.buf, ':')
		if e.Python || e.Indent != 0 {
			e.buf = append(e.buf, ' ')
		}
		return e.encode(entries[i].value, depth+1)
	})
}

// CompareKeys orders any two keys: numbers by size, then the rest by their text.
func CompareKeys(a, b Value) int {
	aIsNumber, bIsNumber := exactNumber(a) != nil, exactNumber(b) != nil
	switch {
	case aIsNumber && bIsNumber:
		order, _ := CompareNumbers(a, b)
		return order
	case aIsNumber:
		return -1
	case bIsNumber:
		return 1
	}
	return strings.Compare(Str(a), Str(b))
}

func (e *jsonEncoder) container(brackets string, n, depth int, item func(int) error) error {
	e.buf = append(e.buf, brackets[0])
	for i := range n {
		if i > 0 {
			e.buf = append(e.buf, ',')
			if e.Python && e.Indent == 0 {
				e.buf = append(e.buf, ' ')
			}
		}
		e.newLine(depth + 1)
		if err := item(i); err != nil {
			return err
		}
	}
	if n > 0 {
		e.newLine(depth)
	}
	e.buf = append(e.buf, brackets[1])
	return nil
}

func (e *jsonEncoder) newLine(depth int) {
	if e.Indent == 0 {
		return
	}
	e.buf = append(e.buf, '\n')
	for i := 0; i < depth*min(e.Indent, MaxText) && len(e.buf) <= e.limit; i++ {
		e.buf = append(e.buf, ' ')
	}
}

func (e *jsonEncoder) quote(s string) {
	const escaped, letters = "\"\\\n\r\t\b\f", `"\nrtbf`
	e.buf = append(e.buf, '"')
	for _, r := range s {
		if r >= ' ' && r != '"' && r != '\\' && (r <= '~' || !e.ASCII) {
			e.buf = utf8.AppendRune(e.buf, r)
		} else if i := strings.IndexRune(escaped, r); i >= 0 {
			e.buf = append(e.buf, '\\', letters[i])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				e.buf = fmt.Appendf(e.buf, `\u%04x`, unit)
			}
		}
	}
	e.buf = append(e.buf, '"')
}

// ParseJSON reads one JSON value and keeps the order of keys. An error names the line.
func ParseJSON(data []byte) (Value, error) {
	if !json.Valid(data) {
		return nil, describeInvalidJSON(data)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decodeJSON(decoder, 0)
}

func describeInvalidJSON(data []byte) error {
	err := json.Unmarshal(data, new(json.RawMessage))
	var syntax *json.SyntaxError
	if !errors.As(err, &syntax) {
		return err
	}
	before := data[:max(0, min(int(syntax.Offset)-1, len(data)))]
	return fmt.Errorf("line %d: %w", 1+bytes.Count(before, []byte("\n")), err)
}

func decodeJSON(decoder *json.Decoder, depth int) (Value, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Number:
		return decodeNumber(token.String()), nil
	case json.Delim:
		items, err := decodeItems(decoder, depth)
		if err != nil {
			return nil, err
		}
		if token == '{' {
			return MapOf(items...), nil
		}
		return NewList(items...), nil
	}
	return token, nil
}

// decodeItems reads up to the closing bracket; an object's keys and values alternate.
func decodeItems(decoder *json.Decoder, depth int) ([]Value, error) {
	var items []Value
	for decoder.More() {
		item, err := decodeJSON(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.Token()
	return items, err
}

func decodeNumber(text string) Value {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	if n, ok := new(big.Int).SetString(text, 10); ok {
		return n
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range is infinity, as in Python
	return f
}

// MarshalJSON writes the map in order.
func (m *Map) MarshalJSON() ([]byte, error) { return AppendJSON(nil, m, JSONOptions{}) }

// MarshalJSON writes the list.
func (l *List) MarshalJSON() ([]byte, error) { return AppendJSON(nil, l, JSONOptions{}) }

// UnmarshalJSON reads an object in order.
func (m *Map) UnmarshalJSON(data []byte) error { return unmarshalInto(m, data) }

// UnmarshalJSON reads an array.
func (l *List) UnmarshalJSON(data []byte) error { return unmarshalInto(l, data) }

func unmarshalInto[T Map | List](target *T, data []byte) error {
	v, err := ParseJSON(data)
	if err != nil || v == nil {
		return err
	}
	parsed, ok := v.(*T)
	if !ok {
		return fmt.Errorf("expected a %s in JSON, found a %s", TypeName(target), TypeName(v))
	}
	*target = *parsed
	return nil
}
