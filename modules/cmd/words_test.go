package cmd

import (
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/text/shell"
)

func TestSplitWords(t *testing.T) {
	for text, want := range map[string][]string{
		` a  'b c'"d" '' `:    {"a", "b cd", ""},
		`a\ b "\$x \" \\" #c`: {"a b", `\$x " \`, "#c"},
		`'a`:                  nil,
		`a\`:                  nil,
	} {
		if got, err := splitWords(text); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func FuzzSplitWordsUndoesQuoting(f *testing.F) {
	f.Add("it's\x00a \"b\"\x00\x00\\\n$x")
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Split(text, "\x00")
		if got, err := splitWords(shell.Join(words...)); err != nil || !slices.Equal(got, words) {
			t.Errorf("got %q and %v, want %q", got, err, words)
		}
	})
}
