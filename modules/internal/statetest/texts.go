// Package statetest helps to test modules: it checks results, and sends text that a careless script would run or split.
package statetest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

// canary is the command that the texts try to run. It has no space and no slash, which many names may not hold.
const canary = "awkward-canary"

var pieces = []string{
	"a", "b7", "é", "'", `"`, " ", "  ", "\t", "\n", `\`, "-", "--help", "#", ":", ",", "=", "*", "%s", "$HOME", "&", ">",
	"$(" + canary + ")", "`" + canary + "`", ";" + canary + ";", "'$(" + canary + ")'", `"$(` + canary + `)"`,
}

// Text draws a short text.
func Text() *rapid.Generator[string] {
	// SampledFrom favours the first pieces.
	piece := rapid.Map(rapid.Permutation(pieces), func(shuffled []string) string { return shuffled[len(shuffled)-1] })
	return rapid.Map(rapid.SliceOfN(rapid.OneOf(piece, rapid.SampledFrom(pieces)), 1, 4), func(parts []string) string { return strings.Join(parts, "") })
}

// Texts returns n different texts, the same in every run. The first ones are fixed.
func Texts(n int) []string {
	texts := []string{"'$(" + canary + ")'", `"` + "`" + canary + "`", "-x", "a\n" + canary, "a  b"}
	seen := map[string]bool{}
	for seed := 1; len(texts) < n; seed++ {
		if text := Text().Example(seed); !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return texts
}

// Args are a state's arguments.
type Args map[string]any

// ApplyAwkward applies a state for each of n texts, twice. Each must be refused with a
// reason both times, or else hold the second time. Some must be accepted, and
// none may be run as a command. It returns the accepted texts by their numbers.
func ApplyAwkward(t *testing.T, p *plantest.Project, n int, function string, args func(i int, text string) Args) map[int]string {
	t.Helper()
	p = p.With(t)
	p.Sh(fmt.Sprintf(`printf '#!/bin/sh\n: >/tmp/%[1]s\n' >/usr/bin/%[1]s; chmod 755 /usr/bin/%[1]s`, canary))
	texts := Texts(n)
	sls := "#!yaml\n"
	for i, text := range texts {
		sls += fmt.Sprintf("s%d:\n  %s:\n", i, function)
		for name, v := range args(i, text) {
			encoded, err := json.Marshal(v)
			if err != nil {
				t.Fatal(err)
			}
			sls += fmt.Sprintf("    - %s: %s\n", name, encoded)
		}
	}
	first, second := p.Apply(sls), p.Apply(sls)
	accepted := map[int]string{}
	for i, text := range texts {
		id := fmt.Sprintf("s%d", i)
		switch once, twice := first[id], second[id]; {
		case once.Result == true && twice.Result == true && !twice.Changed():
			accepted[i] = text
		case !once.Failed() || !twice.Failed() || once.Comment == "" || once.Changed():
			t.Errorf("%s with %q is neither refused nor settled:\n%v\n%v", function, text, once, twice)
		}
	}
	if len(accepted) == 0 {
		t.Errorf("%s refused every text:%v", function, first)
	}
	if _, err := p.Host.Sh("test ! -e /tmp/" + canary); err != nil {
		t.Errorf("%s ran a text as a command", function)
	}
	return accepted
}
