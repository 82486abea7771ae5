package shell

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
)

func FuzzPrintf(f *testing.F) {
	if _, err := exec.LookPath("sh"); err != nil {
		f.Skip("skipped: no sh")
	}
	var every []byte
	for b := range 256 {
		every = append(every, byte(b), '7')
	}
	f.Add(every)
	f.Add([]byte(""))
	f.Add(bytes.Repeat([]byte("-"), 2*printfChunk+1))
	f.Fuzz(func(t *testing.T, data []byte) {
		sh := exec.CommandContext(t.Context(), "sh")
		sh.Env, sh.Stdin = []string{"LC_ALL=C"}, strings.NewReader(Printf(data))
		if got, err := sh.Output(); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
