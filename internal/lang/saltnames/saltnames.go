// Package saltnames knows which functions and states Salt 3006 has on Linux,
// so that one which plan lacks can be told from a misspelt name.
package saltnames

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

// A list has a line "MODULE: NAME..." for each common module. Of the others, which follow, only the modules are named.
var (
	//go:embed functions.txt
	functionList string
	//go:embed states.txt
	stateList string

	functions, states = read(functionList), read(stateList)
)

func read(list string) func() map[string][]string {
	return sync.OnceValue(func() map[string][]string {
		modules := map[string][]string{}
		for line := range strings.Lines(list) {
			if module, names, isListed := strings.Cut(line, ":"); isListed {
				modules[module] = strings.Fields(names)
				continue
			}
			for module := range strings.FieldsSeq(line) {
				modules[module] = nil
			}
		}
		return modules
	})
}

// HasFunction reports whether Salt has an execution function, such as "pkg.owner".
func HasFunction(name string) bool { return has(functions(), name) }

// HasState reports whether Salt has a state function.
func HasState(name string) bool { return has(states(), name) }

func has(modules map[string][]string, name string) bool {
	module, function, _ := strings.Cut(name, ".")
	names, known := modules[module]
	return known && function != "" && (names == nil || slices.Contains(names, function))
}
