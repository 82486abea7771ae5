package project

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/localpath"
)

// CommandUndo starts a job that takes another back.
const CommandUndo = "undo"

// Undo is what that command is asked.
type Undo struct {
	JID    string   `json:"jid"`
	Hosts  []string `json:"hosts"`
	Force  bool     `json:"force,omitempty"`
	Forget bool     `json:"forget,omitempty"`
}

// Undoes reports whether the request takes back the job with that ID.
func (r Request) Undoes(jid string) bool { return r.Undo != nil && r.Undo.JID == jid }

// ReachingAs fills in how another job reached its hosts, and what it hid. It needs none of the roots, so it takes only folders that are still there.
func (o Options) ReachingAs(other Options) Options {
	if o.SaltConfig != "" {
		other = Options{SSHConfig: other.SSHConfig, SSHCommand: other.SSHCommand, VaultPasswordFile: other.VaultPasswordFile, Secrets: other.Secrets}
	}
	fill := func(own *[]string, others []string) {
		if len(*own) == 0 {
			*own = others
		}
	}
	stillThere := func(roots []string) []string {
		return slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return strings.Contains(root, "://") || !localpath.IsFolder(rootFolder(root)) })
	}
	fill(&o.Inventory, other.Inventory)
	fill(&o.Roots, stillThere(other.Roots))
	fill(&o.PillarRoots, stillThere(other.PillarRoots))
	fill(&o.Secrets, other.Secrets)
	o.SSHConfig, o.SSHCommand = cmp.Or(o.SSHConfig, other.SSHConfig), cmp.Or(o.SSHCommand, other.SSHCommand)
	o.VaultPasswordFile, o.GPGHome = cmp.Or(o.VaultPasswordFile, other.VaultPasswordFile), cmp.Or(o.GPGHome, other.GPGHome)
	o.Master = other.Master
	return o
}
