package value_test

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
)

func parse(t *testing.T, text string) *value.Map {
	t.Helper()
	m := value.NewMap()
	if err := json.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return m
}

func expect(t *testing.T, got value.Value, want string) {
	t.Helper()
	if value.Str(got) != want {
		t.Errorf("got %s, want %s", value.Str(got), want)
	}
}

func TestPrintsAsPython(t *testing.T) {
	huge := new(big.Int).Lsh(big.NewInt(1), 70)
	expect(t, value.NewList(nil, true, -1, huge, 2.0, 1e16, 1e-5, math.Inf(-1)), "[None, True, -1, 1180591620717411303424, 2.0, 1e+16, 1e-05, -inf]")
	expect(t, value.Strings([]string{"it's", `'"`, "é\n\\\x01\u200b\xff"}), `["it's", '\'"', 'é\n\\\x01\u200b\xff']`)
	expect(t, value.MapOf(1, value.NewTuple("a"), "b", value.NewTuple()), "{1: ('a',), 'b': ()}")
	expect(t, value.Text(1.1, value.Origin{Spelling: "1.10"}), "1.10")
	expect(t, value.Text(1.1, value.Origin{}), "1.1")
}

func TestTruthAndEquality(t *testing.T) {
	for _, v := range []value.Value{nil, false, 0, 0.0, "", value.NewList(), value.NewMap(), (*value.Map)(nil)} {
		if value.Truth(v) || !value.Truth(value.NewList(v)) {
			t.Errorf("wrong truth for %s", value.Repr(v))
		}
	}
	for _, c := range []struct {
		a, b  value.Value
		equal bool
	}{
		{1, 1.0, true}, {true, 1, true}, {"1", 1, false}, {nil, false, false}, {math.NaN(), math.NaN(), false},
		{1<<53 + 1, float64(1 << 53), false}, {value.NewList(1), value.NewTuple(1), false},
		{value.MapOf("a", 1, "b", 2), value.MapOf("b", 2.0, "a", 1), true}, {value.MapOf("a", nil), value.MapOf("b", nil), false},
	} {
		if value.Equal(c.a, c.b) != c.equal || value.Equal(c.b, c.a) != c.equal {
			t.Errorf("%s == %s should be %v", value.Repr(c.a), value.Repr(c.b), c.equal)
		}
	}
}

func TestMapAgreesWithAListOfPairs(t *testing.T) {
	keys := rapid.OneOf(rapid.IntRange(0, 20).AsAny(), rapid.StringMatching(`[a-z]`).AsAny(),
		rapid.SampledFrom([]any{nil, true, 2.0, 2.5, value.NewTuple(1, "a"), value.NewTuple(1.0, "a")}))
	rapid.Check(t, func(t *rapid.T) {
		m := value.NewMap()
		var order, values []value.Value
		for step := range 80 {
			key := keys.Draw(t, "key")
			i := slices.IndexFunc(order, func(k value.Value) bool { return value.Equal(k, key) })
			if rapid.IntRange(0, 3).Draw(t, "action") > 0 {
				m.SetAt(key, step, value.Origin{}, value.Origin{File: "f", Line: step})
				if i < 0 {
					order, values, i = append(order, key), append(values, nil), len(order)
				}
				values[i] = step
			} else if m.Delete(key) {
				order, values = slices.Delete(order, i, i+1), slices.Delete(values, i, i+1)
			}
		}
		for i, key := range order {
			if v, _ := m.Get(key); v != values[i] || m.Origin(key).Line != v {
				t.Fatalf("%v has %v from %v, want %v", key, v, m.Origin(key), values[i])
			}
		}
		if !slices.Equal(m.Keys(), order) {
			t.Fatalf("got %v, want %v", m.Keys(), order)
		}
	})
}

func TestALoopMayDeleteTheKeyThatItIsAt(t *testing.T) {
	m := value.MapOf("a", 0, "b", 0, "c", 1, "d", 0)
	for key, v := range m.All() {
		if v == 0 {
			m.Delete(key)
		}
	}
	expect(t, m, "{'c': 1}")
}

