package cli

import (
	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/output/reference"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/modules"
)

// registry returns the functions and states that are written in Go.
func (s *session) registry() *modules.Registry {
	r := engine.NewRegistry()
	for _, register := range s.Modules {
		register(r)
	}
	return r
}

// treeCode reads the Python of some roots, or else of those that "plan exec" would use here. It runs nothing.
// Roots or a project file that cannot be read give none: the reference and completion are of use without them.
func (s *session) treeCode(app *kong.Node, roots []string, projectFile string, warn func(string)) *python.Code {
	if path, _ := findProjectFile(projectFile, ""); path != "" && len(roots) == 0 {
		if values, err := readProjectFile(path, app, "exec"); err == nil && values["root"].IsValid() {
			roots, _ = values["root"].Interface().([]string)
		}
	}
	var files []python.File
	if tree, err := sls.NewTree(sls.Options{Roots: project.RootsOrHere(roots), Warn: warn}); err == nil {
		files = tree.PythonFiles()
	} else if warn != nil {
		warn(err.Error())
	}
	return python.New(files, s.registry(), engine.Runners())
}

func referenceOf(code *python.Code) reference.Entries {
	return reference.Of(code.Registry, code.Runners)
}
