package pkgrepo

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
)

const (
	overrideFolder = "/etc/dnf/repos.override.d"
	// usersOverrides is where "dnf5 config-manager setopt" writes.
	usersOverrides = overrideFolder + "/99-config_manager.repo"
)

func isOverride(name string) bool { return path.Base(path.Dir(name)) == path.Base(overrideFolder) }

// isVendors reports a file that the next upgrade of its package would put back.
func isVendors(name string) bool { return strings.HasPrefix(name, "/usr/share/") }

// overrides returns dnf 5's override files, of which later ones win. One in /etc hides the vendor's of the same name.
func (s sources) overrides() (files []*repoFile) {
	for _, f := range s.files {
		if isOverride(f.path) {
			files = append(files, parseRepoFile(f, false))
		}
	}
	return sortOverrides(files)
}

func sortOverrides(files []*repoFile) []*repoFile {
	name := func(f *repoFile) string { return path.Base(f.path) }
	slices.SortFunc(files, func(a, b *repoFile) int { return strings.Compare(name(a)+"\x00"+a.path, name(b)+"\x00"+b.path) })
	return slices.CompactFunc(files, func(a, b *repoFile) bool { return name(a) == name(b) })
}

// repository is the section that defines one, and the files that may override its settings.
type repository struct {
	id        string
	own       *repoFile
	overrides []*repoFile
}

// source returns the file and the section that have the last word on a setting.
func (r *repository) source(key string) (*repoFile, string) {
	file, heading := r.own, r.id
	for _, f := range r.overrides {
		seen := map[string]bool{} // a section that comes twice counts where it came first
		for _, s := range f.sections() {
			if !seen[s.id] && glob.Match(s.id, r.id) && len(f.settings(s.id, key)) > 0 {
				file, heading = f, s.id
			}
			seen[s.id] = true
		}
	}
	return file, heading
}

// get returns a setting as the manager sees it.
func (r *repository) get(key string) string {
	f, heading := r.source(key)
	return f.get(heading, key)
}

// set changes a setting where that takes effect, for this repository alone.
func (r *repository) set(key, content string) error {
	f, heading := r.source(key)
	if f == r.own && !isVendors(f.path) {
		f.set(r.id, key, content)
		return nil
	}
	outranksUsers := path.Base(f.path) > path.Base(usersOverrides)
	if isVendors(f.path) || (heading != r.id && !outranksUsers) {
		f = r.users()
	}
	f.add(r.id)
	// Only an empty value overrides one that should not be there.
	if f.put(r.id, key, assign(key, content)...); sameSetting(r.get(key), content) {
		return nil
	}
	f, heading = r.source(key)
	return fmt.Errorf("the section [%s] of %s overrides '%s' of the repository '%s': change it there", heading, f.path, key, r.id)
}

// users returns the file for the administrator's overrides.
func (r *repository) users() *repoFile {
	if i := slices.IndexFunc(r.overrides, func(f *repoFile) bool { return f.path == usersOverrides }); i >= 0 {
		return r.overrides[i]
	}
	f := parseRepoFile(file{path: usersOverrides}, false)
	r.overrides = sortOverrides(append(r.overrides, f))
	return f
}

// comment adds a comment line, and reports whether it was missing.
func (r *repository) comment(line string) bool {
	f := r.own
	if isVendors(f.path) && !f.hasLine(line) {
		f = r.users()
	}
	if f.hasLine(line) {
		return false
	}
	f.add(r.id)
	at := f.end(r.id)
	for at.end < len(f.lines) && strings.HasPrefix(f.lines[at.end], "#") {
		at = span{at.end + 1, at.end + 1} // keeps several in their order
	}
	f.replace(at, line)
	return true
}
