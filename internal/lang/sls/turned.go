package sls

import (
	"slices"
	"strings"
)

// SharedRequisites is those that follow a requisite on each of several states.
type SharedRequisites struct{ List []Requisite }

// turner puts requisites that were written with "_in" on the states that they point to. States that
// point to one file or glob share a list, so that 1,000 which do so to 1,000 do not make a million.
type turner struct {
	*compiler
	index *index
	// open holds, by the text of a list of requisites, the bunch that the next state with that list can join.
	open map[string]*bunch
	// joined holds the bunches of each declaration, and latest the last one on each state.
	joined map[kindOf[declaration]][]*bunch
	latest map[kindOf[chunk]]*bunch
}

type kindOf[T any] struct {
	of   *T
	kind string
}

// bunch is requisites of one kind that follow each other on the same states.
type bunch struct {
	text    string
	targets map[*chunk]bool
	shared  *SharedRequisites
}

func newTurner(c *compiler, x *index) *turner {
	return &turner{c, x, map[string]*bunch{}, map[kindOf[declaration]][]*bunch{}, map[kindOf[chunk]]*bunch{}}
}

// turn takes a state's requisites of one kind.
func (t *turner) turn(from *chunk, requisites []Requisite) {
	if len(requisites) == 0 || from.excluded {
		return
	}
	turned := Requisite{Kind: strings.TrimSuffix(requisites[0].Kind, "_in"), Module: from.Module, Pattern: from.ID, Origin: requisites[0].Origin, Turned: true}
	b, own := &bunch{text: turned.Kind, targets: map[*chunk]bool{}}, kindOf[declaration]{from.declaration, turned.Kind}
	for _, r := range requisites {
		b.text += "\x00" + r.Module + "\x00" + r.Pattern
	}
	// The states of one "names" list point to a state only once.
	earlier := t.joined[own]
	if open := t.open[b.text]; open != nil && (earlier == nil || slices.Contains(earlier, open)) {
		if earlier == nil {
			open.shared.List, t.joined[own] = append(open.shared.List, turned), []*bunch{open}
		}
		return
	}
	var targets []*chunk
	var origins []Requisite
	allMatch := true // or else each state gets its own warning
	for _, r := range requisites {
		found := t.targets(t.index, from, r)
		allMatch = allMatch && found != nil
		for _, target := range found {
			if !b.targets[target] && !slices.ContainsFunc(earlier, func(other *bunch) bool { return other.targets[target] }) {
				b.targets[target], targets, origins = true, append(targets, target), append(origins, r)
			}
		}
	}
	if len(targets) == 0 {
		return
	}
	if t.joined[own] = append(earlier, b); len(targets) > 1 && allMatch && earlier == nil {
		b.shared = &SharedRequisites{}
	}
	for i, target := range targets {
		// A later state that joined the bunch before would come out of order.
		if before := t.latest[kindOf[chunk]{target, turned.Kind}]; before != nil && t.open[before.text] == before {
			delete(t.open, before.text)
		}
		turned.Origin, turned.Shared = origins[i].Origin, b.shared
		target.Requisites, t.latest[kindOf[chunk]{target, turned.Kind}] = append(target.Requisites, turned), b
	}
	if b.shared != nil {
		t.open[b.text] = b
	}
}
