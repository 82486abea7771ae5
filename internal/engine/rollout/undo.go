package rollout

import (
	"cmp"
	"time"
)

// Undo says whether a rollout can be taken back, and when it is. What is nil is left open.
type Undo struct {
	Undoable, OnFailure *bool
	// OnLockout is how long a host waits for a fresh login before it puts itself back. Zero turns that off.
	OnLockout *time.Duration
}

// Keeps reports whether hosts keep what is needed.
func (u Undo) Keeps() bool { return isTrue(u.Undoable) || u.AfterFailure() || u.Lockout() > 0 }

// AfterFailure reports whether a host whose run fails is put back.
func (u Undo) AfterFailure() bool { return isTrue(u.OnFailure) }

// Lockout returns OnLockout, or 0.
func (u Undo) Lockout() time.Duration { return *cmp.Or(u.OnLockout, new(time.Duration)) }

func isTrue(b *bool) bool { return b != nil && *b }

// over lays a step's say over the command line's. A step that is not undoable takes none of the flags.
func (u Undo) over(flags Undo) Undo {
	if u.Undoable != nil && !*u.Undoable {
		return u
	}
	return Undo{cmp.Or(u.Undoable, flags.OnlyKeeping().Undoable), cmp.Or(u.OnFailure, flags.OnFailure), cmp.Or(u.OnLockout, flags.OnLockout)}
}

// OnlyKeeping returns what is left without the undoing that nobody asks for.
func (u Undo) OnlyKeeping() Undo {
	if !u.Keeps() {
		return Undo{}
	}
	return Undo{Undoable: new(true)}
}
