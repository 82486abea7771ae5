package file

import (
	"reflect"
	"testing"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

type editCase struct{ args, before, after string }

const refused = "(an error)"

// checkEdits also checks that each edit, made again, changes nothing.
func checkEdits[A any, P interface {
	*A
	apply(string) (string, error)
}](t *testing.T, cases []editCase) {
	for _, test := range cases {
		named, err := saltyaml.Load("{name: /f, "+test.args+"}", saltyaml.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var args A
		got, err := "", signature.New(reflect.TypeFor[A](), "edit", nil, "", nil).Decode(&args, nil, named.(*value.Map))
		if err == nil {
			got, err = P(&args).apply(test.before)
		}
		if err != nil {
			got = refused
		}
		if got != test.after {
			t.Errorf("%s on %q gives %q (%v), want %q", test.args, test.before, got, err, test.after)
		} else if again, _ := P(&args).apply(got); err == nil && again != got {
			t.Errorf("%s on %q goes on to %q", test.args, got, again)
		}
	}
}

func TestReplace(t *testing.T) {
	checkEdits[replaceArgs](t, []editCase{
		{`pattern: '^(?P<k>\w+)=(?!9)\d', repl: '\g<k>=9'`, "a=1\nb=2\n", "a=9\nb=9\n"},
		{`pattern: '(?<=x)(a)\1', repl: '-'`, "xaa yaa", "x- yaa"},
		{`pattern: '^a$', repl: b, flags: [ignorecase]`, "A\nA\n", "A\nA\n"},
		{`pattern: 'a.b', repl: c, flags: 24`, "a\nb", "c"},
		{`pattern: 'old', repl: 'né'`, "gr\xfc\xdfe old\n", "gr\xfc\xdfe né\n"},
		{`pattern: 'x', repl: 'C:\new', backslash_literal: true`, "x", `C:\new`},
		{`pattern: '^k=1', repl: 'k=2', append_if_not_found: true`, "a", "a\nk=2\n"},
		{`pattern: '^k=1', repl: 'k=2', prepend_if_not_found: true, not_found_content: '# k', flags: 2`, "a\n", "# k\na\n"},
		{`pattern: '(', repl: ''`, "", refused},
		{`pattern: a, repl: b, flags: [nonsense]`, "", refused},
	})
}

func TestLine(t *testing.T) {
	checkEdits[lineArgs](t, []editCase{
		{`mode: replace, match: 'b=', content: 'b=2'`, "a\r\n  b=1\r\nc\r\n", "a\r\n  b=2\r\nc\r\n"},
		{`mode: replace, match: 'b=', content: 'b=2', indent: false`, "  b=1\n", "b=2\n"},
		{`mode: replace, match: 'none', content: x`, "a\n", "a\n"},
		{`mode: delete, content: '*.* @log'`, "a\n*.* @log\n", "a\n"},
		{`mode: ensure, after: '^ *a', content: b`, "  a\nc\n", "  a\n  b\nc\n"},
		{`mode: ensure, after: a, content: b`, "a", "a\nb"},
		{`mode: ensure, before: c, content: b`, " a\nc\n", " a\n b\nc\n"},
		{`mode: ensure, before: a, content: b`, "a\n", "b\na\n"},
		{`mode: ensure, after: a, before: c, content: b`, "a\nx\nc\n", "a\nb\nc\n"},
		{`mode: ensure, after: a, before: c, content: b`, "a\nx\ny\nc\n", refused},
		{`mode: insert, before: c, content: b`, "a\n\tc\n", "a\n\tb\n\tc\n"},
		{`mode: insert, after: a, content: b`, "a1\na2\n", refused},
		{`mode: insert, after: none, content: b`, "a\n", refused},
		{`mode: insert, content: b`, "", refused},
	})
}

func TestBlock(t *testing.T) {
	const markers = `marker_start: '<<', marker_end: '>>', `
	checkEdits[blockArgs](t, []editCase{
		{markers + `content: "x\ny\n"`, "a\r\n# <<\r\nold\r\n>> z\r\n", "a\r\n# <<\r\nx\r\ny\r\n>> z\r\n"},
		{markers + `content: x, append_newline: false`, "<<\nold\n>>\n", "<<\nx>>\n"},
		{markers + `content: x, append_if_not_found: true`, "a", "a\n<<\nx\n>>\n"},
		{markers + `content: x, prepend_if_not_found: true`, "a\n", "<<\nx\n>>\na\n"},
		{markers + `content: x, insert_after_match: ^a`, "a\nb\n", "a\n<<\nx\n>>\nb\n"},
		{markers + `content: x, insert_before_match: ^b`, "a\nb\n", "a\n<<\nx\n>>\nb\n"},
		{markers + `content: x`, "a\n", refused},
		{markers + `content: x, append_if_not_found: true`, "<<\na\n", refused},
	})
}

func TestTextIsFoundWithAnyWhiteSpace(t *testing.T) {
	for chunk, want := range map[string]bool{"a  = (1)\nb": true, "b": true, "a = (1": false, "\xe4": true, "c": false} {
		if hasLoosely("\ta=(1)\n\nb \r\n\xe4\n# c\n", chunk) != want {
			t.Errorf("%q: want %v", chunk, want)
		}
	}
}
