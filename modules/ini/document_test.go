package ini

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
)

func TestSettingAnOptionKeepsTheOthers(t *testing.T) {
	line := rapid.SampledFrom([]string{"[s]", "a=1", "  a = 2", "\tb=3", "c =", "    more", "bare", "", "#k = 0", "  # a = 0", "; note", "k=old", "  k=old"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(line, 0, 8).Draw(t, "lines"), "\n")
		d := parse(text, "=")
		s := d.add(rapid.SampledFrom([]string{"", "s"}).Draw(t, "section"))
		want := s.options()
		want.Set("k", "new")
		d.set(s, "k", "new")
		if got := parse(d.format(false), "=").byName[s.name].options(); !value.Equal(got, want) {
			t.Fatalf("%q became %q, with the options %v; want %v", text, d.format(false), got, want)
		}
	})
}

func TestLayout(t *testing.T) {
	for _, c := range []struct{ separator, text, want string }{
		{"=", "# top\n[s]\n\n#k=0\nx=a=b\n\n\n[t]\n", "# top\n\n[s]\nk = new\nx = a=b\n\n[t]\n"},
		{"=", "[s]\nk=1\nlist=a,\n  b\nk=2\n", "[s]\nk = new\nlist = a,\n  b\n"},
		{" ", "[s]\nk\told value\n", "[s]\nk new\n"},
		{":", "[s]\nurl:http://a\n", "[s]\nurl : http://a\nk : new\n"},
	} {
		d := parse(c.text, c.separator)
		if d.set(d.byName["s"], "k", "new"); d.format(false) != c.want {
			t.Errorf("%q became %q, want %q", c.text, d.format(false), c.want)
		}
	}
}

func FuzzSetOption(f *testing.F) {
	f.Add("[s]\n  a = 1\n    b\n#k=0\n")
	f.Fuzz(func(t *testing.T, text string) {
		d := parse(text, "=")
		d.set(d.add("s"), "k", "new")
		if got, _ := parse(d.format(false), "=").byName["s"].options().Get("k"); got != "new" {
			t.Errorf("%q became %q", text, d.format(false))
		}
	})
}
