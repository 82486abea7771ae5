package sls

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// Python runs a tree's own code for a scope.
type Python interface {
	// Run returns what the script's run() does.
	Run(ctx context.Context, script Script) (value.Value, error)
	// Loads reports whether a function that the scope has is not hidden by its module's __virtual__.
	Loads(ctx context.Context, function string) (bool, error)
}

// Script is a file that begins with #!py, or a template of that kind.
type Script struct {
	File, Text string
	// Vars are its globals, beside salt, grains, pillar and opts.
	Vars *value.Map
}

// pythonLine begins what a #!py file has rendered to, which is a result.Exact. Jobs store that.
const pythonLine = "#!py\n"

// runPython returns what a script's run() does.
func (r *renderer) runPython(u unit, file, text string, extra *value.Map) (value.Value, error) {
	if r.scope.Python == nil {
		return nil, fmt.Errorf("%s: Python cannot run here", file)
	}
	vars := value.MapOf("saltenv", u.env, "__env__", u.env, "sls", u.name, "__sls__", u.name)
	if u.file != nil {
		addPlace(vars, u.file)
	}
	for name, v := range extra.All() {
		vars.Set(name, v)
	}
	data, err := r.scope.Python.Run(r.ctx, Script{File: file, Text: text, Vars: vars})
	r.stopped = r.stopped || r.ctx.Err() != nil
	return data, err
}

// renderPython gives a #!py file's data as text, so that it is shared and stored as that of any other file is.
func (r *renderer) renderPython(u unit, text string, extra *value.Map) (rendered, error) {
	data, err := r.runPython(u, u.file.shown, text, extra)
	if err != nil {
		return rendered{}, err
	}
	encoded, err := result.Exact{Value: data}.MarshalJSON()
	return rendered{textKey: textKey{file: u.file, text: pythonLine + string(encoded)}}, err
}

// decodePython reads that text. It cannot tell the lines, but a fault in the data then at least names the file.
func decodePython(encoded, file string) (value.Value, error) {
	var data result.Exact
	err := data.UnmarshalJSON([]byte(encoded))
	return placed(data.Value, value.Origin{File: file}), err
}

func placed(v value.Value, at value.Origin) value.Value {
	switch v := v.(type) {
	case *value.List:
		list := value.NewList()
		for _, item := range v.Items {
			list.AppendAt(placed(item, at), at)
		}
		return list
	case *value.Map:
		m := value.NewMap()
		for key, item := range v.All() {
			m.SetAt(key, placed(item, at), at, at)
		}
		return m
	}
	return v
}

// renderPythonTemplate returns the text of a file whose template is Python.
func (h hostFiles) renderPythonTemplate(r *renderer, url, text string, vars *value.Map) (string, error) {
	at, _ := h.locate("salt://")
	u, shown := unit{env: at.env}, "<template>"
	if url != "" {
		var err error
		if u.env, u.file, err = h.find(url); err != nil {
			return "", err
		}
		if text, err = u.file.text(); err != nil {
			return "", err
		}
		shown = u.file.shown
	}
	data, err := r.runPython(u, shown, text, vars)
	rendered, isText := data.(string)
	if err == nil && !isText {
		err = fmt.Errorf("the run() of %s returned a %s, and not text", shown, value.TypeName(data))
	}
	return rendered, err
}

// PythonFiles reads those of _modules and the other folders. Of two with one path, that of "base" wins, and then that of the first root.
// One that cannot be read is left out, with a warning.
func (t *Tree) PythonFiles() (files []python.File) {
	envs := slices.Clone(t.states.envs)
	if t.states.has(baseEnv) {
		envs = append([]string{baseEnv}, slices.DeleteFunc(envs, func(env string) bool { return env == baseEnv })...)
	}
	seen := map[string]bool{}
	for _, env := range envs {
		for _, name := range t.pythonPaths(env) {
			if seen[name] {
				continue
			}
			seen[name] = true
			f, err := t.states.file(env, name)
			var text string
			if err == nil {
				text, err = f.text()
			}
			if err != nil {
				t.warn(fmt.Sprintf("%s is left out: %v", name, err))
				continue
			}
			files = append(files, python.File{Path: name, Shown: f.shown, Text: text})
		}
	}
	return files
}

func (t *Tree) pythonPaths(env string) (paths []string) {
	for _, folder := range python.Folders {
		err := t.states.walk(location{env, string(folder)}, maxFolderDepth, func(found walked) bool {
			if python.IsSource(found.path) && !found.info.IsDir() {
				paths = append(paths, path.Join(string(folder), found.path))
			}
			return !strings.HasPrefix(path.Base(found.path), ".")
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.warn(fmt.Sprintf("%s is left out: %v", folder, err))
		}
	}
	return paths
}
