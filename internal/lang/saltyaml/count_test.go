package saltyaml

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestCountsValuesAndNotText(t *testing.T) {
	for text, want := range map[string]int{
		"a: 1\nb:\n  - x\n  - k: v\n":            8,
		"a: [1, [2, 3],\n  {k: v}]\n":            9,
		`{"a":1,"b,[":"c\",d"}`:                  4,
		"a: &x [1, 2] # [3, 4]\n":                4,
		"a: |\n  [1, 2]\n\n  - b: c\nd: [1]\n":   5,
		"a: echo 1,2 [3, 4] it's - so\nb: [1]\n": 5,
		"a: 'it''s,\n  - b: c'\n":                2,
	} {
		c := counter{blockIndent: -1}
		for line := range strings.Lines(text) {
			c.line(line)
		}
		if c.values != want {
			t.Errorf("%q: counted %d, want %d", text, c.values, want)
		}
	}
}

func TestTooManyValuesAreRefusedBeforeParsing(t *testing.T) {
	// The list is not closed, which the parser would report.
	_, err := Load("a: 1\nb: ["+strings.Repeat("1,", MaxValues), Options{File: "f"})
	if err == nil || !strings.HasPrefix(err.Error(), "f:2: the document is too large: the limit is 2000000 keys and values") {
		t.Errorf("got %.200v", err)
	}
}

func TestAnyVersionIsReadAsSaltReadsIt(t *testing.T) {
	got, err := Load("# top\n\n%YAML 1.2\n---\na: yes\nb: '%YAML 1.2'\n", Options{})
	if want := "{'a': True, 'b': '%YAML 1.2'}"; err != nil || value.Repr(got) != want {
		t.Errorf("got %s, %v", value.Repr(got), err)
	}
}
