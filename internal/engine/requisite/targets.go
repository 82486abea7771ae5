package requisite

import (
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/text/glob"
)

// Targets is the states that a requisite names, in order. Requisites that name them alike share one,
// so that 1,000 states which require a file of 1,000 cost 2,000 steps and not a million.
type Targets struct {
	States []int
	index  int // among those of its graph
}

type finder struct {
	states        []sls.State
	byName, bySLS names // built on first use
	found         map[reference]*Targets
	shared        map[*sls.SharedRequisites]sharedTargets
	count         int
}

type reference struct{ module, pattern string }

func (f *finder) newTargets(states ...int) *Targets {
	f.count++
	return &Targets{States: states, index: f.count - 1}
}

func (f *finder) find(r sls.Requisite) *Targets {
	if f.found == nil {
		f.build()
	}
	key := reference{r.Module, r.Pattern}
	if known := f.found[key]; known != nil {
		return known
	}
	index := &f.byName
	if r.Module == "sls" {
		index = &f.bySLS
	}
	states := index.matching(r.Pattern)
	if r.Module != "sls" && r.Module != "id" {
		states = slices.DeleteFunc(states, func(i int) bool { return f.states[i].Module != r.Module })
	}
	f.found[key] = f.newTargets(states...)
	return f.found[key]
}

type sharedTargets struct {
	targets *Targets
	missing []sls.Requisite
}

func (f *finder) findAll(requisites *sls.SharedRequisites) sharedTargets {
	all, known := f.shared[requisites]
	if known {
		return all
	}
	all.targets = f.newTargets()
	for _, r := range requisites.List {
		states := f.find(r).States
		if all.targets.States = append(all.targets.States, states...); len(states) == 0 {
			all.missing = append(all.missing, r)
		}
	}
	f.shared[requisites] = all
	return all
}

func (f *finder) build() {
	byName, bySLS := map[string][]int{}, map[string][]int{}
	for i := range f.states {
		state := &f.states[i]
		bySLS[state.SLS] = append(bySLS[state.SLS], i)
		byName[state.ID] = append(byName[state.ID], i)
		if state.Name != state.ID {
			byName[state.Name] = append(byName[state.Name], i)
		}
	}
	f.byName, f.bySLS, f.found = names{states: byName}, names{states: bySLS}, map[reference]*Targets{}
	f.shared = map[*sls.SharedRequisites]sharedTargets{}
}

// names finds states by name.
type names struct {
	states map[string][]int
	sorted []string // built for the first glob
}

func (n *names) matching(pattern string) []int {
	// A name such as "[ -f x ]" is meant literally, so an exact match always counts.
	found := slices.Clone(n.states[pattern])
	if !glob.IsPattern(pattern) {
		return found
	}
	if n.sorted == nil {
		n.sorted = slices.Sorted(maps.Keys(n.states))
	}
	prefix, suffix := pattern[:strings.IndexAny(pattern, "*?[")], pattern[strings.LastIndexAny(pattern, "*?[]")+1:]
	first, _ := slices.BinarySearch(n.sorted, prefix)
	for _, name := range n.sorted[first:] {
		if !strings.HasPrefix(name, prefix) {
			break
		}
		if strings.HasSuffix(name, suffix) && glob.Match(pattern, name) {
			found = append(found, n.states[name]...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
