package cmd

import (
	"context"
	"errors"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

const undoesByCommand = "nothing by itself, but it runs the state's 'undo' command"

// undoCommand is the kind of a user's own way to take a command back. Its data is the whole script.
var undoCommand = &modules.UndoKind{
	Name: "command", Once: true,
	Script: `restore() { (eval "$data") || { echo "exit status $?" >&2; return 1; }; }`,
}

// keeps says what takes the command back. That runs as the command does: as its user, in its folder and with its environment.
func (r reporting) keeps(ctx context.Context, c *modules.Call, name string, s settings) ([]modules.Thing, error) {
	if r.Undo == "" {
		return []modules.Thing{modules.CannotUndo("the command " + name)}, nil
	}
	s.Background, s.RedirectStderr, s.HideOutput = false, false, false
	command, err := s.command(ctx, c, r.Undo)
	if err == nil && strings.Contains(command.text, "\x00") {
		err = errors.New("'undo' cannot hold a NUL byte")
	}
	return []modules.Thing{{Kind: undoCommand, Subject: command.label, Data: runas.Script(command.options(), command.text)}}, err
}

// keepingLate names the things only to a test run. A real one keeps them as the command is sent, so that
// a script which cannot be found or rendered is not taken back.
func keepingLate(c *modules.Call, decision modules.Decision, keeps []modules.Thing) modules.Decision {
	if decision.Keeps = []modules.Thing{{}}; c.Test {
		decision.Keeps = keeps
	}
	return decision
}
