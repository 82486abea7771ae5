package job

import (
	"cmp"
	"slices"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
)

// WarnOfSaltCall warns if any text in a value is a command that runs salt-call. In a guard, its failure would pass for an answer.
func (j *Job) WarnOfSaltCall(commands value.Value, at value.Origin) {
	switch commands := commands.(type) {
	case string:
		if shell.CallsSalt(commands) {
			j.Warn(diag.Errorf(at, "a command calls salt-call, which works only where Salt is still installed, and does not see these files or this pillar").Summary())
		}
	case *value.List:
		for i := range commands.Len() {
			j.WarnOfSaltCall(commands.Items[i], cmp.Or(commands.Origin(i), at))
		}
	case *value.Map:
		for key, inner := range commands.All() {
			if !slices.Contains([]value.Value{"pillar", "context", "defaults"}, key) {
				j.WarnOfSaltCall(inner, cmp.Or(commands.Origin(key), at))
			}
		}
	}
}
