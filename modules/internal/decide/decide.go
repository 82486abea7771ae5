// Package decide builds the decisions and checks that many states have in common.
package decide

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Outcome returns a successful outcome.
func Outcome(changes *modules.Map, format string, args ...any) modules.Outcome {
	return modules.Outcome{Changes: changes, Comment: fmt.Sprintf(format, args...)}
}

// Settled is the decision that nothing needs to change.
func Settled(format string, args ...any) (modules.Decision, error) {
	return modules.Decision{Outcome: Outcome(nil, format, args...)}, nil
}

// Pending is the decision to do something whose outcome is known beforehand.
func Pending(predicted, done modules.Outcome, do func(context.Context) error) (modules.Decision, error) {
	return modules.Decision{Outcome: predicted, Act: func(ctx context.Context) (modules.Outcome, error) {
		if err := do(ctx); err != nil {
			return modules.Outcome{}, err
		}
		return done, nil
	}}, nil
}

// Promised reports whether this is a test run in which a required state would have made what is
// missing. That is a state of the given function, such as "group.present", whose argument equals text.
func Promised(c *modules.Call, function, argument, text string) bool {
	return c.Test && slices.ContainsFunc(c.Required, func(state modules.RequiredState) bool {
		given, found := state.Args.Get(argument)
		return state.Function == function && found && value.Str(given) == text
	})
}

// OneLine refuses text that would not stay on its line of a file, or that holds one of the forbidden characters.
func OneLine(what, text, forbidden string) error {
	for _, r := range text {
		if (r != '\t' && unicode.IsControl(r)) || strings.ContainsRune(forbidden, r) {
			return fmt.Errorf("Unsupported char %q in %s %.80q", r, what, text)
		}
	}
	return nil
}
