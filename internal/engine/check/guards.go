package check

import (
	"cmp"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/jinja"
)

// checkGuards reports the calls of onlyif and unless that cannot be made. They do not doom a state, as an earlier condition may decide.
func (c *checker) checkGuards(run *staterun.Run, state int) {
	declared := &run.States[state]
	for _, guard := range run.Declarations[state].GuardCalls() {
		at := cmp.Or(guard.At, declared.Origin)
		function, err := c.job.Registry.Function(guard.Function)
		if err != nil {
			c.report(diag.Locate(err, at))
			continue
		}
		if guard.HasSlots {
			c.leave(at, "The arguments of a guard of '%s' were not checked, as its slots are filled only when it runs.", declared.ID)
			continue
		}
		switch err := function.Check(guard.Args.Positional, guard.Args.Named); {
		case err == nil:
		case jinja.HoldsUnknown(guard.Args.Named) || (guard.Args.Positional != nil && jinja.HoldsUnknown(guard.Args.Positional)):
			c.doubt(diag.Locate(err, at))
		default:
			c.report(diag.Locate(err, at))
		}
	}
}
