package sls

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
)

var requisiteKinds = []value.Value{
	"require", "require_any", "watch", "watch_any", "onchanges", "onchanges_any",
	"onfail", "onfail_any", "onfail_all", "prereq", "listen",
}

var reverseKinds = []value.Value{"require_in", "watch_in", "onchanges_in", "onfail_in", "prereq_in", "listen_in"}

// notUsed is what "use" does not copy. As in Salt's requisite_in, it does copy listen and the _any forms.
var notUsed = []value.Value{
	"name", "names", "order", "state", "use", "use_in", "require", "require_in", "watch", "watch_in",
	"onchanges", "onchanges_in", "onfail", "onfail_in", "onfail_stop", "prereq", "prereq_in",
}

func isRequisite(key value.Value) bool { return slices.Contains(requisiteKinds, key) }

// readRequisites reads one list of "MODULE: ID" and bare IDs.
func (c *compiler) readRequisites(b *block, args *value.Map, key value.Value) []Requisite {
	list, _ := args.Get(key)
	var all []Requisite
	add := func(module string, pattern value.Value, at value.Origin) {
		r := Requisite{Kind: value.Str(key), Module: module, Pattern: value.Text(pattern, at), Origin: orOrigin(at, args.KeyOrigin(key))}
		switch plain, _, hasDot := strings.Cut(module, "."); {
		case hasDot && isRequisite(key) && key != "listen" && !slices.Contains(strictRequisites, key):
			r.Module = plain // as Salt's trim_req does
			all = append(all, r)
		case hasDot:
			c.faults.Add(r.Origin, "Invalid requisite type '%s' in state '%s', in SLS '%s'. Requisite types must not contain dots, did you mean '%s'?", module, b.id, b.sls, plain)
		case pattern == nil && module != "id" && isRequisite(key):
			c.warnAt(r.Origin, "%s of '%s' has nothing after '%s:'; as in Salt, that entry is ignored", key, b.id, module)
		case !isName(pattern):
			c.faults.Add(r.Origin, "Illegal requisite under '%s' in state '%s', in SLS '%s': expected 'MODULE: ID' or an ID", key, b.id, b.sls)
		default:
			all = append(all, r)
		}
	}
	for entry, at := range items(list, args.Origin(key)) {
		pairs, isMap := entry.(*value.Map)
		if !isMap {
			add("id", entry, at)
		}
		for module, pattern := range pairs.All() {
			add(value.Str(module), pattern, pairs.Origin(module))
		}
	}
	return all
}

// take removes a list of requisites from a chunk's arguments, and returns it.
func (c *compiler) take(ch *chunk, key value.Value) []Requisite {
	if !ch.Args.Has(key) {
		return nil
	}
	defer ch.Args.Delete(key)
	return c.readRequisites(ch.block, ch.Args, key)
}

func (c *compiler) resolveRequisites(chunks []*chunk, files []*stateFile) {
	index := newIndex(chunks)
	bundles := newBundles(files, index)
	c.resolveUse(chunks, index)
	for _, ch := range chunks {
		for _, key := range ch.Args.Keys() {
			if isRequisite(key) {
				ch.Requisites = append(ch.Requisites, bundles.expand(ch, c.take(ch, key))...)
			}
		}
	}
	turner := newTurner(c, index)
	for _, ch := range chunks {
		for _, key := range reverseKinds {
			turner.turn(ch, bundles.expand(ch, c.take(ch, key)))
		}
	}
}

// targets returns what "use" or a requisite with "_in" points to. Where Salt
// passes over one that points to nothing, that is a warning, and else a fault.
func (c *compiler) targets(index *index, from *chunk, r Requisite) []*chunk {
	if from.excluded {
		return nil
	}
	found := index.find(r)
	switch {
	case found != nil:
	case r.Module == "id" || r.Module == "sls" || strings.HasPrefix(r.Kind, "use"):
		c.warnAt(r.Origin, "%s of '%s' has no effect: nothing matches '%s: %s'", r.Kind, from.ID, r.Module, r.Pattern)
	default:
		c.cannotExtend(r.Pattern, from.Saltenv, from.SLS, r.Origin)
	}
	return found
}

// resolveUse copies arguments as they were written, so "use" does not chain.
func (c *compiler) resolveUse(chunks []*chunk, index *index) {
	borrowed := map[*chunk][]*declaration{}
	for _, ch := range chunks {
		for _, r := range c.take(ch, "use") {
			for _, model := range c.targets(index, ch, r) {
				borrowed[ch] = append(borrowed[ch], model.declaration)
			}
		}
		for _, r := range c.take(ch, "use_in") {
			for _, user := range c.targets(index, ch, r) {
				borrowed[user] = append(borrowed[user], ch.declaration)
			}
		}
	}
	for ch, models := range borrowed {
		for _, model := range slices.Backward(slices.Compact(models)) { // The last model wins.
			for key, v := range model.args.All() {
				if !ch.Args.Has(key) && !slices.Contains(notUsed, key) {
					ch.Args.SetAt(key, v, model.args.KeyOrigin(key), model.args.Origin(key))
				}
			}
		}
	}
}

// index finds chunks without a search.
type index struct {
	all                 []*chunk
	byID, byName, bySLS map[string][]*chunk
}

func newIndex(chunks []*chunk) *index {
	x := &index{chunks, map[string][]*chunk{}, map[string][]*chunk{}, map[string][]*chunk{}}
	for _, ch := range chunks {
		x.byID[ch.ID] = append(x.byID[ch.ID], ch)
		x.byName[ch.Name] = append(x.byName[ch.Name], ch)
		x.bySLS[ch.SLS] = append(x.bySLS[ch.SLS], ch)
	}
	return x
}

// find tries the pattern as an ID, then as a name, and then as a glob of either.
func (x *index) find(r Requisite) []*chunk {
	if r.Module == "sls" {
		if found := x.bySLS[r.Pattern]; found != nil || !glob.IsPattern(r.Pattern) {
			return found
		}
		return filter(x.all, func(ch *chunk) bool { return glob.Match(r.Pattern, ch.SLS) })
	}
	if same := x.byID[r.Pattern]; r.Module == "id" && same != nil {
		r.Module = same[0].Module // Salt's requisite_in takes only the first module of a bare ID.
	}
	inModule := func(ch *chunk) bool { return r.Module == "id" || ch.Module == r.Module }
	found := filter(x.byID[r.Pattern], inModule)
	if found == nil {
		found = filter(x.byName[r.Pattern], inModule)
	}
	if found == nil && glob.IsPattern(r.Pattern) {
		found = filter(x.all, func(ch *chunk) bool {
			return inModule(ch) && (glob.Match(r.Pattern, ch.ID) || glob.Match(r.Pattern, ch.Name))
		})
	}
	return found
}

func filter(chunks []*chunk, keep func(*chunk) bool) (kept []*chunk) {
	for _, ch := range chunks {
		if keep(ch) {
			kept = append(kept, ch)
		}
	}
	return kept
}
