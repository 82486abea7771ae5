package sls

import (
	"context"
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// Rendering is one state file after its Jinja pass, if it has one. Jobs store it.
type Rendering struct {
	Env   string `json:"env"`
	Name  string `json:"name"`
	Path  string `json:"path"`
	Shown string `json:"shown"`
	JSON  bool   `json:"json,omitempty"`
	// GPG says where that renderer stands. Text is from before it, and has the ciphertext.
	GPG  string `json:"gpg,omitempty"`
	Text string `json:"-"`
}

// Snapshot is all that a compilation took from the files, the top file and the host.
type Snapshot struct {
	// Files has each file before those that it includes.
	Files []Rendering
	// Order lists the indexes of Files in the order of their states.
	Order []int
}

// Snapshot returns what [Tree.Recompile] needs to give the same states.
func (c *Compiled) Snapshot() Snapshot {
	var s Snapshot
	index := map[*stateFile]int{}
	for i, f := range c.files.opened {
		s.Files, index[f] = append(s.Files, f.rendering), i
	}
	for _, f := range c.files.closed {
		s.Order = append(s.Order, index[f])
	}
	return s
}

// Recompile compiles a snapshot. It reads no file, so it does not matter what has become of them.
func (t *Tree) Recompile(ctx context.Context, scope Scope, s Snapshot, exclude value.Value) (*Compiled, error) {
	if len(s.Order) != len(s.Files) || slices.ContainsFunc(s.Order, func(i int) bool { return i < 0 || i >= len(s.Files) }) {
		return nil, errors.New("the stored state files are damaged")
	}
	var files gathered
	for _, r := range s.Files {
		standIn, _ := t.storedFiles.get(location{r.Path, r.Shown}, func() (*file, error) { return &file{path: r.Path, shown: r.Shown}, nil })
		f := t.renderer(ctx, scope, t.states).stateFile(unit{env: r.Env, name: r.Name, file: standIn}, rendered{textKey: textKey{file: standIn, text: r.Text, json: r.JSON, gpg: gpgStage(r.GPG)}})
		if f.faults != nil {
			return nil, t.report(f.faults)
		}
		files.opened = append(files.opened, f)
	}
	for _, i := range s.Order {
		files.closed = append(files.closed, files.opened[i])
	}
	return t.compileGathered(files, exclude)
}
