// Package requisite runs states in the order that their requisites ask for, and
// decides which of them run at all, as Salt's State.call_chunk does. A host's
// states and a plan's steps both go through it.
package requisite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/text/suggest"
)

const (
	prereq    = "prereq"
	listen    = "listen"
	onfail    = "onfail"
	onchanges = "onchanges"
	// prerequired is the other end of a prereq: the state that must run first.
	prerequired = "prerequired"
)

// Salt runs a state's requisites in this order of kinds.
var kinds = []string{
	"require", "require_any", "watch", "watch_any", prereq,
	"onfail", "onfail_any", "onfail_all", "onchanges", "onchanges_any", prerequired, listen,
}

// Graph is a list of states with their requisites resolved. States are named by index.
type Graph struct {
	States  []sls.State
	edges   [][]edge
	missing [][]sls.Requisite
	// lists counts the edges' distinct Targets.
	lists int
	// hints holds what Explain has found, as many states may make one mistake.
	hints map[reference]string
}

type edge struct {
	kind    string
	targets *Targets
	turned  bool
}

// orders reports whether the edge's targets must have run first.
func (e edge) orders() bool { return e.kind != listen && e.kind != prereq }

func (e edge) hasAny(marked []bool) bool {
	return slices.ContainsFunc(e.targets.States, func(state int) bool { return marked[state] })
}

// NewGraph resolves requisites. Each distinct one is resolved once.
func NewGraph(states []sls.State) *Graph {
	g := &Graph{States: states, edges: make([][]edge, len(states)), missing: make([][]sls.Requisite, len(states)), hints: map[reference]string{}}
	index := finder{states: states}
	for i := range states {
		for _, requisite := range states[i].Requisites {
			targets := index.find(requisite)
			g.add(i, requisite, targets, &index)
			if len(targets.States) == 0 {
				g.missing[i] = append(g.missing[i], requisite)
			}
			if requisite.Shared != nil {
				shared := index.findAll(requisite.Shared)
				g.add(i, requisite, shared.targets, &index)
				g.missing[i] = append(g.missing[i], shared.missing...)
			}
		}
	}
	g.lists = index.count
	for _, edges := range g.edges {
		slices.SortStableFunc(edges, func(a, b edge) int {
			return cmp.Compare(slices.Index(kinds, a.kind), slices.Index(kinds, b.kind))
		})
	}
	return g
}

func (g *Graph) add(state int, r sls.Requisite, targets *Targets, index *finder) {
	if len(targets.States) == 0 {
		return
	}
	g.edges[state] = append(g.edges[state], edge{r.Kind, targets, r.Turned})
	if r.Kind == prereq {
		back := edge{kind: prerequired, targets: index.newTargets(state)}
		for _, target := range targets.States {
			g.edges[target] = append(g.edges[target], back)
		}
	}
}

// Missing returns the requisites of a state that match nothing.
func (g *Graph) Missing(state int) []sls.Requisite { return g.missing[state] }

// Needs returns the states that must have run before a state does, in lists that other states may share.
func (g *Graph) Needs(state int) []*Targets {
	var needs []*Targets
	for _, e := range g.edges[state] {
		if e.orders() {
			needs = append(needs, e.targets)
		}
	}
	return needs
}

// Required returns what each of a state's "require" names.
func (g *Graph) Required(state int) []*Targets {
	var required []*Targets
	for _, e := range g.edges[state] {
		if e.kind == "require" {
			required = append(required, e.targets)
		}
	}
	return required
}

// Conditional reports whether a state runs only if another changes or fails.
func (g *Graph) Conditional(state int) bool {
	return slices.ContainsFunc(g.edges[state], func(e edge) bool { return strings.HasPrefix(e.kind, "on") || e.kind == prereq })
}

// FailsWith reports whether a state cannot run if those marked as failing fail.
func (g *Graph) FailsWith(state int, failing []bool) bool {
	return slices.ContainsFunc(g.edges[state], func(e edge) bool {
		return slices.Contains([]string{"require", "watch", "onchanges", prerequired}, e.kind) && e.hasAny(failing)
	})
}

