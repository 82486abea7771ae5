package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/localpath"
)

// anchored returns the request with every path absolute and the default roots
// filled in, so that it means the same from any folder. It also returns the
// folders in which to look for an inventory.
func anchored(r Request) (Request, []string, error) {
	here, err := os.Getwd()
	if err != nil {
		return r, nil, err
	}
	home := here
	r.Dir = cmp.Or(r.Dir, here)
	var files []string
	if r.Command == CommandRun && isStateFile(r.Subject) {
		r.Subject = absolute(r.Subject)
		home, files = filepath.Dir(r.Subject), []string{r.Subject}
	} else if r.Command == CommandRender && localpath.IsFile(absolute(r.Subject)) {
		r.Subject = absolute(r.Subject)
		files = []string{r.Subject}
	} else if at := r.SLSWord(); at >= 0 {
		names := strings.Split(r.Words[at], ",")
		for i, name := range names {
			if isStateFile(name) {
				names[i] = absolute(name)
				files = append(files, names[i])
			}
		}
		r = r.withSLS(names)
	}
	r.Copy = r.Copy.withLocalPaths(absolute)
	r.Options = r.Options.anchored(home, files).withSecretPaths(absolute)
	if r.Options.SSHCommand, err = AnchorSSHCommand(r.Options.SSHCommand, absolute); err != nil {
		return r, nil, fmt.Errorf("--ssh-command: %w", err)
	}
	return r, slices.Compact([]string{home, here}), nil
}

func (o Options) anchored(home string, files []string) Options {
	o.Roots, o.PillarRoots = absoluteRoots(o.Roots), absoluteRoots(o.PillarRoots)
	if len(o.Roots) == 0 {
		o.Roots = []string{home}
	}
	for _, file := range files {
		if !slices.ContainsFunc(o.Roots, func(root string) bool { return localpath.Holds(rootFolder(root), file) }) {
			o.Roots = append(o.Roots, filepath.Dir(file))
		}
	}
	if pillar := filepath.Join(rootFolder(o.Roots[0]), "pillar"); len(o.PillarRoots) == 0 && o.Master == nil && localpath.IsFolder(pillar) {
		o.PillarRoots = []string{pillar}
	}
	if o.SSHConfig != "" && o.SSHConfig != "none" {
		o.SSHConfig = absolute(o.SSHConfig)
	}
	return o
}

// WithAbsoluteFiles returns the options with the paths of their inventory and SSH configuration absolute.
func (o Options) WithAbsoluteFiles() Options {
	o.Inventory = slices.Clone(o.Inventory)
	for i, spec := range o.Inventory {
		if _, err := os.Stat(absolute(spec)); err == nil {
			o.Inventory[i] = absolute(spec)
		}
	}
	if o.SSHConfig != "" && o.SSHConfig != "none" {
		o.SSHConfig = absolute(o.SSHConfig)
	}
	return o
}

// isStateFile reports whether a name is the path of a state file, and not an SLS name.
func isStateFile(name string) bool {
	return localpath.IsFile(absolute(name)) && slices.Contains([]string{".sls", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

var rootEnvironment = regexp.MustCompile(`^[\w.-]+=`)

func rootFolder(root string) string { return root[len(rootEnvironment.FindString(root)):] }

func absoluteRoots(roots []string) []string {
	var anchored []string
	for _, root := range roots {
		anchored = append(anchored, MapRoot(root, absolute))
	}
	return anchored
}

// absolute also expands "~", which a shell leaves alone after "=".
func absolute(path string) string {
	path = localpath.ExpandHome(path)
	full, _ := filepath.Abs(path)
	return cmp.Or(full, path)
}

// RootsOrHere returns the roots of a command that names no file.
func RootsOrHere(roots []string) []string {
	if len(roots) == 0 {
		return []string{absolute(".")}
	}
	return absoluteRoots(roots)
}
