package pkgrepo

import (
	"iter"
	"slices"
	"strings"
)

// located is a one-line entry and its place.
type located struct {
	entry
	file file
	line int
}

// listed yields the one-line entries, also those that are commented out.
func (s sources) listed() iter.Seq[located] {
	return func(yield func(located) bool) {
		for _, f := range s.files {
			if isDeb822(f.path) {
				continue
			}
			for i, line := range strings.Split(f.text, "\n") {
				if e, ok := parseEntry(line); ok && !yield(located{entry: e, file: f, line: i}) {
					return
				}
			}
		}
	}
}

// gives reports whether an entry of the wanted repository is in use, and right but for its comment.
func (e entry) gives(wanted entry) bool {
	e.comment = wanted.comment
	return !e.disabled && differences(e, wanted).Len() == 0
}

// locate finds a repository's entry. Of several it takes one that is right already, or else is in use.
func (s sources) locate(wanted entry) (best located, found bool) {
	rank := func(e entry) int {
		if e.gives(wanted) {
			return 2
		} else if !e.disabled {
			return 1
		}
		return 0
	}
	for l := range s.listed() {
		if wanted.sameSource(l.entry) && (!found || rank(l.entry) > rank(best.entry)) {
			best, found = l, true
		}
	}
	return best, found
}

// listedComponents returns those that one-line entries in use give for an entry's type, URI, suite and architectures.
func (s sources) listedComponents(e entry) (components []string) {
	e.components = nil
	for l := range s.listed() {
		if !l.disabled && e.sameSource(l.entry) && l.option("arch") == e.option("arch") {
			components = append(components, l.components...)
		}
	}
	return components
}

// replaced returns the file with another line, or none, in the entry's place.
func (l located) replaced(lines ...string) file {
	old := strings.Split(l.file.text, "\n")
	if len(lines) > 0 && strings.HasSuffix(old[l.line], "\r") {
		lines[0] += "\r"
	}
	return file{path: l.file.path, text: strings.Join(slices.Replace(old, l.line, l.line+1, lines...), "\n")}
}

// withoutEntry takes a repository's components out of every entry, and drops those that have none left.
func withoutEntry(text string, unwanted entry) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		old, ok := parseEntry(line)
		if !ok || !unwanted.sameSource(old) {
			kept.WriteString(line)
			continue
		}
		old.components = slices.DeleteFunc(old.components, func(c string) bool { return len(unwanted.components) == 0 || slices.Contains(unwanted.components, c) })
		if len(old.components) > 0 {
			kept.WriteString(old.String() + lineEnding(line))
		}
	}
	return kept.String()
}
