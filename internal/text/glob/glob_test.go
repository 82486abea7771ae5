package glob

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var cases = []struct {
	pattern, text string
	want          bool
}{
	{"", "", true}, {"*", "", true}, {"?", "", false}, {"web", "web1", false}, {"web*", "Web1", false},
	{"*", "a/b\nc", true}, {"?", "é", true}, {"a*b*c", "abbcbc", true}, {"a*b", "abc", false}, {"**a", "a", true},
	{`\*`, `\x`, true}, {`\*`, "*", false}, {"[*]", "*", true},
	{"web[1-3]", "web2", true}, {"web[1-3]", "web4", false}, {"web[!1-3]", "web4", true}, {"web[1,3]", "web,", true},
	{"[^a]", "^", true}, {"[^a]", "b", false}, {"[]]", "]", true}, {"[!]]", "]", false}, {"[a-]", "-", true}, {"[-a]", "-", true},
	{"[z-a]", "m", false}, {"[!z-a]", "m", true}, {"[a-c-e]", "-", true}, {"[a-c-e]", "d", false},
	{"[", "[", true}, {"[]", "[]", true}, {"[!]", "[!]", true}, {"a[b*", "a[bc", true}, {"[[:digit:]]", "1", false},
	{strings.Repeat("*a", 50) + "b", strings.Repeat("a", 500), false},
}

func TestMatch(t *testing.T) {
	for _, c := range cases {
		if got := Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}

func TestAgainstPython(t *testing.T) {
	if exec.Command("python3", "-c", "import sys; assert sys.version_info >= (3, 11)").Run() != nil {
		t.Skip("there is no Python 3.11 or later, whose fnmatch takes any pattern")
	}
	var pairs [][2]string
	for _, c := range cases {
		pairs = append(pairs, [2]string{c.pattern, c.text})
	}
	patterns := rapid.StringMatching(`([ab*?\[\]!\\é-]|\[!?[a-c\]^\\-]{1,4}\]){0,3}`)
	texts := rapid.StringMatching(`[a-c\[\]!^\\é-]{0,2}`)
	for seed := range 10000 {
		pairs = append(pairs, [2]string{patterns.Example(seed / 10), texts.Example(seed + 10000)})
	}
	input, _ := json.Marshal(pairs)
	python := exec.Command("python3", "-c", "import fnmatch, json, sys; print(json.dumps([fnmatch.fnmatchcase(t, p) for p, t in json.load(sys.stdin.buffer)]))")
	python.Stdin = bytes.NewReader(input)
	out, err := python.Output()
	var want []bool
	if err != nil || json.Unmarshal(out, &want) != nil || len(want) != len(pairs) {
		t.Fatalf("%v: %s", err, out)
	}
	if matches := bytes.Count(out, []byte("true")); matches < 300 {
		t.Errorf("only %d pairs match, which shows little", matches)
	}
	for i, pair := range pairs {
		if got := Match(pair[0], pair[1]); got != want[i] {
			t.Errorf("Match(%q, %q) = %v, unlike in Python", pair[0], pair[1], got)
		}
	}
}

func FuzzMatch(f *testing.F) {
	for _, c := range cases {
		f.Add(c.pattern, c.text)
	}
	escape := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if !Match(escape(text), text) {
			t.Errorf("%q does not match itself, escaped", text)
		}
		if Match(pattern, text) && utf8.ValidString(text) && !Match("*"+pattern+"*", "x"+text+"y") {
			t.Errorf("%q matches %q, but not between stars", pattern, text)
		}
	})
}
