// Package python runs a tree's own Python: the folders _modules, _states, _grains,
// _utils, _runners and _pillar, and files that begin with #!py.
//
// It reads that code without running it, to know the functions and their arguments.
// The code runs in the shim, a small program in shim/ that is sent to the host as
// text. This package has the shim's scripts and messages, and the engine sends them.
package python

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/modules"
)

// Folder is one in the roots that holds Python.
type Folder string

// The folders whose code runs.
const (
	Modules Folder = "_modules"
	States  Folder = "_states"
	Grains  Folder = "_grains"
	Utils   Folder = "_utils"
	Runners Folder = "_runners"
	Pillar  Folder = "_pillar"
)

// Folders lists them.
var Folders = []Folder{Modules, States, Grains, Utils, Runners, Pillar}

// File is a Python file in one of the folders.
type File struct {
	// Path is inside its root, such as "_modules/site.py", and Shown is its name in messages.
	Path, Shown, Text string
}

// Code is a tree's Python, which may be none. It is safe for concurrent use.
type Code struct {
	// Registry and Runners are the built-in ones, with the tree's own laid over them.
	Registry, Runners *modules.Registry

	files   []File
	modules map[Folder][]module
	// conditional has the functions of _modules, and says of each whether a __virtual__ may hide it.
	conditional map[string]bool
	stateNames  map[string]bool
	bundle      func() bundle
}

// module is a file at the top of a folder, or a package there.
type module struct {
	stem, shown string
	outline
}

// New reads files, of which there is at most one for each path. It runs nothing.
func New(files []File, registry, runners *modules.Registry) *Code {
	c := &Code{files: files, modules: map[Folder][]module{}, conditional: map[string]bool{}, stateNames: map[string]bool{}}
	for _, f := range files {
		folder, name, _ := strings.Cut(f.Path, "/")
		stem := strings.TrimSuffix(strings.TrimSuffix(name, "/__init__.py"), ".py")
		if !strings.ContainsAny(stem, "/.") && !strings.HasPrefix(stem, "_") {
			c.modules[Folder(folder)] = append(c.modules[Folder(folder)], module{stem, f.Shown, outlineOf(stem, f.Text)})
		}
	}
	for _, all := range c.modules {
		slices.SortFunc(all, func(a, b module) int { return strings.Compare(a.stem, b.stem) })
	}
	c.Registry = registry.Overlay(slices.Concat(c.functions(Modules, registry), c.states(registry)))
	c.Runners = runners.Overlay(c.functions(Runners, runners))
	c.bundle = sync.OnceValue(c.newBundle)
	return c
}

// IsSource reports whether a path below a folder is that of Python source.
func IsSource(name string) bool {
	return path.Ext(name) == ".py" && !strings.HasPrefix(path.Base(name), ".")
}

// Names returns, sorted, the files at the top of a folder, without ".py".
func (c *Code) Names(folder Folder) (names []string) {
	for _, m := range c.modules[folder] {
		names = append(names, m.stem)
	}
	return names
}

// Has reports whether a folder holds a module.
func (c *Code) Has(folder Folder) bool { return len(c.modules[folder]) > 0 }

// DefinesState reports whether a state is one of _states.
func (c *Code) DefinesState(name string) bool { return c.stateNames[name] }

// Conditional reports whether only the host can tell if there is such a function.
func (c *Code) Conditional(function string) bool { return c.conditional[function] }

var mention = regexp.MustCompile(`(?:['"]|\bsalt[.:])(\w+\.\w+)\b`)

// MentionedIn returns a function of _modules that a template or an argument names, or "".
func (c *Code) MentionedIn(text string) string {
	for _, match := range mention.FindAllStringSubmatch(text, -1) {
		if _, defined := c.conditional[match[1]]; defined {
			return match[1]
		}
	}
	return ""
}

// PillarSources returns, sorted, the modules of _pillar that have an ext_pillar.
func (c *Code) PillarSources() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(c.definitions(Pillar))) {
		if source, is := strings.CutSuffix(name, ".ext_pillar"); is {
			names = append(names, source)
		}
	}
	return names
}
