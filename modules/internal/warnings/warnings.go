// Package warnings makes what shared code logs as a warning a part of a state's result, which every output shows.
package warnings

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/modules"
)

// Decide is a state's Decide function.
type Decide[A any] = func(context.Context, *modules.Call, A) (modules.Decision, error)

// Collect returns decide with the warnings that it or its Act logs in their outcomes.
func Collect[A any](decide Decide[A]) Decide[A] {
	return func(ctx context.Context, c *modules.Call, args A) (modules.Decision, error) {
		var logged []string
		collecting := *c
		collecting.Log = func(level modules.LogLevel, message string) {
			if level != modules.Warning {
				c.Log(level, message)
			} else if !slices.Contains(logged, message) {
				logged = append(logged, message)
			}
		}
		decision, err := decide(ctx, &collecting, args)
		decision.Warnings = slices.Concat(decision.Warnings, logged)
		if act := decision.Act; act != nil {
			decision.Act = func(ctx context.Context) (modules.Outcome, error) {
				done, err := act(ctx)
				done.Warnings = slices.Concat(done.Warnings, logged)
				return done, err
			}
		}
		return decision, err
	}
}
