package gem

import (
	"testing"

	"github.com/sshplan/sshplan/modules"
)

func TestRequirements(t *testing.T) {
	for _, c := range []struct {
		requirement requirement
		listed      string
		want        bool
	}{
		{"", "1.0", true}, {"1.2", "1.2.0", true}, {"1.2", "1.2.1", false}, {"2.9.1", "default: 2.9.1", true}, {"1.18", "1.18 x86_64-linux", true},
		{">= 1.9", "1.10", true}, {"< 2", "2.0.rc1", true}, {"> 2.0.beta", "2.0.rc1", true}, {">1, != 1.5", "1.5", false}, {"<=1", "1.0.1", false},
		{"~> 2.1", "2.9", true}, {"~> 2.1", "3.0", false}, {"~> 2.1", "2.0.9", false}, {"~> 2.1.0", "2.2", false}, {"~> 2", "2.5", true}, {"~> 2.1", "3.0.rc1", false},
	} {
		if got := c.requirement.allows(c.listed); got != c.want {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}

func FuzzRequirement(f *testing.F) {
	f.Add("~> 1.2.a, != 3", "1.2-x")
	f.Fuzz(func(t *testing.T, text, version string) {
		var r requirement
		if r.DecodeArg(text, modules.Origin{}) == nil {
			r.allows(version)
		}
		if a, b := segments(text), segments(version); compare(a, b) != -compare(b, a) {
			t.Errorf("%q and %q have no order", text, version)
		}
	})
}
