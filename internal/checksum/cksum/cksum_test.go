package cksum

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
)

func TestAgreesWithTheProgram(t *testing.T) {
	if _, err := exec.LookPath("cksum"); err != nil {
		t.Skip("skipped: no cksum")
	}
	rapid.Check(t, func(t *rapid.T) {
		var sum Sum
		var all []byte
		for _, piece := range rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "pieces") {
			piece = bytes.Repeat(piece, rapid.IntRange(1, 3000).Draw(t, "times"))
			sum.Add(piece)
			all = append(all, piece...)
		}
		program := exec.CommandContext(t.Context(), "cksum")
		program.Stdin = bytes.NewReader(all)
		if want, err := program.Output(); err != nil || sum.String() != strings.TrimSpace(string(want)) {
			t.Fatalf("got %s, want %s (%v)", sum.String(), want, err)
		}
	})
}
