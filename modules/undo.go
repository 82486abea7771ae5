package modules

import (
	"context"

	"github.com/sshplan/sshplan/internal/undo"
)

type (
	// UndoKind says how one kind of thing is kept and put back. It has a Name, and a Script of sh that defines the
	// functions save, state and restore. docs/guides/extending-in-go.md describes those, and its other fields.
	UndoKind = undo.Kind
	// Thing is something that is about to change: the Subject of a Kind, with Data for that kind's script.
	// The zero value says that an action changes nothing that needs putting back.
	Thing = undo.Thing
)

// FileThing is the file that a path leads to, or that there is none, with its owner, mode, ACL and label.
func FileThing(path string) Thing { return undo.File(path) }

// CannotUndo stands for a change that cannot be taken back. what is a phrase, such as "the removal of /home/ada".
func CannotUndo(what string) Thing { return undo.Cannot(what) }

// Keep has the host keep things, if the job is undoable. It is for an Act or a function, and never for a Decide.
// Actions that are given the context which it returns must change nothing else. Any other action that has no
// [Action.Keeps], and is not Harmless, is listed as one that cannot be taken back.
func Keep(ctx context.Context, things ...Thing) (context.Context, error) {
	return undo.Keep(ctx, things...)
}

// Do calls Act, once the host has kept what that changes.
func (d Decision) Do(ctx context.Context) (Outcome, error) {
	ctx, err := Keep(ctx, d.Keeps...)
	if err != nil {
		return Outcome{}, err
	}
	return d.Act(ctx)
}
