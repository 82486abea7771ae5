package ansible

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

const maxVarsDepth = 20

// Of several files for one name, Ansible reads the first in this order.
var varsExtensions = []string{"", ".yml", ".yaml", ".json"}

// A varsDir is the content of one folder's group_vars and host_vars.
type varsDir struct{ groups, hosts map[string]*value.Map }

// AddVarsDir notes a folder that may hold group_vars and host_vars.
func (g *Graph) AddVarsDir(dir string) {
	g.varsDirs = append(slices.DeleteFunc(g.varsDirs, func(other string) bool { return other == dir }), dir)
}

func (g *Graph) readVarsDirs() ([]varsDir, error) {
	dirs := make([]varsDir, len(g.varsDirs))
	for i, dir := range g.varsDirs {
		var err error
		dirs[i].groups, err = g.readNamedVars(filepath.Join(dir, "group_vars"), func(name string) bool { return g.groups[name] != nil })
		if err != nil {
			return nil, err
		}
		dirs[i].hosts, err = g.readNamedVars(filepath.Join(dir, "host_vars"), func(name string) bool { return g.hosts[name] != nil })
		if err != nil {
			return nil, err
		}
	}
	return dirs, nil
}

// readNamedVars lists the folder once, rather than probing four names for every host.
func (g *Graph) readNamedVars(dir string, exists func(name string) bool) (map[string]*value.Map, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	byName := map[string]*value.Map{}
	for _, extension := range varsExtensions {
		for _, entry := range entries {
			name, found := strings.CutSuffix(entry.Name(), extension)
			if !found || !exists(name) || byName[name] != nil {
				continue
			}
			byName[name] = value.NewMap()
			if err := g.readVars(filepath.Join(dir, entry.Name()), byName[name], 0); err != nil {
				return nil, err
			}
		}
	}
	return byName, nil
}

func (g *Graph) readVars(path string, into *value.Map, depth int) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return g.readVarsFile(path, into)
	case depth > maxVarsDepth:
		return errorAt(value.Origin{File: path}, "folders nest more than %d deep", maxVarsDepth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		extension := filepath.Ext(name)
		if name[0] == '.' || strings.HasSuffix(name, "~") || !slices.Contains(varsExtensions, extension) || (entry.IsDir() && extension != "") {
			continue
		}
		if err := g.readVars(filepath.Join(path, name), into, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (g *Graph) readVarsFile(path string, into *value.Map) error {
	text, err := g.vault.ReadFile(path)
	if errors.Is(err, ErrNoPassword) {
		g.warn(err.Error() + "; its variables are left out")
		g.LeftOutFiles = true
		return nil
	} else if err != nil {
		return err
	}
	document, err := ParseYAML(path, text, g.warn)
	if err != nil {
		return g.vault.SyntaxError(path, err)
	}
	if document, err = g.vault.Open(path, document); err != nil {
		return err
	}
	vars, ok := document.(*value.Map)
	if !ok && document != nil {
		return errorAt(value.Origin{File: path, Line: 1}, "a file of variables must be a YAML mapping, as in 'key: value'")
	}
	value.Update(into, vars)
	return nil
}
