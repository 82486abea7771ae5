package archive

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/manifest"
)

func TestOptions(t *testing.T) {
	for text, want := range map[string][]string{
		"xzvf":                             nil,
		"J --strip 1":                      {"--strip-components=1"},
		`-xp --exclude="a b" --exclude *~`: {"-p", "--exclude=a b", "--exclude=*~"},
	} {
		var o manifest.Options
		if err := o.DecodeArg(text, modules.Origin{}); err != nil || !slices.Equal(o.Words, want) {
			t.Errorf("%s gives %q, %v", text, o.Words, err)
		}
	}
	for _, text := range []string{"P", "-C /", "--absolute-names", "--transform=s,a,b,", "z member", "--strip-components=x"} {
		if new(manifest.Options).DecodeArg(text, modules.Origin{}) == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func FuzzAcceptedMembersStayInside(f *testing.F) {
	f.Add("a/\na/b\\n\x00d\nl\n\x00escaped", uint8(0))
	f.Add("./a\n../b\n\x00-\n-\n\x00", uint8(1))
	f.Fuzz(func(t *testing.T, listing string, strip uint8) {
		all, _ := parseTar(listing)
		kinds, _ := all.Paths(int(strip))
		for name := range kinds {
			if dir := filepath.Dir(name); !filepath.IsLocal(strings.ReplaceAll(name, "\x00", "0")) || (dir != "." && kinds[dir] != manifest.Dir) {
				t.Errorf("%q is accepted", name)
			}
		}
	})
}
