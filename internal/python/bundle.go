package python

import (
	"embed"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// The patterns leave out the caches that tools put beside the source.
//
//go:embed shim/plan_shim/*.py shim/salt/*.py shim/salt/*/*.py shim/salt/*/*/*.py
var shim embed.FS

// bundle is all that Python starts with.
type bundle struct {
	// Shim and Texts hold the shim's files and the tree's, by path. Shown has the latter's names in messages.
	Shim  map[string]string `json:"shim"`
	Texts map[string]string `json:"texts"`
	Shown map[string]string `json:"shown"`
	// Provides has, for each module of each folder, the files that may define it.
	Provides map[Folder]map[string][]string `json:"provides"`
	// Builtin has the names of plan's own functions, states and runners.
	Builtin map[Folder][]string `json:"builtin"`

	// Digest is that of all the above.
	Digest       string `json:"digest"`
	OnController bool   `json:"on_controller"`
	// Facts is what _grains are given, as JSON.
	Facts string `json:"facts,omitempty"`
}

func (c *Code) newBundle() bundle {
	b := bundle{Shim: map[string]string{}, Texts: map[string]string{}, Shown: map[string]string{}, Provides: map[Folder]map[string][]string{}}
	_ = fs.WalkDir(shim, "shim", func(name string, _ fs.DirEntry, _ error) error { // embedded files can always be read
		if text, err := shim.ReadFile(name); err == nil {
			b.Shim[strings.TrimPrefix(name, "shim/")] = string(text)
		}
		return nil
	})
	for _, f := range c.files {
		b.Texts[f.Path], b.Shown[f.Path] = f.Text, f.Shown
	}
	for folder, all := range c.modules {
		b.Provides[folder] = map[string][]string{}
		for _, m := range all {
			for _, name := range m.names {
				b.Provides[folder][name] = append(b.Provides[folder][name], m.stem)
			}
		}
	}
	builtin := c.Registry.Base()
	states := builtin.StateNames()
	for _, name := range builtin.StateNames() {
		module, _, _ := strings.Cut(name, ".")
		if watch := module + "." + watchFunction; builtin.Watches(name) && !slices.Contains(states, watch) {
			states = append(states, watch)
		}
	}
	b.Builtin = map[Folder][]string{Modules: builtin.FunctionNames(), States: states, Runners: c.Runners.Base().FunctionNames()}
	// A job that is handed over has its files in another place, and they are still the same code.
	same := b
	same.Shown = nil
	b.Digest = digestOf(same.encode())
	return b
}

func (b bundle) encode() []byte {
	encoded, _ := json.Marshal(b) // texts always encode
	return encoded
}

// interpreter returns sh that defines the function "interpret". A host is not sent the code that is for the controller.
func (b bundle) interpreter() string {
	if !b.OnController {
		b = b.without(Runners, Pillar)
	}
	return interpreterScript.With(shell.Vars{"bundle": string(b.encode())})
}

func (b bundle) without(folders ...Folder) bundle {
	texts := map[string]string{}
	for path, text := range b.Texts {
		if folder, _, _ := strings.Cut(path, "/"); !slices.Contains(folders, Folder(folder)) {
			texts[path] = text
		}
	}
	b.Texts = texts
	return b
}
