package saltyaml

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestLoadFollowsSaltsRules(t *testing.T) {
	for text, want := range map[string]string{
		"":                                            "None",
		"# only a comment\n":                          "None",
		"[Yes, off, y, oN, NULL, None]":               "[True, False, 'y', 'oN', None, 'None']",
		"[0750, 0900, 00, -017, 0xff, 0b10]":          "[750, '0900', 0, -15, 255, 2]",
		"[2.50, 2e5, 2.0e+2, -.inf, 1_0]":             "[2.5, '2e5', 200.0, -inf, 10]",
		"[1:00, 443:443, 1:00.5, 1.2.3]":              "[60, '443:443', 60.5, '1.2.3']",
		"[2031-05-06, '7', !!str 7, !!int '7']":       "['2031-05-06', '7', '7', 7]",
		"123456789012345678901234":                    "123456789012345678901234",
		"{z: 1, no: 2, 3: 3, '3': 4}":                 "{'z': 1, False: 2, 3: 3, '3': 4}",
		"- &m {a: 1, b: 2}\n- {b: 3, <<: *m}":         "[{'a': 1, 'b': 2}, {'a': 1, 'b': 3}]",
		"!!binary b2s=":                               "'ok'",
		`[http://h/p?q=1??, "a\/b", 'a\/b', "a\\/b"]`: `['http://h/p?q=1??', 'a/b', 'a\\/b', 'a\\/b']`,
		`["\ud83d\uDE00", '\ud83d\ude00', "\\ud83d"]`: `['😀', '\\ud83d\\ude00', '\\ud83d']`,
		"---\na: 1\n...\n":                            "{'a': 1}",
	} {
		if got, err := Load(text, Options{}); err != nil || value.Repr(got) != want {
			t.Errorf("%q: got %s, %v; want %s", text, value.Repr(got), err, want)
		}
	}
}

func aliasBomb(first, level string) string {
	text := "k0: &k0 " + first + "\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("k%d: &k%d ", i, i) + strings.ReplaceAll(level, "*", fmt.Sprint("*k", i-1)) + "\n"
	}
	return text
}

func TestFaultsNameLineAndCause(t *testing.T) {
	for _, c := range []struct {
		text  string
		line  int // 0: any
		cause string
	}{
		{"a:\n  b:\n    - c\n    - d\n   - e\nf: 1\n", 5, "check the indentation"},
		{"a: 1\nb:\n\t- c\n", 3, "not tabs"},
		{"a: 1\nb: “x: y”\n", 2, "curly quotes"},
		{"a:\n  b: 1\n\u00a0\u00a0c: 2\n  d: 3\n", 4, "no-break space"},
		{"```yaml\na: 1\n```\n", 1, "Markdown"},
		{"// exported\n{\"a\": 1}\n", 2, "starts with #"},
		{"a: 1\nb: echo x: y\n", 2, "in quotes"},
		{"a: 1\nb: 'open\nc: 2\n", 2, "not closed"},
		{"a: 1\nb: *web\n", 2, "in quotes"},
		{"a: 1\nb: \x1b[31m\n", 2, "control characters"},
		{"a: 1\nb: 2\na: 3\n", 3, "found conflicting ID 'a' (first used on line 1)"},
		{"on: 1\ntrue: 2\n", 2, "found conflicting ID 'True'"},
		{"a: 1\n---\nb: 2\n", 2, "another document"},
		{"a: !vault x\n", 1, "'!vault'"},
		{"a: {{ b }}\n", 1, "cannot be a key"},
		{"a: =\n", 1, "in quotes"},
		{"a:\n  <<: 1\n", 2, "after '<<'"},
		{"a: &x 1\nb: &x 2\n", 2, "duplicate anchor"},
		{"a: &x [*x]\n", 1, "its own anchor"},
		{aliasBomb("[x]", "[*, *, *]"), 0, "aliases expand too far"},
		{aliasBomb("{}", "{<<: [*, *, *]}"), 0, "aliases expand too far"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), 1, "nest too deeply"},
		{strings.Repeat("[", 1_000_000), 1, "nest too deeply"},
		{strings.Repeat("a", MaxSize+1), 0, "too large"},
	} {
		_, err := Load(c.text, Options{File: "f.sls"})
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.File != "f.sls" || (c.line != 0 && fault.Line != c.line) || !strings.Contains(fault.Cause, c.cause) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%.40q: got %v; want line %d and %q", c.text, err, c.line, c.cause)
		}
	}
}

