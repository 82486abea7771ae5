package pkgrepo

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// stanzaFile is a deb822 file that is being edited.
type stanzaFile struct {
	file
	stanzas []*stanza
}

// stanzaFiles is all of a host's.
type stanzaFiles []*stanzaFile

func isDeb822(name string) bool { return path.Ext(name) == ".sources" }

func (s sources) stanzaFiles() (files stanzaFiles) {
	for _, f := range s.files {
		if isDeb822(f.path) {
			files = append(files, &stanzaFile{file: f, stanzas: parseStanzas(f.text)})
		}
	}
	return files
}

// all yields the stanzas that there are when it starts, so the caller may split them.
func (files stanzaFiles) all() iter.Seq2[*stanzaFile, *stanza] {
	return func(yield func(*stanzaFile, *stanza) bool) {
		for _, f := range files {
			for _, s := range slices.Clone(f.stanzas) {
				if !yield(f, s) {
					return
				}
			}
		}
	}
}

// find returns the first stanza that passes a test, or nil.
func (files stanzaFiles) find(test func(*stanza) bool) (*stanzaFile, *stanza) {
	for f, s := range files.all() {
		if test(s) {
			return f, s
		}
	}
	return nil, nil
}

// narrow splits one of the file's stanzas, and returns the part that is about an entry.
func (f *stanzaFile) narrow(s *stanza, e entry, to extent) *stanza {
	i, parts := slices.Index(f.stanzas, s), s.narrow(e, to)
	f.stanzas = slices.Replace(f.stanzas, i, i+1, parts...)
	return parts[len(parts)-1]
}

// update changes the part of a stanza that is about an entry. It splits the stanza only if that changes anything.
func (f *stanzaFile) update(s *stanza, e entry, to extent, edit func(*stanza)) *stanza {
	trial := &stanza{lines: slices.Clone(s.lines)}
	if edit(trial); slices.Equal(trial.lines, s.lines) {
		return s
	}
	part := f.narrow(s, e, to)
	edit(part)
	return part
}

// remove takes an entry out of every stanza. Comments stay.
func (files stanzaFiles) remove(unwanted entry) {
	for f, s := range files.all() {
		if !s.has(unwanted) {
			continue
		}
		part := f.narrow(s, unwanted, toComponents)
		if part.lines = slices.DeleteFunc(part.lines, func(line string) bool { return !isComment(line) }); len(part.lines) > 0 {
			continue
		}
		i := slices.Index(f.stanzas, part)
		if i > 0 && (part != s || i == len(f.stanzas)-1) {
			f.stanzas[i-1].gap = part.gap
		}
		f.stanzas = slices.Delete(f.stanzas, i, i+1)
	}
}

// save adds the files that have changed to an edit, and reports whether there are any.
func (files stanzaFiles) save(e *edit) (changed bool) {
	for _, f := range files {
		if text := formatStanzas(f.stanzas); text != terminated(f.text) {
			e.leave(file{path: f.path, text: text})
			changed = true
		}
	}
	return changed
}

// faults names the stanzas for which apt would refuse all work.
func (files stanzaFiles) faults() (warnings []string) {
	for f, s := range files.all() {
		if fault := s.fault(); fault != "" {
			warnings = append(warnings, fmt.Sprintf("%s:%d: apt cannot read this stanza: %s", f.path, s.number, fault))
		}
	}
	return warnings
}

// inUse returns a test for the enabled stanzas that have an entry's repository.
func inUse(e entry) func(*stanza) bool {
	return func(s *stanza) bool { return s.enabled() && s.has(e) }
}

// switchOff disables an entry wherever it is in use.
func (files stanzaFiles) switchOff(wanted entry) (changes *value.Map) {
	for f, s := range files.all() {
		if inUse(wanted)(s) {
			part := f.narrow(s, wanted, toComponents)
			old := part.entry(wanted)
			part.adopt(wanted, "")
			changes = differences(old, part.entry(wanted))
		}
	}
	return changes
}

// switchOn makes the stanzas give an entry, starting from one that has its repository. One-line entries already give the components in listed.
func (files stanzaFiles) switchOn(wanted entry, f *stanzaFile, s *stanza, listed []string, hostArch string) *value.Map {
	adopt := func(s *stanza) { s.adopt(wanted, hostArch) }
	// Stanzas that are right already may each give some of the components.
	isRight := func(s *stanza) bool {
		trial := &stanza{lines: slices.Clone(s.lines)}
		adopt(trial)
		return s.has(wanted) && slices.Equal(trial.lines, s.lines)
	}
	missing := func() []string {
		given := slices.Clone(listed)
		for _, other := range files.all() {
			if isRight(other) {
				given = append(given, other.words("Components")...)
			}
		}
		return slices.DeleteFunc(slices.Clone(wanted.components), func(c string) bool { return slices.Contains(given, c) })
	}
	if rightFile, right := files.find(isRight); right != nil {
		f, s = rightFile, right
	}
	old := s.entry(wanted)
	if s.enabled() {
		s = files.shareTrust(wanted, f, s)
	}
	before := len(s.words("Components"))
	if s = f.update(s, wanted, toComponents, adopt); len(s.words("Components")) < before {
		old.components = s.words("Components") // the others are unchanged, in a stanza of their own
	}
	reported := s
	for otherFile, other := range files.all() {
		if inUse(wanted)(other) && slices.ContainsFunc(missing(), func(c string) bool { return slices.Contains(other.words("Components"), c) }) {
			old = other.entry(wanted)
			reported = otherFile.update(other, wanted, toComponents, adopt)
			old.components = reported.words("Components")
		}
	}
	if lacking := missing(); len(lacking) > 0 {
		reported = f.narrow(s, wanted, toType)
		reported.set("Components", append(reported.words("Components"), lacking...)...)
	}
	return differences(old, reported.entry(wanted))
}

// shareTrust gives an entry's key to all stanzas of its URI and suite that have the same one as s, because
// apt refuses all work if theirs differ. It returns the part of s that then has the entry.
func (files stanzaFiles) shareTrust(wanted entry, f *stanzaFile, s *stanza) *stanza {
	var trust entry
	for _, option := range []string{"signed-by", "trusted"} {
		trust.setOption(option, wanted.option(option))
	}
	return files.updateRelease(wanted, f, s, func(s *stanza) { s.adopt(trust, "") })
}

// updateRelease edits s, and the enabled stanzas that share its key for an entry's URI and suite. It returns the part of s that then has the entry.
func (files stanzaFiles) updateRelease(e entry, f *stanzaFile, s *stanza, edit func(*stanza)) *stanza {
	key := s.key()
	for otherFile, other := range files.all() {
		if other != s && other.enabled() && other.isOfRelease(e) && other.key() == key {
			otherFile.update(other, e, toRelease, edit)
		}
	}
	return f.update(s, e, toRelease, edit)
}

// key returns Signed-By as the option of a one-line entry would have it.
func (s *stanza) key() string { return strings.Join(items(s.words("Signed-By")), ",") }

// addBeside adds an entry after a stanza of its URI and suite, whose key it takes.
func (f *stanzaFile) addBeside(s *stanza, wanted entry) {
	added := newStanza(wanted)
	if embedded := s.embeddedKey(); embedded != "" {
		added.embedKey(embedded)
	} else {
		added.set("Signed-By", s.words("Signed-By")...)
	}
	if added.get("Trusted") == "" {
		added.set("Trusted", s.words("Trusted")...)
	}
	added.gap, s.gap = s.gap, ""
	f.stanzas = slices.Insert(f.stanzas, slices.Index(f.stanzas, s)+1, added)
}
