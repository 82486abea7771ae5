package saltyaml

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
)

func TestDumpPrintsAsPyYAML(t *testing.T) {
	data := value.MapOf("z", value.NewList(1e20, "no", value.MapOf("k", nil, "j", value.NewList())), "a", value.MapOf("url", "h:1", "text", "x\ny"))
	for want, o := range map[string]DumpOptions{
		"a:\n  text: 'x\n\n    y'\n  url: h:1\nz:\n- 1.0e+20\n- 'no'\n- j: []\n  k: null\n": {SortKeys: true},
		"{z: [1.0e+20, 'no', {k: null, j: []}], a: {url: 'h:1', text: 'x\n\n      y'}}\n":   {Flow: true},
		"z:\n- 1.0e+20\n- 'no'\n- k: null\n  j: []\na: {url: 'h:1', text: 'x\n\n    y'}\n":  {FlowLeaves: true},
	} {
		if got := Dump(data, o); got != want {
			t.Errorf("%+v: got %q, want %q", o, got, want)
		}
	}
	if got := Dump(value.MapOf("k", "aa bb cc dd"), DumpOptions{Width: 6}); got != "k: aa bb\n  cc dd\n" {
		t.Errorf("folded: got %q", got)
	}
	if got := Scalar("é\"\n") + SingleQuoted("it's") + Scalar(true); got != `"\xE9\"\n"'it''s'true` {
		t.Errorf("scalars: got %s", got)
	}
}

func TestDumpEndsOnAListThatHoldsItself(t *testing.T) {
	list := value.NewList()
	list.Append(list)
	if got := Dump(list, DumpOptions{Flow: true}); !strings.Contains(got, "'...'") {
		t.Errorf("got %.80q", got)
	}
}

func checkRoundTrip(t interface{ Fatalf(string, ...any) }, data value.Value, o DumpOptions) {
	text := Dump(data, o)
	if back, err := Load(text, Options{}); err != nil || value.Repr(back) != value.Repr(data) {
		t.Fatalf("%s was written as %q and read as %s, %v", value.Repr(data), text, value.Repr(back), err)
	}
}

func anyValue(t *rapid.T, depth int) value.Value {
	pieces := rapid.SampledFrom([]string{" ", " ", "\n", "a", "0", "1", ".", ":", "-", "?", "#", "'", `"`, `\`, "/", ",", "]", "no", "~", "<<", "\t", "\xff", "---"})
	switch kind := rapid.IntRange(0, 5+min(depth, 2)).Draw(t, "kind"); kind {
	case 0:
		return rapid.SampledFrom([]value.Value{nil, true, false}).Draw(t, "constant")
	case 1:
		return rapid.Int().Draw(t, "int")
	case 2:
		return rapid.Float64().Draw(t, "float")
	case 3:
		return rapid.String().Draw(t, "text")
	case 4, 5:
		return strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "syntax"), "")
	case 6:
		list := value.NewList()
		for range rapid.IntRange(0, 4).Draw(t, "items") {
			list.Append(anyValue(t, depth-1))
		}
		return list
	}
	m := value.NewMap()
	for range rapid.IntRange(0, 4).Draw(t, "keys") {
		m.Set(anyValue(t, 0), anyValue(t, depth-1))
	}
	return m
}

func TestLoadReadsBackWhatDumpWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkRoundTrip(t, value.NewList(anyValue(t, 4), anyValue(t, 4)), DumpOptions{
			Flow: rapid.Bool().Draw(t, "flow"), FlowLeaves: rapid.Bool().Draw(t, "leaves"),
			Indent: rapid.IntRange(2, 4).Draw(t, "indent"), Width: rapid.IntRange(-1, 30).Draw(t, "width"),
		})
	})
}
