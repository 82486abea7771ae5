package check

import (
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

// excuses reports whether a fault may only be due to a secret that could not be had, and then notes it.
// With suspect, the caller knows that it may.
func (c *checker) excuses(fault *diag.Diagnostic, suspect bool) bool {
	lacksValues, lacksKeys := c.gaps.Missing()
	if !lacksValues || decrypt.IsDamaged(fault) {
		return false
	}
	inTemplate := jinja.DependsOnData(fault) && (lacksKeys || !jinja.IsMissingAttribute(fault))
	if !suspect && !inTemplate && !strings.Contains(fault.Message, decrypt.StandIn) {
		return false
	}
	c.skip(fault.At, "Not checked, as it may depend on a secret: "+fault.Summary())
	c.unsure = append(c.unsure, fault)
	return true
}

// mayLackArguments reports whether a state might have other arguments if all secrets could be had.
func (c *checker) mayLackArguments(run *staterun.Run, state int) bool {
	_, lacksKeys := c.gaps.Missing()
	return lacksKeys || strings.Contains(value.Repr(run.States[state].Args), decrypt.StandIn)
}

// gapNotes say which secrets the check had to do without.
func (c *checker) gapNotes() (notes []string) {
	for _, cause := range c.gaps.Causes() {
		notes = append(notes, "Not checked, as the secrets could not be had: "+cause)
	}
	return notes
}
