package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/peers"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

const accumulatedState = "file.accumulated"

func registerAccumulated(r *modules.Registry) {
	addState(r, modules.State[accumulatedArgs]{
		Name: accumulatedState, Decide: decideAccumulated,
		Help: "Gathers text for a later file.blockreplace, or for the variable accumulator in the template of a later file.managed. Name that state in require_in or watch_in.",
	})
}

type accumulatedArgs struct {
	Name     string        `salt:"name,required" help:"The key in accumulator."`
	Filename string        `salt:"filename,required" help:"The name of the file that gets the text."`
	Text     modules.Value `salt:"text,required" help:"An item, or a list of them. Equal items are kept once."`
}

func (a accumulatedArgs) Validate() error {
	if a.Text == nil {
		return errors.New("No text supplied for accumulator")
	}
	return nil
}

func argument(state peers.State, name string) modules.Value {
	v, _ := state.Args.Get(name)
	return v
}

// accumulatorsOf returns the file.accumulated states for a file.
func accumulatorsOf(c *modules.Call, filename string) []peers.State {
	run, isRun := c.Files.(peers.Source)
	if !isRun {
		return nil
	}
	return slices.DeleteFunc(run.Peers(accumulatedState), func(state peers.State) bool { return argument(state, "filename") != filename })
}

// decideAccumulated only checks: the states that use the text take it from this one's declaration.
func decideAccumulated(_ context.Context, c *modules.Call, a accumulatedArgs) (modules.Decision, error) {
	all := accumulatorsOf(c, a.Filename)
	at := slices.IndexFunc(all, func(state peers.State) bool { return state.ID == c.ID && value.Equal(argument(state, "text"), a.Text) })
	switch {
	case at < 0:
		return modules.Decision{}, errors.New("file.accumulated works only as a state of its own, whose arguments have no slots")
	case !slices.ContainsFunc(all[at].NeededBy, func(other peers.Dependent) bool { return other.Module == "file" }):
		return modules.Decision{}, fmt.Errorf("Orphaned accumulator %s in %s:%s: name the file's state in require_in or watch_in", a.Name, c.SLS, c.ID)
	}
	return decide.Settled("Accumulator %s for file %s was charged by text", a.Name, a.Filename)
}

// gather returns the items of the accumulators that have run, as lists by name.
func gather(accumulators []peers.State) *modules.Map {
	lists, seen := value.NewMap(), map[[2]string]bool{}
	for _, state := range accumulators {
		if !state.Ran {
			continue
		}
		name := argument(state, "name")
		if !lists.Has(name) {
			lists.Set(name, value.NewList())
		}
		list, _ := lists.Get(name)
		for _, item := range value.Listed(argument(state, "text")) {
			if key := [2]string{value.Str(name), value.Repr(item)}; !seen[key] {
				seen[key] = true
				list.(*value.List).Append(value.Clone(item))
			}
		}
	}
	return lists
}

// withAccumulator adds the variable accumulator, if there is text for a file.
func (a templateArgs) withAccumulator(c *modules.Call, filename string) templateArgs {
	if !a.Template.jinja {
		return a
	}
	if lists := gather(accumulatorsOf(c, filename)); lists.Len() > 0 {
		a.Context = cmp.Or(a.Context, value.NewMap()).Copy()
		a.Context.Set("accumulator", lists)
	}
	return a
}

// withAccumulatedLines adds to a block the accumulators that this state needs or, if it needs none, all those of its file.
func withAccumulatedLines(c *modules.Call, filename, block string) string {
	all := accumulatorsOf(c, filename)
	needed := value.NewMap()
	for _, state := range all {
		if state.Ran && slices.Contains(state.NeededBy, peers.Dependent{Module: "file", ID: c.ID}) {
			needed.Set(argument(state, "name"), true)
		}
	}
	var lines []string
	if block != "" {
		lines = append(lines, block)
	}
	for name, items := range gather(all).All() {
		if needed.Len() == 0 || needed.Has(name) {
			lines = append(lines, textsOf(items)...)
		}
	}
	return strings.Join(lines, "\n")
}
