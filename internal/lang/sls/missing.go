package sls

import (
	"fmt"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltnames"
)

// warningOfMissing returns the scope of a template. Asking it for a function that only Salt has gives a warning:
// a template that tests for one takes its other branch, and may leave out states.
func (r *renderer) warningOfMissing(u unit) Scope {
	s, has := r.scope, r.scope.HasFunction
	if has == nil {
		return s
	}
	s.HasFunction = func(name string) bool {
		found := has(name)
		if !found && saltnames.HasFunction(name) {
			file := "a template"
			if u.file != nil {
				file = u.file.shown + ", or a file that it imports,"
			}
			r.warn(fmt.Sprintf("%s asks for the function %s, which Salt has and plan does not, so a test for it comes out false", file, name))
		}
		return found
	}
	return s
}

// MissingFunction returns the name of the function that a template has failed for lack of, or "".
func MissingFunction(err error) string {
	object, name := jinja.MissingOf(err)
	if salt, is := object.(functions); is {
		return salt.module + name
	}
	return ""
}
