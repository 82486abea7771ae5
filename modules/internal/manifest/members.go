// Package manifest holds the list of an archive's members, and the copy of it that a host keeps after extracting.
package manifest

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// The types of members, in the letters of tar -tv. unzip's list does not tell files from links.
const (
	Dir     = 'd'
	Link    = 'l'
	File    = '-'
	NotADir = '?'
)

// Member is a file in an archive.
type Member struct {
	Kind byte
	Name string // as the archive spells it
}

// Members lists an archive.
type Members []Member

// Stripped returns a member's name after --strip-components, or "" if nothing is left of it.
func (m Member) Stripped(strip int) string {
	parts := strings.FieldsFunc(m.Name, func(r rune) bool { return r == '/' })
	return strings.Join(parts[min(strip, len(parts)):], "/")
}

// Paths returns the type of each path that extracting makes, with the directories on the way.
// It fails if a member could lead out of the destination.
func (all Members) Paths(strip int) (map[string]byte, error) {
	kinds := map[string]byte{".": Dir}
	for _, m := range all {
		if path.IsAbs(m.Name) || slices.Contains(strings.Split(m.Name, "/"), "..") {
			return nil, fmt.Errorf("The archive is refused: its member %q leads out of the directory", m.Name)
		}
		if m.Stripped(strip) == "" {
			continue
		}
		for name, kind := path.Clean(m.Stripped(strip)), m.Kind; ; name, kind = path.Dir(name), Dir {
			had, seen := kinds[name]
			if seen && (had == Dir) != (kind == Dir) {
				return nil, fmt.Errorf("The archive is refused: it has %q both as a directory and as a file or link, which may lead anywhere", name)
			}
			if kinds[name] = kind; seen {
				break
			}
		}
	}
	delete(kinds, ".")
	return kinds, nil
}

// Tops returns the first parts of the members' names. As in Salt, "." counts as one.
func (all Members) Tops(strip int) (names []string, anyFile bool) {
	for _, m := range all {
		top, _, nested := strings.Cut(m.Stripped(strip), "/")
		if top != "" {
			names = append(names, top)
			anyFile = anyFile || (!nested && m.Kind != Dir && m.Kind != Link)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), anyFile
}
