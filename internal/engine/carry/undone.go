package carry

import (
	"slices"

	"github.com/sshplan/sshplan/internal/result"
)

// Without returns the try less the states whose changes were undone, by [Name], and less the states that did so.
func (t Try) Without(undone map[string]bool) Try {
	if undone != nil {
		t.States = slices.DeleteFunc(slices.Clone(t.States), func(s result.State) bool { return s.Module == "undo" || undone[Name(&s)] })
	}
	return t
}

// Without is as that of a [Try].
func (s *Set) Without(undone map[string]bool) *Set {
	if s == nil || len(undone) == 0 {
		return s
	}
	next := &Set{Clock: s.Clock, Acted: s.Acted, Early: s.Early, Nested: s.Nested, Hidden: s.Hidden}
	next.Changes = slices.DeleteFunc(slices.Clone(s.Changes), func(c Change) bool { return undone[Name(&c.State)] })
	return next
}
