package archive

import (
	"maps"
	"slices"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/manifest"
)

// keepsOfOwnership returns what [extraction.ownership] changes.
func (e *extraction) keepsOfOwnership(all manifest.Members) []modules.Thing {
	switch {
	case e.User == "" && e.Group == "":
		return nil
	case e.EnforceOwnershipOn != "":
		return []modules.Thing{undo.AllAttributes(e.EnforceOwnershipOn)}
	}
	return undo.All(undo.AllAttributes, e.topPaths(all)...)
}

// keepsOfExtracting returns what is changed by removing some paths, and then extracting.
func (e *extraction) keepsOfExtracting(all manifest.Members, removed []string) []modules.Thing {
	things := append([]modules.Thing{e.place().RecordThing(), undo.Attributes(e.Name)}, undo.All(undo.Tree, removed...)...)
	if e.dirFound && e.CleanParent {
		return things
	}
	if e.dirFound || e.EnforceOwnershipOn != "" {
		things = append(things, e.keepsOfOwnership(all)...)
	}
	if e.dirFound {
		kinds, _ := all.Paths(e.Options.Strip) // compare has accepted them
		for _, name := range slices.Sorted(maps.Keys(kinds)) {
			things = append(things, undo.Member(e.directory()+name))
		}
	}
	return things
}
