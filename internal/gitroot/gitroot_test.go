package gitroot_test

import (
	"testing"

	"github.com/sshplan/sshplan/internal/gitroot"
)

func TestALabelNamesTheRepositoryAndTheCommit(t *testing.T) {
	for url, want := range map[string]string{
		"https://example.com/ops/app.git": "app@0123456/salt", "git@example.com:app": "app@0123456/salt", "/srv/app/.git/": "app@0123456/salt",
	} {
		if got := (gitroot.Root{URL: url, Rev: "0123456789", Dir: "salt"}).Label(); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	for spec, want := range map[string]gitroot.Root{
		"git+https://example.com/a.git":               {URL: "https://example.com/a.git"},
		"git+ssh://git@example.com:22/a.git":          {URL: "ssh://git@example.com:22/a.git"},
		"git+ssh://git@example.com/a.git@fix/one#a/b": {URL: "ssh://git@example.com/a.git", Rev: "fix/one", Dir: "a/b"},
		"git+git@example.com:a/b.git":                 {URL: "git@example.com:a/b.git"},
		"git+git@example.com:a/b.git@v1.2":            {URL: "git@example.com:a/b.git", Rev: "v1.2"},
		"git+/srv/me@work/a@main":                     {URL: "/srv/me@work/a", Rev: "main"},
		"git+":                                        {},
		"git+--upload-pack=x":                         {},
		"git+/a@--all":                                {},
		"git+/a#../b":                                 {},
	} {
		got, err := gitroot.Parse(spec)
		if got != want || (err == nil) != (want.URL != "") || (err == nil && got.String() != spec) {
			t.Errorf("%s: got %#v, %v", spec, got, err)
		}
	}
}

func FuzzARootReadsBack(f *testing.F) {
	f.Add("git+git@example.com:a@b#c")
	f.Add("git+/a@b@#c#")
	f.Fuzz(func(t *testing.T, spec string) {
		root, err := gitroot.Parse(spec)
		if root.Rev = "main"; err != nil {
			return
		}
		if again, err := gitroot.Parse(root.String()); err == nil && again.Rev == "main" && again != root {
			t.Errorf("%#v became %#v", root, again)
		}
	})
}
