package result

import (
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// Installed returns the versions that a host's packages were changed to or, in a test run, would be.
func (r *Return) Installed() map[string]string {
	versions := map[string]string{}
	take := func(function string, data value.Value) {
		changes, _ := data.(*value.Map)
		for name, change := range changes.All() {
			change, _ := change.(*value.Map)
			// In place of a version, or after it, there may be a word such as "installed" or "hold".
			if version := FirstLine(field[string](change, "new")); strings.ContainsAny(version, "0123456789") && strings.HasPrefix(function, "pkg.") {
				versions[value.Str(name)] = version
			}
		}
	}
	take(r.Function, r.Data)
	for i := range r.States {
		s := &r.States[i]
		take(s.Module+"."+s.Function, s.Changes)
		if s.Module != "module" {
			continue
		}
		for function, data := range s.Changes.All() {
			if function == "ret" { // the older form of module.run
				function = s.Name
			}
			take(value.Str(function), data)
		}
	}
	return versions
}
