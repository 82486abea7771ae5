package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/localpath"
)

// Move says how a project's paths change when its job goes on in another checkout.
type Move struct {
	// From is the folder that To takes the place of. Paths outside Within stay as they are.
	From   string `json:"from"`
	Within string `json:"within"`
	To     string `json:"to,omitempty"`
}

// MoveOf returns the move of a request, without its To. It is from the folder in
// which the command was given, or from the first root if that is somewhere else.
func MoveOf(r Request) Move {
	root := rootFolder(r.Options.Roots[0])
	if isGit(r.Options.Roots[0]) {
		root = r.Dir
	}
	top := checkoutOf(root)
	from := root
	if r.Dir != "" && (localpath.Holds(r.Dir, root) || localpath.Holds(cmp.Or(top, root), r.Dir)) {
		from = r.Dir
	}
	m := Move{From: from, Within: from}
	for _, wider := range []string{root, top} {
		if wider != "" && localpath.Holds(wider, m.Within) {
			m.Within = wider
		}
	}
	return m
}

// Path returns where a path is after the move.
func (m Move) Path(path string) string {
	if !filepath.IsAbs(path) || !localpath.Holds(m.Within, path) {
		return path
	}
	relative, _ := filepath.Rel(m.From, path) // both are absolute
	return filepath.Join(m.To, relative)
}

// Request returns a request with all its paths moved.
func (m Move) Request(r Request) Request {
	each := func(paths []string) []string {
		moved := slices.Clone(paths)
		for i, path := range moved {
			moved[i] = MapRoot(path, m.Path)
		}
		return moved
	}
	if r.Dir = m.To; r.Command == CommandRun {
		r.Subject = m.Path(r.Subject)
	} else if at := r.SLSWord(); at >= 0 {
		r = r.withSLS(each(strings.Split(r.Words[at], ",")))
	}
	r.Copy = r.Copy.withLocalPaths(m.Path)
	r.Options = r.Options.withSecretPaths(m.Path)
	o := &r.Options
	o.Roots, o.PillarRoots, o.Inventory, o.SSHConfig = each(o.Roots), each(o.PillarRoots), each(o.Inventory), m.Path(o.SSHConfig)
	if moved, err := AnchorSSHCommand(o.SSHCommand, m.Path); err == nil { // else the resume says what is wrong
		o.SSHCommand = moved
	}
	return r
}

// Missing returns what is not there of the request's plan, and its folders of state and pillar files.
func (r Request) Missing() (missing []string) {
	if r.Command == CommandRun && filepath.IsAbs(r.Subject) {
		if _, err := os.Stat(r.Subject); err != nil {
			missing = append(missing, r.Subject)
		}
	}
	for _, root := range slices.Concat(r.Options.Roots, r.Options.PillarRoots) {
		if !isGit(root) && !localpath.IsFolder(rootFolder(root)) {
			missing = append(missing, rootFolder(root))
		}
	}
	return missing
}