func TestTraverse(t *testing.T) {
	data := parse(t, `{"users": [{"amy": {"uid": 1}}, "bob"], "empty": null}`)
	data.Set("ports", value.MapOf(80, "http", true, "on"))
	for path, want := range map[string]value.Value{
		"users:amy:uid": 1, "users:1": "bob", "users:-1": "bob", "ports:80": "http", "ports:yes": "on", "empty": nil,
		"users:2": "missing", "users:1:0": "missing", "empty:a": "missing", "": "missing",
	} {
		got, ok := value.Traverse(data, path, ":")
		if !ok {
			got = "missing"
		}
		if got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func TestMerge(t *testing.T) {
	for mergeLists, want := range map[bool]string{
		false: "{'a': {'x': 1, 'l': [2, 3]}, 'b': {'y': []}, 'c': 1}",
		true:  "{'a': {'x': 1, 'l': [1, 2, 3]}, 'b': {'y': []}, 'c': 1}",
	} {
		dst, src := parse(t, `{"a": {"x": 1, "l": [1, 2]}, "b": 2}`), parse(t, `{"a": {"l": [2, 3]}, "b": {"y": []}}`)
		src.SetAt("c", 1, value.Origin{}, value.Origin{File: "f", Line: 3})
		value.Merge(dst, src, mergeLists)
		shared, _ := value.Traverse(src, "b:y", ":")
		shared.(*value.List).Append("later")
		expect(t, dst, want)
		expect(t, dst.Origin("c").String(), "f:3")
	}
}

func TestWalksEndOnCyclesAndSharedParts(t *testing.T) {
	cycle, bomb := value.NewMap(), value.MapOf("a", "x")
	cycle.Set("a", cycle)
	cycle.Set("b", cycle)
	for range 80 {
		bomb = value.MapOf("a", bomb, "b", bomb)
	}
	expect(t, cycle, "{'a': {...}, 'b': {...}}")
	if _, err := cycle.MarshalJSON(); err == nil {
		t.Error("a cycle became JSON")
	}
	if !value.Equal(bomb, bomb.Clone()) {
		t.Error("a clone differs")
	}
	for _, m := range []*value.Map{cycle, bomb} {
		merged := m.Clone()
		value.Merge(merged, m, true)
	}
}

func TestJSONLayouts(t *testing.T) {
	data := value.MapOf("é\x7f😀", value.NewList(1.0, math.Inf(1)), 2, value.NewMap())
	for want, options := range map[string]value.JSONOptions{
		"{\"é\x7f😀\":[1.0,\"Infinity\"],\"2\":{}}":                      {},
		`{"2": {}, "\u00e9\u007f\ud83d\ude00": [1.0, Infinity]}`:        {SortKeys: true, ASCII: true, Python: true},
		"{\n \"é\x7f😀\": [\n  1.0,\n  \"Infinity\"\n ],\n \"2\": {}\n}": {Indent: 1},
	} {
		if got, err := value.AppendJSON(nil, data, options); string(got) != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestBadJSON(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1,\n}": "line 3", "1 2": "line 1", "": "unexpected end", strings.Repeat("[", 600) + strings.Repeat("]", 600): "nests more than",
	} {
		if _, err := value.ParseJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzJSONRoundTrip(f *testing.F) {
	f.Add(`{"z": [1, 2.0, 123456789012345678901234567890, null], "a": "\u0000\"\ud83d\ude00"}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := value.ParseJSON([]byte(text))
		if err != nil || strings.Contains(value.Repr(first), "inf") {
			return
		}
		written, err := value.AppendJSON(nil, first, value.JSONOptions{ASCII: true, Indent: 1})
		if second, _ := value.ParseJSON(written); err != nil || value.Repr(second) != value.Repr(first) {
			t.Errorf("%s became %s, %v", text, written, err)
		}
	})
}
