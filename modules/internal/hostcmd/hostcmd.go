// Package hostcmd has what the modules share that drive one of the host's programs, or edit one of its configuration files.
package hostcmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// notFound is sh's status for a program that it cannot find.
const notFound = 127

// Need returns a line of sh that exits unless the host has a program. [Text] makes a [modules.NotReadyError] of that.
func Need(program, providedBy string) string {
	return fmt.Sprintf("command -v %s >/dev/null || { echo %s >&2; exit %d; }\n",
		program, shell.Quote(fmt.Sprintf("%s was not found: install %s", program, providedBy)), notFound)
}

// Text returns what a script printed, if it succeeded and all of that arrived.
func Text(out modules.Output) (string, error) {
	switch {
	case out.Status == notFound:
		return "", decide.NotReady(out.Err())
	case out.Truncated:
		return "", errors.New("the host's answer is too long")
	}
	return out.Stdout, out.Err()
}

// Ask returns the [Text] of a probe's answer.
func Ask(ctx context.Context, c *modules.Call, probe modules.Probe) (string, error) {
	out, err := c.Look(ctx, probe)
	if err != nil {
		return "", err
	}
	return Text(out)
}

// Run returns the [Text] of an action.
func Run(ctx context.Context, c *modules.Call, action modules.Action) (string, error) {
	out, err := c.Host.Act(ctx, action)
	if err != nil {
		return "", err
	}
	return Text(out)
}

// Lines returns the lines of text that are not blank, without the space around them.
func Lines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Absolute refuses a path that would depend on the working directory, or that has a control character.
func Absolute(what, path string) error {
	if !strings.HasPrefix(path, "/") {
		return fmt.Errorf("%s must be an absolute path, not %.80q", what, path)
	}
	return decide.OneLine(what, path, "")
}

// Word refuses text that is empty, that has a space, or that a program would take for an option.
func Word(what, text string) error {
	if text == "" || text[0] == '-' {
		return fmt.Errorf("%s cannot be %q", what, text)
	}
	return decide.OneLine(what, text, " \t")
}

// AsFunction makes an execution function that does what a state would, and returns true.
func AsFunction[A any](state func(context.Context, *modules.Call, A) (modules.Decision, error)) func(context.Context, *modules.Call, A) (modules.Value, error) {
	return func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		decision, err := state(ctx, c, a)
		_, err = Perform(ctx, decision, err)
		return true, err
	}
}

// Perform does for an execution function what a state has decided, and returns the outcome.
func Perform(ctx context.Context, decision modules.Decision, err error) (modules.Outcome, error) {
	if err != nil || decision.Act == nil {
		return decision.Outcome, err
	}
	return decision.Do(ctx)
}
