package sls

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sshplan/sshplan/internal/value"
)

// chunk is a state on its way: one name of one declaration.
type chunk struct {
	State
	block       *block
	declaration *declaration
	order       value.Value
	namePlace   int // in "names", from 1
	excluded    bool
}

// expand makes a chunk of each declaration, or of each of its names.
func (c *compiler) expand(excluded exclusions) []*chunk {
	var chunks []*chunk
	for _, b := range c.blocks {
		for i := range b.declarations {
			d := &b.declarations[i]
			model := chunk{block: b, declaration: d, excluded: excluded.has(b), State: State{
				Module: d.module, Function: d.function, ID: b.id, SLS: b.sls, Saltenv: b.env, Origin: d.origin,
			}}
			chunks = append(chunks, c.expandNames(model)...)
		}
	}
	return chunks
}

func (c *compiler) expandNames(model chunk) []*chunk {
	args := model.declaration.args
	names, _ := args.Get("names")
	var chunks []*chunk
	seen := map[string]bool{}
	for entry, at := range items(names, args.Origin("names")) {
		if identity := value.Repr(entry) + at.Spelling; !seen[identity] {
			seen[identity] = true
			name, own := c.readNamesEntry(entry, at)
			model.namePlace++
			chunks = append(chunks, c.named(model, name, at, own))
		}
	}
	if chunks != nil {
		return chunks
	}
	given, _ := args.Get("name")
	name, isText := given.(string)
	if isText {
		return []*chunk{c.named(model, name, args.Origin("name"), nil)}
	}
	if given != nil {
		c.warnAt(args.KeyOrigin("name"), "the name of '%s' is a %s, so as in Salt the ID is used instead; put the name in quotes", model.ID, value.TypeName(given))
	}
	return []*chunk{c.named(model, model.ID, model.block.origin, nil)}
}

// readNamesEntry reads NAME, or NAME with a list of arguments of its own.
func (c *compiler) readNamesEntry(entry value.Value, at value.Origin) (name string, own []*value.Map) {
	if m, ok := entry.(*value.Map); ok && m.Len() == 1 {
		var list value.Value
		entry, list = m.At(0)
		at = m.KeyOrigin(entry)
		for item, itemAt := range items(list, at) {
			args, ok := item.(*value.Map)
			if !ok {
				c.faults.Add(itemAt, "An entry of 'names' may only have arguments ('- key: value') below it; if the name holds ': ', put it in quotes")
			}
			own = append(own, args)
		}
	}
	if !isName(entry) {
		c.faults.Add(at, "An entry of 'names' is not a name")
	}
	return value.Text(entry, at), own
}

func (c *compiler) named(ch chunk, name string, at value.Origin, own []*value.Map) *chunk {
	at.Spelling = ""
	ch.Args = value.NewMap()
	ch.Args.SetAt("name", name, at, at)
	if ch.declaration.autoOrder != 0 {
		ch.order = ch.declaration.autoOrder
	}
	for i, args := range append([]*value.Map{ch.declaration.args}, own...) {
		for key, v := range args.All() {
			switch {
			case key == "order":
				ch.order = c.order(v, args.Origin(key))
			case key == "state":
				c.warnAt(args.KeyOrigin(key), "the argument 'state' of '%s' is ignored, as in Salt", ch.ID)
			case key == "name" && i > 0:
				name = value.Text(v, args.Origin(key))
				ch.Args.SetAt(key, name, at, at)
			case key != "names" && key != "name":
				ch.Args.SetAt(key, v, args.KeyOrigin(key), args.Origin(key))
			}
		}
	}
	ch.Name = name
	return &ch
}

// order reads a quoted number as that number. Salt takes it, like any unknown word, for "after the numbered states".
func (c *compiler) order(v value.Value, at value.Origin) value.Value {
	word, isText := v.(string)
	if !isText || word == "first" || word == "last" {
		return v
	}
	if n, err := strconv.Atoi(word); err == nil {
		return n
	}
	c.warnAt(at, "order must be a number, first or last; with '%s' the state runs after the others, as in Salt", word)
	return v
}

// inOrder sorts as Salt's order_chunks does: by order, and then by module, name and function.
func inOrder(chunks []*chunk) []State {
	chunks = slices.DeleteFunc(chunks, func(ch *chunk) bool { return ch.excluded })
	ceiling := 1
	for _, ch := range chunks {
		if n, ok := ch.order.(int); ok && n >= ceiling {
			ceiling = n + 100
		}
	}
	type ranked struct {
		rank float64
		*chunk
	}
	all := make([]ranked, len(chunks))
	for i, ch := range chunks {
		all[i] = ranked{ch.rank(float64(ceiling)), ch}
	}
	slices.SortStableFunc(all, func(a, b ranked) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return cmp.Compare(a.Module+a.Name+a.Function, b.Module+b.Name+b.Function)
	})
	states := make([]State, len(all))
	for i, r := range all {
		states[i] = r.State
		states[i].rank = r.rank
	}
	return states
}

// rank places a chunk on the number line. Ceiling lies above every order that is a number.
func (ch *chunk) rank(ceiling float64) float64 {
	const toLast, perName = 1_000_000, 10_000.0
	rank := ceiling
	switch order := ch.order.(type) {
	case int:
		rank = float64(order)
	case float64:
		rank = order
	case string:
		switch order {
		case "first":
			rank = 0
		case "last":
			rank += toLast
		}
	}
	if rank += float64(ch.namePlace) / perName; rank < 0 {
		rank += ceiling + toLast
	}
	return rank
}