// Order returns the states in the order that they are expected to run, and those that close a cycle.
func (g *Graph) Order() (order, cyclic []int) {
	const entered, left = 1, 2
	marks := make([]uint8, len(g.States))
	passed := make([]int, g.lists) // how many of each list's first states have been left
	var visit func(state int)
	visit = func(state int) {
		marks[state] = entered
		for _, e := range g.edges[state] {
			if !e.orders() {
				continue
			}
			for i := passed[e.targets.index]; i < len(e.targets.States); i++ {
				need := e.targets.States[i]
				switch marks[need] {
				case 0:
					visit(need)
				case entered:
					cyclic = append(cyclic, state)
				}
				if marks[need] == left && passed[e.targets.index] == i {
					passed[e.targets.index]++
				}
			}
		}
		marks[state] = left
		order = append(order, state)
	}
	for state := range g.States {
		if marks[state] == 0 {
			visit(state)
		}
	}
	return order, cyclic
}

// Only returns the states with an ID, and all that they have requisites on. As in Salt's state.sls_id, nothing listens.
func (g *Graph) Only(id string) []sls.State {
	keep, followed := make([]bool, len(g.States)), make([]bool, g.lists)
	var include func(state int)
	include = func(state int) {
		if !keep[state] {
			keep[state] = true
			for _, e := range g.edges[state] {
				if e.kind != listen && !followed[e.targets.index] {
					followed[e.targets.index] = true
					for _, target := range e.targets.States {
						include(target)
					}
				}
			}
		}
	}
	var kept []sls.State
	for state := range g.States {
		if g.States[state].ID == id {
			include(state)
		}
	}
	for state := range g.States {
		if keep[state] {
			s := g.States[state]
			s.Requisites = slices.DeleteFunc(slices.Clone(s.Requisites), func(r sls.Requisite) bool { return r.Kind == listen })
			kept = append(kept, s)
		}
	}
	return kept
}

func isNeeded(r sls.Requisite) bool { return r.Kind != listen }

func isOnfail(kind string) bool { return strings.HasPrefix(kind, "onfail") }

// HandlersOf marks the states that run because a state fails: those with an onfail
// on it or on what it takes down, and those with an onchanges on one of these.
func (g *Graph) HandlersOf(state int) []bool {
	failing, handlers := make([]bool, len(g.States)), make([]bool, len(g.States))
	failing[state] = true
	order, _ := g.Order()
	for _, i := range order {
		failing[i] = failing[i] || g.FailsWith(i, failing)
		handlers[i] = slices.ContainsFunc(g.edges[i], func(e edge) bool {
			return (isOnfail(e.kind) && e.hasAny(failing)) || (strings.HasPrefix(e.kind, "onchanges") && e.hasAny(handlers))
		})
	}
	return handlers
}

// IsHandler reports whether a state has an onfail on another.
func (g *Graph) IsHandler(state int) bool {
	return slices.ContainsFunc(g.edges[state], func(e edge) bool { return isOnfail(e.kind) })
}

// FollowsFailure reports whether a state is a handler, or has an onchanges on one.
func (g *Graph) FollowsFailure(state int) bool {
	return g.IsHandler(state) || slices.ContainsFunc(g.edges[state], func(e edge) bool {
		return strings.HasPrefix(e.kind, "onchanges") && slices.ContainsFunc(e.targets.States, g.IsHandler)
	})
}

// Handled reports whether another state has an onfail on this one.
func (g *Graph) Handled(state int) bool {
	return slices.ContainsFunc(g.edges, func(edges []edge) bool {
		return slices.ContainsFunc(edges, func(e edge) bool { return isOnfail(e.kind) && slices.Contains(e.targets.States, state) })
	})
}

// Explain says that a requisite matches nothing, and offers the nearest name.
func (g *Graph) Explain(missing sls.Requisite) string {
	key := reference{missing.Module, missing.Pattern}
	if g.hints[key] == "" {
		g.hints[key] = g.hint(key)
	}
	return missing.Kind + ": " + g.hints[key]
}

func (g *Graph) hint(missing reference) string {
	var known []string
	for i := range g.States {
		switch state := &g.States[i]; {
		case missing.module == "sls":
			known = append(known, state.SLS)
		case state.ID == missing.pattern:
			return fmt.Sprintf("'%s' is a %s state, not a %s state", state.ID, state.Module, missing.module)
		default:
			known = append(known, state.ID)
		}
	}
	return fmt.Sprintf("no state matches '%s: %s'%s", missing.module, missing.pattern, suggest.Hint(missing.pattern, known))
}
