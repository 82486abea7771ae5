package sls

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
)

// bundles lets a requisite name a file that has no states of its own. It then stands for all that the file includes.
type bundles struct {
	files  []*stateFile
	byName map[string]*stateFile
	index  *index
	found  map[string][]string
}

func newBundles(files []*stateFile, index *index) *bundles {
	b := &bundles{files: files, byName: map[string]*stateFile{}, index: index, found: map[string][]string{}}
	for _, f := range files {
		b.byName[dotted(f.name)] = f
	}
	return b
}

// dotted gives one spelling to the names of one file, such as a/b and a.b.init.
func dotted(name string) string {
	return strings.TrimSuffix(strings.ReplaceAll(name, "/", "."), ".init")
}

// expand replaces the requisites that name a bundle. The state's own file is left out, as it cannot wait for itself.
func (b *bundles) expand(from *chunk, requisites []Requisite) []Requisite {
	var all []Requisite
	for _, r := range requisites {
		before := len(all)
		if r.Module == "sls" && b.index.bySLS[r.Pattern] == nil && !b.passedOver(r) {
			for _, name := range b.members(r.Pattern) {
				if member := r; name != from.SLS {
					member.Pattern = name
					all = append(all, member)
				}
			}
		}
		if len(all) == before {
			all = append(all, r)
		}
	}
	return all
}

// passedOver reports whether a requisite with "_in" names a file that also extends states. Salt ignores it. Such a
// file includes what it extends, which is often what the state itself comes after, so following it would upset the order.
func (b *bundles) passedOver(r Requisite) bool {
	f := b.byName[r.Pattern]
	return strings.HasSuffix(r.Kind, "_in") && f != nil && len(f.extensions) > 0
}

// members returns the names of the files with states that a file includes, directly or not.
func (b *bundles) members(name string) []string {
	members, known := b.found[name]
	if known || b.byName[name] == nil {
		return members
	}
	seen := map[*stateFile]bool{}
	var visit func(f *stateFile)
	visit = func(f *stateFile) {
		if seen[f] {
			return
		}
		seen[f] = true
		for _, included := range f.includes {
			for _, inner := range b.named(dotted(included.String())) {
				visit(inner)
			}
		}
		if slices.ContainsFunc(b.index.bySLS[f.name], func(ch *chunk) bool { return !ch.excluded }) {
			members = append(members, f.name)
		}
	}
	visit(b.byName[name])
	b.found[name] = members
	return members
}

func (b *bundles) named(pattern string) []*stateFile {
	if f := b.byName[pattern]; f != nil {
		return []*stateFile{f}
	}
	return slices.DeleteFunc(slices.Clone(b.files), func(f *stateFile) bool { return !glob.Match(pattern, f.name) })
}
