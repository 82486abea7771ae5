// Package carry keeps what a host's earlier tries changed. A host that starts
// over finds those changes made, and so would report none: the restart that
// waited for a new configuration file would never come.
package carry

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret"
	"github.com/sshplan/sshplan/internal/value"
)

// Note is added to the comment of a state whose changes include earlier ones.
const Note = "Changes of an earlier try of this job are included."

// Set is what the tries so far have done. It is never modified, and nil is empty. Jobs store it.
type Set struct {
	// Clock counts the results of all tries, and so orders them.
	Clock   int      `json:"clock"`
	Changes []Change `json:"changes"`
	// Acted holds, by key, when each state last ran and succeeded.
	Acted map[string]int `json:"acted,omitempty"`
	// Early holds, by [Name], when another state last made a state's change for it.
	Early map[string]int `json:"early,omitempty"`
	// Nested holds, by key, the sets of the state runs that states have started, as module.run of state.apply does.
	Nested map[string]*Set `json:"nested,omitempty"`
	// Hidden holds the pillar and secrets that may be in the changes. A later try may not know them.
	Hidden []secret.Text `json:"hidden,omitempty"`

	index sync.Once
	byKey map[string]*Change
}

// Change is all that one state has changed, and when it last did.
type Change struct {
	State result.State `json:"state"`
	At    int          `json:"at"`
}

// key survives JSON, which mends text that is not UTF-8.
func key(s *result.State) string { return strings.ToValidUTF8(s.Key(), "?") }

// Name stands for a state in another's result. It is a digest, as a key may hold a secret.
func Name(s *result.State) string { return fmt.Sprintf("%.10x", sha256.Sum256([]byte(s.Key()))) }

func (s *Set) find(state *result.State) *Change {
	if s == nil {
		return nil
	}
	s.index.Do(func() {
		s.byKey = make(map[string]*Change, len(s.Changes))
		for i := range s.Changes {
			s.byKey[key(&s.Changes[i].State)] = &s.Changes[i]
		}
	})
	return s.byKey[key(state)]
}

// Try is what one try did itself.
type Try struct {
	// States are in the order that they ran.
	States []result.State
	Inner  []Inner
	Hidden []secret.Text
}

// Inner is the set of the state runs that one state has started.
type Inner struct {
	Of  result.State
	Set *Set
}

// Inside returns the set of the state runs that a state has started.
func (s *Set) Inside(state *result.State) *Set {
	if s == nil {
		return nil
	}
	return s.Nested[key(state)]
}

// HideIn makes a scope hide what may be in the changes.
func (s *Set) HideIn(scope *secret.Scope) *secret.Scope {
	if s != nil {
		scope.Hide(s.Hidden...)
	}
	return scope
}

// With returns the set after one more try.
func (s *Set) With(try Try) *Set {
	next := &Set{Acted: map[string]int{}, Early: map[string]int{}, Nested: map[string]*Set{}}
	hidden := secret.NewScope(nil)
	s.HideIn(hidden).Hide(try.Hidden...)
	next.Hidden = hidden.Own()
	changed := map[string]bool{}
	if s != nil {
		next.Clock = s.Clock
		maps.Copy(next.Acted, s.Acted)
		maps.Copy(next.Early, s.Early)
		maps.Copy(next.Nested, s.Nested)
	}
	for _, inner := range try.Inner {
		next.Nested[key(&inner.Of)] = inner.Set
	}
	var fresh []Change
	for _, state := range try.States {
		next.Clock++
		if state.Verdict == result.True && !state.NotRun {
			next.Acted[key(&state)] = next.Clock
		}
		for _, name := range state.Early {
			next.Early[name] = next.Clock
		}
		if state.Changed() {
			fresh, changed[key(&state)] = append(fresh, Change{State: s.Merged(state), At: next.Clock}), true
		}
	}
	if s != nil {
		next.Changes = slices.DeleteFunc(slices.Clone(s.Changes), func(c Change) bool { return changed[key(&c.State)] })
	}
	if next.Changes = append(next.Changes, fresh...); len(next.Changes)+len(next.Nested) == 0 {
		return nil
	}
	return next
}

// Has reports whether a state has changed something, or another has for it.
func (s *Set) Has(state *result.State) bool { return s.changedAt(state) > 0 }

// Pending reports whether source has a change that reactor has not yet acted on.
func (s *Set) Pending(source, reactor *result.State) bool {
	return s != nil && s.changedAt(source) > s.Acted[key(reactor)]
}

func (s *Set) changedAt(state *result.State) (at int) {
	if change := s.find(state); change != nil {
		at = change.At
	}
	if s != nil && len(s.Early) > 0 {
		at = max(at, s.Early[Name(state)])
	}
	return at
}

// Merged returns a state's result with what it changed earlier.
func (s *Set) Merged(state result.State) result.State {
	change := s.find(&state)
	if change == nil {
		return state
	}
	earlier := &change.State
	if state.NotRun { // which is true only of this try
		state.NotRun, state.Skipped, state.Comment = false, false, earlier.Comment
	}
	if !state.Changed() && !state.Failed() {
		state.Started, state.Duration, state.Why = earlier.Started, earlier.Duration, earlier.Why
	}
	if len(state.Highstate) == 0 {
		state.Highstate = earlier.Highstate
	}
	state.Changes, state.Comment = mergeChanges(earlier.Changes, state.Changes), noted(state.Comment)
	return state
}

func noted(comment string) string {
	if strings.HasSuffix(comment, Note) {
		return comment
	}
	return strings.TrimSpace(comment + "\n" + Note)
}

// mergeChanges lays later changes over earlier ones. Diffs add up, and a value keeps its first "old".
func mergeChanges(earlier, later *value.Map) *value.Map {
	if earlier.Len() == 0 {
		return later
	}
	merged := earlier.Copy()
	for name, now := range later.All() {
		before, _ := earlier.Get(name)
		merged.Set(name, mergeValue(name, before, now))
	}
	return merged
}

func mergeValue(name, before, now value.Value) value.Value {
	switch now := now.(type) {
	case string:
		if first, isText := before.(string); isText && name == "diff" && !strings.HasSuffix(now, first) && !strings.HasSuffix(first, now) {
			return strings.TrimSuffix(first, "\n") + "\n" + now
		}
	case *value.Map:
		if first, isMap := before.(*value.Map); isMap && first.Has("old") && now.Has("old") {
			old, _ := first.Get("old")
			now = now.Copy()
			now.Set("old", old)
		}
		return now
	}
	return now
}

// Into returns a host's return with all earlier changes in it.
func (s *Set) Into(ret result.Return) result.Return {
	if s == nil {
		return ret
	}
	var states []result.State
	shown := map[*Change]bool{}
	for _, state := range ret.States {
		states, shown[s.find(&state)] = append(states, s.Merged(state)), true
	}
	for i := range s.Changes {
		// Those that this try did not get to, or that the files no longer have. A failed command's output is no change.
		if earlier := s.Changes[i].State; !shown[&s.Changes[i]] && (!earlier.Failed() || !earlier.Changes.Has("retcode")) {
			earlier.Verdict, earlier.Comment = result.True, noted(earlier.Comment)
			states = result.AppendState(states, earlier)
		}
	}
	return ret.WithStates(states)
}
