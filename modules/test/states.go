package test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func addStates(r *modules.Registry) {
	addFixed(r, "test.nop", "Succeed, and change nothing.", fixed{})
	addFixed(r, "test.succeed_without_changes", "Succeed, and report no changes.", fixed{})
	addFixed(r, "test.succeed_with_changes", "Succeed, and report made-up changes.", fixed{changes: true})
	addFixed(r, "test.fail_without_changes", "Fail, and report no changes.", fixed{fails: true})
	addFixed(r, "test.fail_with_changes", "Fail, and report made-up changes.", fixed{fails: true, changes: true})
	modules.AddState(r, modules.State[configurableArgs]{
		Name: "test.configurable_test_state", Help: "Give the result that the arguments describe.", Decide: configurable,
		OnWatch: func(_ context.Context, c *modules.Call, args configurableArgs) (modules.Decision, error) {
			return watchFired(c, args.Comment), nil
		},
	})
	modules.AddState(r, modules.State[notificationArgs]{
		Name: "test.show_notification", Help: "Put a text in the results.",
		Decide: func(_ context.Context, _ *modules.Call, args notificationArgs) (modules.Decision, error) {
			return modules.Decision{Outcome: modules.Outcome{Comment: args.Text}}, nil
		},
		OnWatch: func(_ context.Context, c *modules.Call, _ notificationArgs) (modules.Decision, error) {
			return watchFired(c, ""), nil
		},
	})
	modules.AddState(r, modules.State[pillarArgs]{
		Name: "test.check_pillar", Help: "Fail unless pillar has the given keys, of the given types.", Ignores: []string{"verbose"}, Decide: checkPillar,
	})
}

type fixed struct{ fails, changes bool }

type fixedArgs struct {
	Name    string `salt:"name" help:"Any text."`
	Comment string `salt:"comment" help:"The comment of the result."`
}

func addFixed(r *modules.Registry, name, help string, f fixed) {
	modules.AddState(r, modules.State[fixedArgs]{
		Name: name, Help: help,
		// Trees hang data on these states for people to read in state.show_sls.
		Ignores: []string{"text", "data", "changes", "result"},
		Decide: func(_ context.Context, _ *modules.Call, args fixedArgs) (modules.Decision, error) {
			comment := "Success!"
			if f.fails {
				comment = "Failure!"
			}
			return pretend(modules.Outcome{Comment: cmp.Or(args.Comment, comment)}, f)
		},
		OnWatch: func(_ context.Context, c *modules.Call, args fixedArgs) (modules.Decision, error) {
			return watchFired(c, args.Comment), nil
		},
	})
}

func pretend(outcome modules.Outcome, f fixed) (modules.Decision, error) {
	var failure error
	if f.fails {
		failure = modules.Failf("%s", outcome.Comment)
	}
	if !f.changes {
		return modules.Decision{Outcome: outcome}, failure
	}
	outcome.Changes = value.MapOf("testing", value.MapOf("old", "Unchanged", "new", "Something pretended to change"))
	prediction := modules.Outcome{Changes: outcome.Changes, Warnings: outcome.Warnings, Comment: "A real run would report: " + outcome.Comment}
	return modules.Decision{Outcome: prediction, Act: func(context.Context) (modules.Outcome, error) { return outcome, failure }}, nil
}

func watchFired(c *modules.Call, comment string) modules.Decision {
	return modules.Decision{Outcome: modules.Outcome{
		Comment: cmp.Or(comment, "Watch statement fired."),
		Changes: value.MapOf("Requisites with changes", value.Strings(c.Watched)),
	}}
}

// chance is true, false or "random".
type chance struct{ set, random bool }

func (c *chance) DecodeArg(v modules.Value, _ modules.Origin) (err error) {
	if c.random = strings.EqualFold(value.Str(v), "random"); !c.random {
		c.set, err = signature.Bool(v)
	}
	return err
}

func (c chance) draw() bool {
	if c.random {
		return rand.IntN(2) == 0
	}
	return c.set
}

type configurableArgs struct {
	Name        string   `salt:"name" help:"Any text."`
	Changes     chance   `salt:"changes" default:"true" help:"Whether to report changes: true, false or random."`
	Result      chance   `salt:"result" default:"true" help:"Whether to succeed: true, false or random."`
	Comment     string   `salt:"comment" help:"The comment of the result."`
	Warnings    []string `salt:"warnings" help:"Warnings to report."`
	FailsInTest bool     `salt:"allow_test_mode_failure" help:"Let a false result count in a test run too."`
}

func configurable(_ context.Context, c *modules.Call, args configurableArgs) (modules.Decision, error) {
	outcome := modules.Outcome{Comment: args.Comment, Warnings: args.Warnings}
	if c.Test {
		outcome.Comment = cmp.Or(args.Comment, "This is a test")
	}
	fails := !args.Result.draw() && (!c.Test || args.FailsInTest)
	decision, err := pretend(outcome, fixed{fails: fails, changes: args.Changes.draw()})
	if fails && c.Test {
		err = modules.Failf("%s", outcome.Comment)
	}
	return decision, err
}

type notificationArgs struct {
	Name string `salt:"name" help:"Any text."`
	Text string `salt:"text,required" help:"What to show."`
}

type pillarArgs struct {
	Name       string   `salt:"name" help:"Any text."`
	Present    []string `salt:"present" help:"Keys that must exist."`
	Boolean    []string `salt:"boolean" help:"Keys that must be booleans."`
	Integer    []string `salt:"integer" help:"Keys that must be integers."`
	String     []string `salt:"string" help:"Keys that must be strings."`
	Listing    []string `salt:"listing" help:"Keys that must be lists."`
	Dictionary []string `salt:"dictionary" help:"Keys that must be maps."`
}

func checkPillar(ctx context.Context, c *modules.Call, args pillarArgs) (modules.Decision, error) {
	pillar, err := c.Facts.Pillar(ctx)
	if err != nil {
		return modules.Decision{}, err
	}
	var faults []string
	for _, check := range []struct {
		keys     []string
		typeName string
	}{{args.Present, ""}, {args.Boolean, "bool"}, {args.Integer, "int"}, {args.String, "str"}, {args.Listing, "list"}, {args.Dictionary, "dict"}} {
		for _, key := range check.keys {
			if v, _ := value.Traverse(pillar, key, ":"); v == nil {
				faults = append(faults, fmt.Sprintf("Pillar key %q is missing.", key))
			} else if check.typeName != "" && value.TypeName(v) != check.typeName {
				faults = append(faults, fmt.Sprintf("Pillar key %q is not of type %s.", key, check.typeName))
			}
		}
	}
	if len(faults) > 0 {
		return modules.Decision{}, modules.Failf("%s", strings.Join(faults, "\n"))
	}
	return modules.Decision{}, nil
}
