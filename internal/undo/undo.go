// Package undo is what a host keeps so that a job can be taken back: the kinds of thing that modules
// declare, the scripts that keep them and put them back, and what the host's answers mean.
//
// The host's store is the truth. It holds the shell text of each kind too, so a host can put things back alone.
package undo

import (
	"context"
	"embed"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// The limits of what one host keeps, for all jobs together.
const (
	MaxSize = 2 << 30
	MaxAge  = 14 * 24 * time.Hour
	// Reserve is the room that keeping leaves free on the store's file system.
	Reserve = 64 << 20
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	storeScript   = shell.Load(scripts, "store")
	keepScript    = shell.Load(scripts, "keep")
	restoreScript = shell.Load(scripts, "restore")
	filesScript   = shell.Load(scripts, "files")
)

// Kind says how one kind of thing is kept and put back.
//
// Script is sh that only defines functions. They run as the login, each in a subshell, with $subject and $data
// of the [Thing], and with $entry, a private folder. A status other than 0 is a failure, and stderr says why.
// Only restore must be there.
//
//	each      calls "thing SUBJECT [DATA]" for each thing that the subject stands for
//	check     changes nothing, as a test run calls it too; it has no $entry
//	save      copies what restore needs to $entry/saved, which it may make a file or a folder
//	state     prints how the thing stands, the same text whenever it stands the same
//	acted     runs once, when the state that changes the thing has ended
//	same      tells whether the states "$1" and "$2" count as equal; by default, only equal texts do
//	restore   puts the thing back; it must be safe to run twice, unless the kind is Once
//
// The files before and made in $entry hold what state printed before the change, and right after it. Without
// state, restore always runs. With it, restore runs only if the thing differs from before, and must end that.
//
// check and save may call "room KIB", which fails if so much cannot be kept. They and restore may call
// "cannot TEXT" for a part that stays as it is: the host is then never said to be as before.
type Kind struct {
	// Name is one word for people, such as "service".
	Name   string
	Script string
	// Alone lets a host put the thing back by itself, when a job has locked the operator out.
	Alone bool
	// Once is set if restore must never run twice.
	Once bool
	// Last makes restore run after all others, once for each subject, and whenever something of its state run was put back.
	Last bool
}

// Thing is something that is about to change. The zero value says that an action changes nothing that needs putting back.
type Thing struct {
	Kind *Kind
	// Subject names it to people and to the Kind. Data is for the Kind alone, and may be secret.
	Subject, Data string
}

// note is the kind of what is only listed. Its subject is the text.
var note = &Kind{Name: "note"}

// Cannot stands for a change that cannot be taken back.
func Cannot(what string) Thing { return Thing{Kind: note, Subject: what} }

// IsNote reports whether the thing is from [Cannot].
func (t Thing) IsNote() bool { return t.Kind == note }

// Keeper has a host keep things.
type Keeper interface {
	Keep(ctx context.Context, things []Thing) error
}

type (
	keeperKey  struct{}
	coveredKey struct{}
)

// With returns the context of a state's or function's work. k may be nil.
func With(ctx context.Context, k Keeper) context.Context {
	if k == nil && !IsOn(ctx) {
		return ctx
	}
	return context.WithValue(context.WithValue(ctx, keeperKey{}, k), coveredKey{}, false)
}

// IsOn reports whether the work is to be undoable.
func IsOn(ctx context.Context) bool { return ctx.Value(keeperKey{}) != nil }

// Keep has things kept, and returns a context whose actions change nothing else.
func Keep(ctx context.Context, things ...Thing) (context.Context, error) {
	k, isOn := ctx.Value(keeperKey{}).(Keeper)
	if !isOn || len(things) == 0 {
		return ctx, nil
	}
	return context.WithValue(ctx, coveredKey{}, true), k.Keep(ctx, things)
}

// IsCovered reports whether ctx is from [Keep].
func IsCovered(ctx context.Context) bool { return ctx.Value(coveredKey{}) == true }
