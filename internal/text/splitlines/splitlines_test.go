package splitlines

import (
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		"":                        nil,
		"\n":                      {""},
		"a\r\nb\n\rc":             {"a", "b", "", "c"},
		"a\v\f\x1c\x1d\x1eb\x1f":  {"a", "", "", "", "", "b\x1f"},
		"a\u0085b\u2028c\u2029":   {"a", "b", "c"},
		"not UTF-8: \x85\xff\n\n": {"not UTF-8: \x85\xff", ""},
	} {
		if got := Split(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
		if kept := slices.Collect(Seq(text, true)); len(kept) != len(want) || strings.Join(kept, "") != text {
			t.Errorf("%q with its ends: got %q", text, kept)
		}
	}
}
