// Package client runs the command-line clients of servers, firewalls and language package managers.
package client

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// Unavailable is the status with which a script says that its program is missing, or cannot reach its server.
const Unavailable = 127

// Need returns sh that ends a script if the host lacks a program.
func Need(program string) string { return hostcmd.Need(shell.Quote(program), "it") }

// Command returns a script that runs a program, if the host has it.
func Command(program string, args ...string) string {
	return Need(program) + shell.Quote(program) + " " + shell.Join(args...) + "\n"
}

// Text returns what a script printed. A failure that an earlier state may cure is [decide.NotReady].
func Text(out modules.Output) (string, error) {
	if err := runas.Refusal(out); err != nil {
		return "", decide.NotReady(err)
	}
	return hostcmd.Text(out)
}

// Read returns the [Text] of a probe's answer.
func Read(ctx context.Context, c *modules.Call, probe modules.Probe) (string, error) {
	out, err := c.Look(ctx, probe)
	if err != nil {
		return "", err
	}
	return Text(out)
}

// Run returns the [Text] of an action. If that fails, the error begins with failure, such as "Failed to create user app".
func Run(ctx context.Context, c *modules.Call, action modules.Action, failure string) (string, error) {
	out, err := c.Host.Act(ctx, action)
	if err != nil {
		return "", err
	}
	text, err := Text(out)
	if err != nil {
		return "", modules.Failf("%s: %w", failure, err)
	}
	return text, nil
}

// Defaults fills each empty setting from the option or pillar key that it is listed under, such as "postgres.host".
// Grains are left out, because reading them would cost a round trip.
func Defaults(ctx context.Context, c *modules.Call, settings map[string]*string) error {
	for key, setting := range settings {
		if *setting != "" {
			continue
		}
		ret, err := c.Run(ctx, "config.option", modules.Args{Named: value.MapOf("value", key, "omit_grains", true)})
		if err != nil {
			return err
		}
		if value.Truth(ret.Value) {
			*setting = value.Str(ret.Value)
		}
	}
	return nil
}

// Apply carries out a state's decision for a function, and tells whether there was anything to do.
func Apply(ctx context.Context, decision modules.Decision, err error) (changed bool, _ error) {
	_, err = hostcmd.Perform(ctx, decision, err)
	return err == nil && decision.Act != nil, err
}

// Applying makes an execution function that does what a state would, and returns whether there was anything to do.
func Applying[A any](state func(context.Context, *modules.Call, A) (modules.Decision, error)) func(context.Context, *modules.Call, A) (modules.Value, error) {
	return func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		decision, err := state(ctx, c, a)
		return Apply(ctx, decision, err)
	}
}

// Items splits lists that are written with commas, which Salt takes in place of real ones.
func Items(lists ...string) []string {
	return hostcmd.Lines(strings.ReplaceAll(strings.Join(lists, "\n"), ",", "\n"))
}

// Operand refuses a name that a program would not read as one.
func Operand(what, name string) error {
	if name == "" || strings.HasPrefix(name, "-") {
		return fmt.Errorf("%s cannot be empty or begin with a dash: %.80q", what, name)
	}
	return decide.OneLine(what, name, "")
}

// Options returns an option with its value for each pair whose value is not empty.
func Options(pairs ...string) []string {
	var words []string
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			words = append(words, pairs[i], pairs[i+1])
		}
	}
	return words
}

// If returns the words if on is set.
func If(on bool, words ...string) []string {
	if on {
		return words
	}
	return nil
}
