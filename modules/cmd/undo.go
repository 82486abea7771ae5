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

// withUndo says what takes the command back. That runs as the command does: as its user, in its folder and with its environment.
func (r reporting) withUndo(ctx context.Context, c *modules.Call, name string, s settings, decision modules.Decision, err error) (modules.Decision, error) {
	if err != nil || decision.Act == nil {
		return decision, err
	}
	if r.Undo == "" {
		decision.Keeps = []modules.Thing{modules.CannotUndo("the command " + name)}
		return decision, nil
	}
	s.Background, s.RedirectStderr, s.HideOutput = false, false, false
	command, err := s.command(ctx, c, r.Undo)
	if err == nil && strings.Contains(command.text, "\x00") {
		err = errors.New("'undo' cannot hold a NUL byte")
	}
	decision.Keeps = []modules.Thing{{Kind: undoCommand, Subject: command.label, Data: runas.Script(command.options(), command.text)}}
	return decision, err
}
