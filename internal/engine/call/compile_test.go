package call_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/tests/enginetest"
)

func TestWhatWasRenderedStays(t *testing.T) {
	r := enginetest.New(t)
	r.Write("top.sls", "base: {'*': [plain, templated]}")
	r.Write("plain.sls", "include: [inner]\nplain: test.nop")
	r.Write("inner.sls", "#!json\n{\"inner\": \"test.nop\"}")
	r.Write("templated.sls", "{{ salt['cmd.run']('echo asked | tee -a $DIR/log') }}: test.nop")
	compile := func() (ids []string) {
		f := r.Frame()
		compiled, err := f.Compiler(f.Host.Scope().States(), call.RenderOptions{}, false).Compile(t.Context(), sls.Request{})
		if err != nil {
			t.Fatal(err)
		}
		for _, state := range compiled.States {
			ids = append(ids, state.SLS+":"+state.ID)
		}
		f.Session.Tape.Save()
		return ids
	}
	const want = "[inner:inner plain:plain templated:asked]"
	enginetest.Equal(t, "at first", compile(), want)
	r.Write("top.sls", "base: {'*': [other]}")
	r.Write("plain.sls", "edited: test.nop")
	if err := os.Remove(filepath.Join(r.Dir, "inner.sls")); err != nil {
		t.Fatal(err)
	}
	enginetest.Equal(t, "after edits", compile(), want)
	enginetest.Equal(t, "the template's command", r.Words("log"), "asked")
}
