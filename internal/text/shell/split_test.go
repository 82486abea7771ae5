package shell_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/text/shell"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		` a  'b c'"d" '' `:    {"a", "b cd", ""},
		`a\ b "\$x \" \\" #c`: {"a b", `\$x " \`, "#c"},
		"a\u00a0\xff b":       {"a\u00a0\xff", "b"},
		`'a`:                  nil,
		`a\`:                  nil,
	} {
		if got, err := shell.Split(text); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func FuzzSplitUndoesQuoting(f *testing.F) {
	f.Add("it's\x00a \"b\"\x00\x00\\\n$x\x00#é")
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Split(text, "\x00")
		if got, err := shell.Split(shell.Join(words...)); err != nil || !slices.Equal(got, words) {
			t.Errorf("got %q and %v, want %q", got, err, words)
		}
		lenient := shell.Splitter{Comments: true, UnicodeSpace: true}
		if got, err := lenient.Split("\u00a0" + shell.Join(words...) + " # it's a comment"); err != nil || !slices.Equal(got, words) {
			t.Errorf("with a comment: got %q and %v, want %q", got, err, words)
		}
	})
}
