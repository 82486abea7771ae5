package hostfile

import (
	"slices"
	"testing"

	"github.com/sshplan/sshplan/modules"
)

// After a crash, a group's writes are done again without the host's tests. So what the names alone tell must not be left to those.
func TestWhatOutdatesAMissingPath(t *testing.T) {
	nothingThere := func(modules.Probe) (modules.Output, bool) { return modules.Output{}, true }
	backedUp := writer{Change: Change{Path: "/srv/conf", Backup: "/srv/conf.bak"}, self: Entry{Kind: Regular}}
	for _, c := range []struct {
		what, missing string
		effect        *modules.Effect
		outdates      bool
	}{
		{"the same path", "/srv//a/", Alters("/srv/a", Entry{}), true},
		{"a file below it", "/srv/a", Alters("/srv/a/b/file", Entry{}), true},
		{"a link above it", "/srv/current/b/file", Links("/srv/current", Entry{}), true},
		{"a backup", "/srv/conf.bak", backedUp.effect(), true},
		{"its directory", "/srv/a/file", Alters("/srv/a", Entry{}), false},
		{"a file beside it", "/srv/a/file", Alters("/srv/a/other", Entry{}), false},
		{"a link beside it", "/srv/a/file", Links("/srv/a/other", Entry{}), false},
	} {
		reads := fileBasis(c.missing, modules.Output{}, nothingThere).Reads
		if got := slices.ContainsFunc(reads, func(thing string) bool { return slices.Contains(c.effect.Writes, thing) }); got != c.outdates {
			t.Errorf("%s: outdates %s is %t", c.what, c.missing, got)
		}
	}
}
