package result

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

// What JSON cannot say is written as a string that starts with a marker.
const (
	marker      = "$plan:"
	bytesMarker = marker + "base64:" // text that is not UTF-8, or that starts with the marker itself
	floatMarker = marker + "float:"  // NaN and the infinities
	keyMarker   = marker + "key:"    // a key that is not text, as JSON
	tupleMarker = marker + "tuple"   // the first item of a list that is a tuple

	maxExactSize = 1 << 30
)

var errUnbounded = errors.New("the data holds itself, nests too deeply or is larger than 1 GiB")

// text is a string that survives JSON whatever its bytes.
type text string

func (t text) escaped() string {
	if s := string(t); utf8.ValidString(s) && !strings.HasPrefix(s, marker) {
		return s
	}
	return bytesMarker + base64.StdEncoding.EncodeToString([]byte(t))
}

func (t text) MarshalText() ([]byte, error) { return []byte(t.escaped()), nil }

func (t *text) UnmarshalText(data []byte) error {
	s, err := unescape(string(data))
	*t = text(s)
	return err
}

func unescape(s string) (string, error) {
	encoded, ok := strings.CutPrefix(s, bytesMarker)
	if !ok {
		return s, nil
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	return string(decoded), err
}

// Exact is a value that survives JSON with its order and all its types.
type Exact struct{ value.Value }

func (e Exact) MarshalJSON() ([]byte, error) { return appendExact(nil, e.Value, 0) }

func (e *Exact) UnmarshalJSON(data []byte) error {
	parsed, err := value.ParseJSON(data)
	if err == nil {
		e.Value, err = restore(parsed)
	}
	return err
}

func appendExact(buf []byte, v value.Value, depth int) ([]byte, error) {
	if depth >= value.MaxDepth || len(buf) > maxExactSize {
		return nil, errUnbounded
	}
	switch x := value.Plain(v).(type) {
	case string:
		v = text(x).escaped()
	case float64:
		if math.IsNaN(x) || math.IsInf(x, 0) {
			v = floatMarker + value.Str(x)
		}
	case *value.List:
		return appendList(buf, x, depth)
	case *value.Map:
		return appendMap(buf, x, depth)
	}
	out, err := value.AppendJSON(buf, v, value.JSONOptions{})
	if err != nil { // an object of a template, which is kept as it prints
		return appendExact(buf, value.Str(v), depth+1)
	}
	return out, nil
}

func appendList(buf []byte, l *value.List, depth int) (_ []byte, err error) {
	buf = append(buf, '[')
	separator := ""
	if l != nil && l.Tuple {
		buf, separator = strconv.AppendQuote(buf, tupleMarker), ","
	}
	for i := range l.Len() {
		if buf, err = appendExact(append(buf, separator...), l.Items[i], depth+1); err != nil {
			return nil, err
		}
		separator = ","
	}
	return append(buf, ']'), nil
}

func appendMap(buf []byte, m *value.Map, depth int) (_ []byte, err error) {
	buf = append(buf, '{')
	separator := ""
	for key, item := range m.All() {
		if buf, err = appendKey(append(buf, separator...), key, depth+1); err != nil {
			return nil, err
		}
		if buf, err = appendExact(append(buf, ':'), item, depth+1); err != nil {
			return nil, err
		}
		separator = ","
	}
	return append(buf, '}'), nil
}

func appendKey(buf []byte, key value.Value, depth int) ([]byte, error) {
	if _, isText := value.Plain(key).(string); isText {
		return appendExact(buf, key, depth)
	}
	encoded, err := appendExact(nil, key, depth)
	if err != nil {
		return nil, err
	}
	return value.AppendJSON(buf, keyMarker+string(encoded), value.JSONOptions{})
}

// restore turns the markers in freshly parsed JSON back into what they stand for.
func restore(v value.Value) (_ value.Value, err error) {
	switch v := v.(type) {
	case string:
		return restoreScalar(v)
	case *value.List:
		if v.Len() > 0 && v.Items[0] == tupleMarker {
			v.Items, v.Tuple = v.Items[1:], true
		}
		for i := 0; i < len(v.Items) && err == nil; i++ {
			v.Items[i], err = restore(v.Items[i])
		}
	case *value.Map:
		return restoreMap(v)
	}
	return v, err
}

func restoreMap(m *value.Map) (*value.Map, error) {
	out := value.NewMap()
	for key, item := range m.All() {
		key, keyErr := restore(key)
		item, itemErr := restore(item)
		if err := errors.Join(keyErr, itemErr); err != nil {
			return nil, err
		}
		out.Set(key, item)
	}
	return out, nil
}

func restoreScalar(s string) (value.Value, error) {
	switch {
	case !strings.HasPrefix(s, marker):
		return s, nil
	case strings.HasPrefix(s, bytesMarker):
		return unescape(s)
	case strings.HasPrefix(s, floatMarker):
		return strconv.ParseFloat(s[len(floatMarker):], 64)
	case strings.HasPrefix(s, keyMarker):
		var key Exact
		err := key.UnmarshalJSON([]byte(s[len(keyMarker):]))
		return key.Value, err
	}
	return nil, fmt.Errorf("unknown marker in %q", s)
}
