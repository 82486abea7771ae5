package archive

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// The types of members, in the letters of tar -tv. unzip's list does not tell files from links.
const (
	typeDir     = 'd'
	typeLink    = 'l'
	typeFile    = '-'
	typeNotADir = '?'
)

// member is a file in an archive.
type member struct {
	kind byte
	name string // as the archive spells it
}

type members []member

// stripped returns a member's name after --strip-components, or "" if nothing is left of it.
func (m member) stripped(strip int) string {
	parts := strings.FieldsFunc(m.name, func(r rune) bool { return r == '/' })
	return strings.Join(parts[min(strip, len(parts)):], "/")
}

// paths returns the type of each path that extracting makes, with the directories on the way.
// It fails if a member could lead out of the destination.
func (all members) paths(strip int) (map[string]byte, error) {
	kinds := map[string]byte{".": typeDir}
	for _, m := range all {
		if path.IsAbs(m.name) || slices.Contains(strings.Split(m.name, "/"), "..") {
			return nil, fmt.Errorf("The archive is refused: its member %q leads out of the directory", m.name)
		}
		if m.stripped(strip) == "" {
			continue
		}
		for name, kind := path.Clean(m.stripped(strip)), m.kind; ; name, kind = path.Dir(name), typeDir {
			had, seen := kinds[name]
			if seen && (had == typeDir) != (kind == typeDir) {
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

// tops returns the first parts of the members' names. As in Salt, "." counts as one.
func (all members) tops(strip int) (names []string, anyFile bool) {
	for _, m := range all {
		top, _, nested := strings.Cut(m.stripped(strip), "/")
		if top != "" {
			names = append(names, top)
			anyFile = anyFile || (!nested && m.kind != typeDir && m.kind != typeLink)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), anyFile
}
