package decide

import (
	"context"
	"errors"

	"github.com/sshplan/sshplan/modules"
)

// NotReady marks an error that an earlier state may be about to fix, such as a missing user or program.
func NotReady(err error) error { return &modules.NotReadyError{Err: err} }

// Undecided fails a state. In a test run, an error that is [NotReady] predicts a change instead, whether
// or not a required state is pending. That is for states that Salt does not look at in a test run.
func Undecided(c *modules.Call, err error) (modules.Decision, error) {
	if _, isNotReady := errors.AsType[*modules.NotReadyError](err); !isNotReady || !c.Test {
		return modules.Decision{}, err
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: "The changes cannot be told yet: " + err.Error()},
		Act:     func(context.Context) (modules.Outcome, error) { return modules.Outcome{}, err },
	}, nil
}