func TestPlacesGoThroughTheLineMap(t *testing.T) {
	o := Options{File: "top", Source: func(line int) (string, int) { return "macro", line + 10 }}
	data, err := Load("a:\n  - x\n  - 1.10\n", o)
	if err != nil {
		t.Fatal(err)
	}
	list, _ := data.(*value.Map).Get("a")
	if got, want := list.(*value.List).Origin(1), (value.Origin{File: "macro", Line: 13, Spelling: "1.10"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	_, err = Load("a: 1\na: 2\n", o)
	if want := "macro:12: found conflicting ID 'a' (first used on line 11)\n    11 | a: 1\n>   12 | a: 2"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWarnsOnlyWhereANumberLosesItsSpelling(t *testing.T) {
	var got []string
	_, err := Load("v: 1.10\nid: [010]\nmode: 0611\nx: 0644\nup: yes\nok: [1.1, 2.0, '1.10', 0]\n", Options{File: "p", Warn: func(m string) { got = append(got, m) }})
	want := []string{
		"p:1: YAML reads 1.10 as the number 1.1; write '1.10' to keep it as typed",
		"p:2: YAML reads 010 as the number 10; write '010' to keep it as typed",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWarnsOfPastedQuotesAndSpaces(t *testing.T) {
	var got []string
	const text = "a: “secret”\nb:\n  - match:\u00a0grain\nc:\n\u00a0\u00a0d: 1\nmeant: ['“x”', say “x”, 10\u00a0km, 1.10]\n"
	_, err := Load(text, Options{File: "p", KeepsSpelling: true, Warn: func(m string) { got = append(got, m) }})
	want := []string{
		`p:1: curly quotes do not quote, and stay in the text; type ' or "`,
		"p:3: YAML reads the no-break space here as part of a word; type a plain space",
		"p:5: YAML reads the no-break space here as part of a word; type a plain space",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestArgument(t *testing.T) {
	for word, want := range map[string]string{
		"5": "5", "True": "True", "None": "None", "null": "None", "[a, 1]": "['a', 1]", "{a: b}": "{'a': 'b'}", "'5'": "'5'", `""`: "''",
		"": "''", " ": "' '", "---": "'---'", "1_0": "'1_0'", "a: b": "'a: b'", "- a": "'- a'", "a # b": "'a # b'", "#": "'#'",
		"|": "'|'", "!": "'!'", "*": "'*'", "{a": "'{a'", "a\nb": `'a\nb'`,
	} {
		if got := value.Repr(Argument(word)); got != want {
			t.Errorf("%q: got %s, want %s", word, got, want)
		}
	}
	if got := value.Text(SpeltArgument("1.10")); got != "1.10" {
		t.Errorf("the spelling became %s", got)
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{"a:\n  - b: 010\n    c: |\n      x\n", "- &m {a: 1:30}\n- <<: [*m]\n", `[h?q, "\/", !!binary aGk=]`, "? a\n: 'b\n\n c'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Argument(text)
		data, err := Load(text, Options{})
		if _, ours := errors.AsType[*Error](err); err != nil && !ours {
			t.Fatalf("the error is a %T", err)
		}
		if err == nil {
			checkRoundTrip(t, data, DumpOptions{Flow: len(text)%2 == 0})
		}
	})
}
