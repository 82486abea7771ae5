package sls

import (
	"context"
	"slices"
)

// HashAhead begins to hash small files in the background, so that this overlaps with a host's work. Only the first call for
// a list has an effect. It starts at the list's end, as the caller will start at its beginning, and notes no file as read.
func (t *Tree) HashAhead(ctx context.Context, s Scope, saltURLs []string) {
	files := hostFiles{t, s}
	first, err := files.locate(saltURLs[0])
	if _, begun := t.states.hashedAhead.LoadOrStore(first, true); begun || err != nil {
		return
	}
	go func() {
		for _, url := range slices.Backward(saltURLs) {
			if ctx.Err() != nil {
				return
			}
			if _, f, err := files.find(url); err == nil && f.isSmall {
				_, _ = f.hash() // whoever needs the file gets the error
			}
		}
	}()
}
