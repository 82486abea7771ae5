// Package log lets templates and states tell the operator something.
package log

import (
	"context"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type args struct {
	Message value.Value `salt:"message,required" help:"What to say."`
}

// Register adds the log functions.
func Register(r *modules.Registry) {
	add := func(level modules.LogLevel, help string, names ...string) {
		for _, name := range names {
			lookup.Add(r, modules.Function[args]{Name: "log." + name, Help: help}, func(_ context.Context, c *modules.Call, a args) (value.Value, error) {
				c.Log(level, value.Str(a.Message))
				return true, nil
			})
		}
	}
	add(modules.Detail, "Show a message on standard error, with -v.", "debug", "info")
	add(modules.Warning, "Show a message on standard error.", "warning", "error", "critical", "exception")
}
