package pyre_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	_ "github.com/sshplan/sshplan/internal/tests/seeded"
)

func TestSub(t *testing.T) {
	for _, c := range []struct {
		pattern, template, text, want string
		flags                         pyre.Flags
		count                         int
	}{
		{pattern: `(?P<k>\w+)=(\d+)`, template: `\2:\g<k>:\1`, text: "a=1", want: "1:a:a"},
		{pattern: `(?P<q>['"]).*?(?P=q)`, template: `S`, text: `"a'b" x`, want: "S x"},
		{pattern: `x*`, template: `-`, text: "abxd", want: "-a-b--d-"},
		{pattern: `a`, template: `b`, text: "aaa", count: 2, want: "bba"},
		{pattern: `^#?port.*$`, template: `Port 2`, text: "a\n#Port 1\n", flags: pyre.Multiline | pyre.IgnoreCase, want: "a\nPort 2\n"},
		{pattern: `a$`, template: `b`, text: "a\n", want: "b\n"},
		{pattern: `a\Z`, template: `b`, text: "a\n", want: "a\n"},
		{pattern: `(a)|b`, template: `[\1]`, text: "ab", want: "[a][]"},
		{pattern: `(a)`, template: `\g<1>0\n\.\\$1\101`, text: "a", want: "a0\n\\.\\$1A"},
		{pattern: `ba{,2}`, template: `-`, text: "baaa", want: "-a"},
		{pattern: `[]a-c[\_]+`, template: `-`, text: "x]b[_y", want: "x-y"},
		{pattern: `[\w\-.]+`, template: `-`, text: "a-b.c d", want: "- -"},
		{pattern: `[+-]`, template: `_`, text: "a+b-c", want: "a_b_c"},
		{pattern: "(?x) a \\  b # a (comment\n [ ]", template: `-`, text: "a b ", want: "-"},
		{pattern: `(?is)A.(?-i:b)`, template: `-`, text: "a\nb a\nB", want: "- a\nB"},
		{pattern: `\w+`, template: `-`, text: "né", want: "-"},
		{pattern: `(?a)\w+`, template: `-`, text: "né", want: "-é"},
		{pattern: `(?<=é)(x)`, template: `<\1>`, text: "\xff\xfeéx\xff", want: "\xff\xfeé<x>\xff"},
		{pattern: `(<)?a(?(1)>)`, template: `-`, text: "<a> a", want: "- -"},
	} {
		re, err := pyre.Compile(c.pattern, c.flags)
		if err != nil {
			t.Error(err)
			continue
		}
		if got, _, err := re.Sub(c.text, c.template, c.count); got != c.want || err != nil {
			t.Errorf("%s on %q: got %q, %v; want %q", c.pattern, c.text, got, err, c.want)
		}
	}
}

func mustCompile(t *testing.T, pattern string) *pyre.Regexp {
	t.Helper()
	re, err := pyre.Compile(pattern, pyre.Multiline)
	if err != nil {
		t.Fatal(err)
	}
	return re
}

func TestOnlyMatchIsAnchored(t *testing.T) {
	re := mustCompile(t, `x|^b`)
	if m, err := re.Match("é\nb"); m != nil || err != nil {
		t.Errorf("Match gave %v, %v", m, err)
	}
	if m, err := re.Search("é\nbx"); err != nil || m == nil || m.Start() != 3 || m.Text() != "b" {
		t.Errorf("Search gave %v, %v", m, err)
	}
}

func TestBadPatternsAndTemplates(t *testing.T) {
	for pattern, want := range map[string]string{
		`(a`: "missing )", `a)`: "unbalanced", `[a`: "unterminated", `\q`: `bad escape \q`, `(?<n>a)`: "unknown extension",
		`\1`: "invalid group", `*a`: "'*a'", `(?P<a>.)(?P<a>.)`: "redefinition", strings.Repeat("(", 300): "nest",
	} {
		if _, err := pyre.Compile(pattern, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
	for template, want := range map[string]string{`\2`: "invalid group", `\g<x>`: "unknown group", `\d`: "bad escape", `a\`: "bad escape"} {
		if _, _, err := mustCompile(t, `(a)`).Sub("", template, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", template, err, want)
		}
	}
}

func TestEndlessBacktrackingIsStopped(t *testing.T) {
	t.Parallel()
	_, err := mustCompile(t, `^(\w+\s?)+\1$`).Search(strings.Repeat("secret", 20) + "!")
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want an error that does not quote the text", err)
	}
}

func TestEscapedTextMatchesItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		re, err := pyre.Compile(pyre.Escape(text), rapid.SampledFrom([]pyre.Flags{0, pyre.Verbose}).Draw(t, "flags"))
		if err != nil {
			t.Fatal(err)
		}
		if m, err := re.Match(text); m == nil || m.Text() != text {
			t.Fatalf("no match: %v", err)
		}
	})
}

func FuzzSub(f *testing.F) {
	f.Add(`(?P<a>[^]x-z]{,2})(?i:\x41)\Z`, "bbA")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return
		}
		if got, _, err := re.Sub(text, `\g<0>`, 0); err == nil && got != text {
			t.Errorf("replacing each match by itself gave %q", got)
		}
	})
}
