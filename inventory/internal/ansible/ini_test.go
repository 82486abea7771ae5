package ansible

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
)

func TestSplitWordsUndoesShellQuoting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringMatching(`[a#'"\\ =é]{0,6}`)).Draw(t, "words")
		if got, err := SplitWords(shell.Join(words...)+" # a comment", true); err != nil || !slices.Equal(got, words) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestLiteralUndoesRepr(t *testing.T) {
	scalar := rapid.OneOf(rapid.Int().AsAny(), rapid.Bool().AsAny(), rapid.String().AsAny(), rapid.Float64Range(-1e20, 1e20).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		want := value.MapOf("key", value.NewList(rapid.SliceOfN(scalar, 0, 4).Draw(t, "items")...), 1, nil)
		if got, _ := literal(value.Repr(want)); !value.Equal(got, want) {
			t.Fatalf("%s reads as %s", value.Repr(want), value.Repr(got))
		}
	})
}

func FuzzINI(f *testing.F) {
	f.Add("a:22 x=1\n[web]\nw[01:03:2]-[a:b] l=\"[1, ('a',), {2: None}]\" # c\n[web:vars]\nk = 'v\\n'\n[s:children]\nweb\n")
	f.Add("[::1]:22\n[a:children]\nb\n[b:children]\na\n[a:vars]\nansible_group_priority=2\n")
	manyHosts := regexp.MustCompile(`:\d{3,}[:\]]|(\[.*:.*){3}`)
	f.Fuzz(func(t *testing.T, text string) {
		if manyHosts.MatchString(text) { // valid, but so slow that the fuzzer would call it a hang
			return
		}
		g := NewGraph(func(string) {}, &Vault{})
		err := g.ReadINI("hosts", text)
		var hosts []Host
		if err == nil {
			hosts, err = g.Hosts()
		}
		if err != nil && !strings.HasPrefix(err.Error(), "hosts:") {
			t.Errorf("no file and line in %q", err)
		}
		for _, h := range hosts {
			if len(h.Groups) == 0 || slices.Contains(h.Groups, "all") {
				t.Errorf("%q is in the groups %q", h.Name, h.Groups)
			}
		}
	})
}
