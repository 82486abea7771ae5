package alternatives

import (
	"context"
	"errors"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// subject is arguments that embed nameArgs.
type subject interface {
	find(context.Context, *modules.Call) (group, error)
	run(context.Context, *modules.Call, ...string) (string, group, error)
}

func addQuery[A subject](r *modules.Registry, name, help string, answer func(A, group) modules.Value) {
	lookup.Add(r, modules.Function[A]{Name: "alternatives." + name, Help: help}, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		g, err := a.find(ctx, c)
		return answer(a, g), err
	})
}

func addCommand[A subject](r *modules.Registry, name, help string, words func(A) []string) {
	f := modules.Function[A]{Name: "alternatives." + name, Help: help + " Returns what the program printed."}
	lookup.Add(r, f, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		printed, _, err := a.run(ctx, c, words(a)...)
		return printed, err
	})
}

func orFalse(text string) modules.Value {
	if text == "" {
		return false
	}
	return text
}

func registerFunctions(r *modules.Registry) {
	addQuery(r, "show_current", "Returns the current choice, or false.", func(_ nameArgs, g group) modules.Value { return orFalse(g.current) })
	addQuery(r, "show_link", "Returns the link that people use, or false.", func(_ nameArgs, g group) modules.Value { return orFalse(g.link) })
	addQuery(r, "check_exists", "Tells whether a path is one of the choices.", func(a pathArgs, g group) modules.Value { return g.has(a.Path) })
	addQuery(r, "check_installed", "Tells whether a path is the current choice.", func(a pathArgs, g group) modules.Value { return g.current == a.Path })
	addCommand(r, "install", "Adds a choice.", installArgs.words)
	addCommand(r, "remove", "Removes a choice.", func(a pathArgs) []string { return []string{"--remove", a.Name, a.Path} })
	addCommand(r, "set", "Makes a choice the current one.", func(a pathArgs) []string { return []string{"--set", a.Name, a.Path} })
	addCommand(r, "auto", "Lets the highest priority decide.", func(a nameArgs) []string { return []string{"--auto", a.Name} })
	lookup.Add(r, modules.Function[nameArgs]{Name: "alternatives.display", Help: "Returns the program's description of the choices."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			out, err := c.Look(ctx, modules.Probe{Name: "alternatives.display", Script: command("--display", a.Name)})
			return strings.TrimSpace(out.Stdout), errors.Join(err, out.Err())
		})
}
