package sim

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/modules"
)

// The first words of the scripts of the states below, which hosts in memory know.
const (
	hasFile      = "has-file"
	lacks        = "lacks"
	writeFile    = "write-file"
	isStarted    = "is-started"
	startService = "start-service"
)

var dialect = scenario.Dialect{
	Pause: 1, HasPackages: true,
	File: func(m scenario.Mark) (string, []string) {
		return "sim.file", []string{"mark: " + strconv.Quote(m.String())}
	},
	Service: func(m scenario.Mark, stopped bool) (string, []string) {
		return "sim.service", []string{"mark: " + strconv.Quote(m.String()), fmt.Sprint("stopped: ", stopped)}
	},
}

// registry has the real modules, and a file and a service state that need no shell.
var registry = sync.OnceValue(func() *modules.Registry {
	r := engine.NewRegistry()
	modules.AddState(r, modules.State[markedArgs]{Name: "sim.file", Help: "Writes a file.", Decide: decideFile, Grouped: true})
	modules.AddState(r, modules.State[markedArgs]{Name: "sim.service", Help: "Keeps a service running.", Decide: decideService, OnWatch: restartService})
	registerUndoable(r)
	return r
})

type markedArgs struct {
	Name    string `salt:"name" help:"The file or service."`
	Mark    string `salt:"mark" help:"What the host notes."`
	Stopped bool   `salt:"stopped" help:"The service does not run at first."`
}

var fileExists = &modules.ProbeKind{
	Name:   "sim.file",
	Script: func(names []string) string { return hasFile + " " + strings.Join(names, " ") },
	Split: func(_ []string, merged modules.Output) (answers []modules.Output, _ error) {
		for word := range strings.FieldsSeq(merged.Stdout) {
			answers = append(answers, modules.Output{Stdout: word})
		}
		return answers, nil
	},
	Basis: func(name string, answer modules.Output, _ modules.Answers) *modules.Basis {
		if answer.Stdout == "true" {
			return &modules.Basis{Reads: []string{name}}
		}
		return &modules.Basis{Test: lacks + " " + name, TestSuffices: true}
	},
}

func decideFile(ctx context.Context, c *modules.Call, args markedArgs) (modules.Decision, error) {
	there, err := c.Look(ctx, modules.Probe{Kind: fileExists, Subject: args.Name})
	if err != nil || there.Stdout == "true" {
		return modules.Decision{}, err
	}
	outcome := modules.Outcome{Changes: modules.MapOf("diff", "New file")}
	return modules.Decision{Outcome: outcome, Act: func(ctx context.Context) (modules.Outcome, error) {
		write := modules.Action{Name: "write", Script: writeFile + " " + args.Mark, Repeatable: true, Effect: &modules.Effect{Writes: []string{args.Name}}}
		if err := c.Do(ctx, write); err != nil {
			return modules.Outcome{}, err
		}
		return outcome, nil
	}}, nil
}

func decideService(ctx context.Context, c *modules.Call, args markedArgs) (modules.Decision, error) {
	started, err := c.Look(ctx, modules.Probe{Name: "sim.service", Script: isStarted + " " + args.Name})
	if err != nil || started.Stdout == "true" || !args.Stopped {
		return modules.Decision{}, err
	}
	return start(c, args), nil
}

func restartService(_ context.Context, c *modules.Call, args markedArgs) (modules.Decision, error) {
	return start(c, args), nil
}

func start(c *modules.Call, args markedArgs) modules.Decision {
	return modules.Decision{Act: func(ctx context.Context) (modules.Outcome, error) {
		out, err := c.Host.Act(ctx, modules.Action{Name: "start", Script: startService + " " + args.Mark})
		if err != nil {
			return modules.Outcome{}, err
		}
		if out.Status != 0 {
			err = modules.Failf("it did not start")
		}
		return modules.Outcome{Changes: modules.MapOf("stdout", strings.TrimSpace(out.Stdout))}, err
	}}
}
