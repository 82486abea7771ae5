package cron

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// The functions take the states' arguments, in the order of Salt's functions.
type (
	userArgs struct {
		User string `salt:"user,required" help:"Whose crontab it is."`
	}
	commandArgs struct {
		Command string `salt:"cmd,required" help:"The command."`
	}
	identifierArgs struct {
		Identifier modules.Value `salt:"identifier" help:"Names the job. Without it, a job is known by its command."`
	}
	setJobArgs struct {
		userArgs
		scheduleArgs
		commandArgs
		noteArgs
		identifierArgs
	}
	setSpecialArgs struct {
		userArgs
		Special string `salt:"special,required" help:"The schedule, such as @daily."`
		commandArgs
		noteArgs
		identifierArgs
	}
	removeJobArgs struct {
		userArgs
		commandArgs
		identifierArgs
	}
	variableArgs struct {
		userArgs
		Name string `salt:"name,required" help:"The variable."`
	}
	setEnvArgs struct {
		variableArgs
		Value string `salt:"value" help:"Its value."`
	}
)

type editor interface {
	Validate() error
	edit() edit
}

// addEdit adds a function that does what a state would.
func addEdit[A any](r *modules.Registry, f modules.Function[A], asState func(A) editor) {
	lookup.Add(r, f, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		state := asState(a)
		if err := state.Validate(); err != nil {
			return nil, err
		}
		return state.edit().run(ctx, c)
	})
}

func registerFunctions(r *modules.Registry) {
	const sets, removes = " Returns 'new', 'updated' or 'present'.", " Returns 'removed' or 'absent'."
	lookup.Add(r, modules.Function[userArgs]{Name: "cron.raw_cron", Help: "Returns a user's crontab as text."},
		func(ctx context.Context, c *modules.Call, a userArgs) (modules.Value, error) {
			return list(ctx, c, a.User)
		})
	lookup.Add(r, modules.Function[userArgs]{Name: "cron.list_tab", Aliases: []string{"cron.ls"}, Help: "Returns a user's crontab: the unmanaged lines (pre), crons, special and env."},
		func(ctx context.Context, c *modules.Call, a userArgs) (modules.Value, error) {
			text, err := list(ctx, c, a.User)
			return parseTable(text).listing(), err
		})
	addEdit(r, modules.Function[setJobArgs]{Name: "cron.set_job", Help: "Adds or updates a job." + sets}, func(a setJobArgs) editor {
		return presentArgs{jobArgs{a.Command, ownerArgs(a.userArgs), a.Identifier, ""}, a.scheduleArgs, a.noteArgs}
	})
	addEdit(r, modules.Function[setSpecialArgs]{Name: "cron.set_special", Help: "Adds or updates a job with a special schedule." + sets}, func(a setSpecialArgs) editor {
		// An empty schedule must be refused as a special one.
		special := "@" + strings.TrimPrefix(a.Special, "@")
		return presentArgs{jobArgs: jobArgs{a.Command, ownerArgs(a.userArgs), a.Identifier, special}, noteArgs: a.noteArgs}
	})
	addEdit(r, modules.Function[removeJobArgs]{Name: "cron.rm_job", Aliases: []string{"cron.rm"}, Help: "Removes a job, whatever its schedule." + removes}, func(a removeJobArgs) editor {
		return absentArgs{jobArgs{a.Command, ownerArgs(a.userArgs), a.Identifier, ""}}
	})
	addEdit(r, modules.Function[setEnvArgs]{Name: "cron.set_env", Help: "Sets a variable." + sets}, func(a setEnvArgs) editor {
		return envPresentArgs{envArgs{a.Name, ownerArgs(a.userArgs)}, a.Value}
	})
	lookup.Add(r, modules.Function[variableArgs]{Name: "cron.rm_env", Help: "Removes a variable." + removes},
		func(ctx context.Context, c *modules.Call, a variableArgs) (modules.Value, error) {
			return removal(a.User, envArgs{Name: a.Name}.sets).run(ctx, c)
		})
}

// listing is a table as Salt's cron.list_tab gives it.
func (t *table) listing() *modules.Map {
	lists := map[kind]*modules.List{variable: value.NewList(), timed: value.NewList(), special: value.NewList()}
	for _, e := range t.entries {
		if e.kind == variable {
			lists[variable].Append(modules.MapOf("name", e.name, "value", e.value))
		} else if e.kind != unknown {
			lists[e.kind].Append(e.listing())
		}
	}
	return modules.MapOf("pre", value.Strings(t.unmanaged), "crons", lists[timed], "special", lists[special], "env", lists[variable])
}

func (e entry) listing() *modules.Map {
	keys := []string{"minute", "hour", "daymonth", "month", "dayweek"}
	if e.kind == special {
		keys = []string{"spec"}
	}
	listing := value.NewMap()
	for i, field := range strings.SplitN(e.schedule, " ", len(keys)) {
		listing.Set(keys[i], field)
	}
	var identifier, comment modules.Value
	if e.identifier != "" {
		identifier = e.identifier
	}
	if len(e.lines) > 1 {
		comment = e.comment
	}
	value.Merge(listing, modules.MapOf("identifier", identifier, "cmd", e.command, "comment", comment, "commented", e.disabled), false)
	return listing
}
