package pkgrepo

import (
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
)

const undoes = "the repository's files and apt's keys, but not a PPA"

// indexesKind has apt read the repositories that are back. The other managers do that when they need to.
var indexesKind = &modules.UndoKind{
	Name:   "indexes",
	Script: `restore() { apt-get -q update >&2 || cannot "apt's indexes, which could not be refreshed"; }`,
}

// keeps has the indexes first, as they are put back after the files.
func (e edit) keeps() []modules.Thing {
	var things []modules.Thing
	if e.refresh {
		things = append(things, modules.Thing{Kind: indexesKind, Subject: "apt"})
	}
	if e.key != nil {
		things = append(things, undo.File(e.key.path))
	}
	for _, f := range e.write {
		things = append(things, undo.File(f.path))
	}
	things = append(things, undo.All(undo.Tree, e.remove...)...)
	if e.lasting != "" {
		things = append(things, undo.Cannot(e.lasting))
	}
	return things
}
