package pkg

import (
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
)

// inventory holds records by Salt's name for a package, which has an architecture only if that is foreign.
type inventory struct {
	db       *database
	native   string
	records  map[string][]record
	virtuals map[string][]string // the installed packages that provide a name
}

func newInventory(db *database, native string) *inventory {
	return &inventory{db: db, native: native, records: map[string][]record{}, virtuals: map[string][]string{}}
}

// add notes a record. One that comes again may name other virtual packages.
func (inv *inventory) add(line string) {
	r, ok := parseRecord(line)
	if !ok {
		return
	}
	key := inv.key(r.name, r.arch)
	for _, name := range r.provided() {
		if r.installed() && !slices.Contains(inv.virtuals[name], key) {
			inv.virtuals[name] = append(inv.virtuals[name], key)
		}
	}
	if r.provides = ""; !slices.Contains(inv.records[key], r) {
		inv.records[key] = append(inv.records[key], r)
	}
}

func (inv *inventory) key(name, arch string) string {
	single := inv.native == "" || (inv.db.singleArch != nil && inv.db.singleArch(inv.native))
	if single || slices.Contains([]string{"", "all", "any", "noarch", inv.native}, arch) {
		return name
	}
	return name + inv.db.archSeparator + arch
}

// normalize drops a native architecture from a name that a user wrote.
func (inv *inventory) normalize(name string) string { return inv.key(inv.db.splitArch(name)) }

// versionsIf returns a package's versions whose records pass a test, from old to new.
func (inv *inventory) versionsIf(name string, test func(record) bool) []string {
	var versions []string
	for _, r := range inv.records[name] {
		if test(r) {
			versions = append(versions, r.version)
		}
	}
	slices.SortFunc(versions, inv.db.compare)
	return versions
}

// versions returns a package's installed versions: rpm can have several, of a kernel.
func (inv *inventory) versions(name string) []string { return inv.versionsIf(name, record.installed) }

func (inv *inventory) version(name string) string { return strings.Join(inv.versions(name), ",") }

func (inv *inventory) has(name string, test func(record) bool) bool {
	return slices.ContainsFunc(inv.records[name], test)
}

// namesIf returns the packages whose records pass a test, sorted.
func (inv *inventory) namesIf(test func(record) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(inv.records)), func(name string) bool { return !inv.has(name, test) })
}

// namesLike returns the packages that fit a pattern and whose records pass a test, sorted.
func (inv *inventory) namesLike(pattern string, test func(record) bool) []string {
	return only(inv.namesIf(test), func(name string) bool { return glob.Match(pattern, name) })
}

// normalized returns the list with Salt's names, each entry once.
func (inv *inventory) normalized(list []wanted) []wanted {
	var result []wanted
	seen := map[wanted]bool{}
	for _, w := range list {
		if w.name = inv.normalize(w.name); !seen[w] {
			result, seen[w] = append(result, w), true
		}
	}
	return result
}
