// Package reference describes functions, states, steps and runners from their
// own declarations: as text, as data, and as the pages in docs/reference/modules.
package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// kind says where a name is written. One name may be of several kinds, as cmd.run is.
type kind string

const (
	step     kind = "step"
	state    kind = "state"
	function kind = "function"
	runner   kind = "runner"
	topic    kind = "topic"
)

var kinds = []kind{step, state, function, runner, topic}

var headings = map[kind]string{
	step:     "Steps, for plans",
	state:    "States, for state files",
	function: "Functions, for 'plan exec', salt.function and templates",
	runner:   "Runners, for salt.runner",
	topic:    "What every state and step takes",
}

type entry struct {
	*signature.Signature
	kind kind
}

func (e entry) names() []string { return append([]string{e.Name}, e.Aliases...) }

func (e entry) module() string { return moduleOf(e.Name) }

func moduleOf(name string) string {
	module, _, _ := strings.Cut(name, ".")
	return module
}

// Entries are sorted by kind, then by name.
type Entries []entry

// Of returns all that can be looked up.
func Of(registry, runners *modules.Registry) Entries {
	var all Entries
	collect := func(k kind, names []string, describe func(string) (*signature.Signature, error)) {
		for _, name := range names {
			if s, err := describe(name); err == nil && s.Name == name {
				all = append(all, entry{s, k})
			}
		}
	}
	isStep := func(name string) bool { return moduleOf(name) == "salt" }
	collect(step, slices.DeleteFunc(registry.StateNames(), func(name string) bool { return !isStep(name) }), registry.State)
	collect(state, slices.DeleteFunc(registry.StateNames(), isStep), registry.State)
	collect(function, registry.FunctionNames(), registry.Function)
	collect(runner, runners.FunctionNames(), runners.Function)
	return append(all, entry{&requisites, topic}, entry{&guards, topic})
}

func (all Entries) where(wanted func(entry) bool) Entries {
	return slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !wanted(e) })
}

func (all Entries) ofKind(k kind) Entries {
	return all.where(func(e entry) bool { return e.kind == k })
}

// Find looks up a name, a module, a kind such as "runners", a glob, or an argument of every state.
func (all Entries) Find(query string) (Entries, error) {
	found := all.where(func(e entry) bool {
		return query == string(e.kind)+"s" || slices.ContainsFunc(e.names(), func(name string) bool {
			return glob.Match(query, name) || query == moduleOf(name)
		})
	})
	if len(found) == 0 {
		found = all.ofKind(topic).where(func(e entry) bool {
			return slices.ContainsFunc(e.Params, func(p signature.Param) bool { return p.Name == query || slices.Contains(p.Aliases, query) })
		})
	}
	if len(found) > 0 {
		return found, nil
	}
	list := "'plan doc' lists all that there is"
	if module := moduleOf(query); slices.Contains(all.Names(), module) {
		list = "'plan doc " + module + "' lists that module"
	}
	return nil, fmt.Errorf("there is no function, state or module '%s'%s\n%s.", query, suggest.Hint(query, all.Names()), list)
}

// Names returns, sorted, the names and modules that Find knows.
func (all Entries) Names() []string {
	var names []string
	for _, e := range all {
		for _, name := range e.names() {
			names = append(names, name, moduleOf(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Data returns a map from each kind to its entries by name.
func (all Entries) Data() *value.Map {
	document := value.NewMap()
	for _, k := range kinds {
		byName := value.NewMap()
		for _, e := range all.ofKind(k) {
			args := value.NewList()
			for _, p := range e.Params {
				args.Append(value.MapOf("name", p.Name, "aliases", value.Strings(p.Aliases), "type", p.Type,
					"required", p.Required, "default", p.Default, "help", p.Help))
			}
			byName.Set(e.Name, value.MapOf("help", e.Help, "aliases", value.Strings(e.Aliases), "args", args, "ignores", value.Strings(e.Ignores), "undo", e.Undo))
		}
		document.Set(string(k)+"s", byName)
	}
	return document
}

// terms returns a text such as "integer, default 5".
func terms(p signature.Param) string {
	switch {
	case p.Required:
		return p.Type + ", required"
	case p.Default != "":
		return p.Type + ", default " + p.Default
	}
	return p.Type
}
