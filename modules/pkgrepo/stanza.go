package pkgrepo

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// stanzas returns the entries that deb822 files have in use.
func (s sources) stanzas() []located {
	var found []located
	for _, f := range s.files {
		if path.Ext(f.path) != ".sources" {
			continue
		}
		for _, fields := range parseStanzas(f.text) {
			if slices.Equal(fields["enabled"], []string{"no"}) {
				continue
			}
			e := entry{components: fields["components"]}
			e.setOption("signed-by", strings.Join(fields["signed-by"], ","))
			for _, e.kind = range fields["types"] {
				for _, e.uri = range fields["uris"] {
					for _, e.suite = range fields["suites"] {
						found = append(found, located{entry: e, file: f})
					}
				}
			}
		}
	}
	return found
}

// parseStanzas returns the words of each stanza's fields, by their names in lower case.
func parseStanzas(text string) []map[string][]string {
	stanzas, name := []map[string][]string{{}}, ""
	for line := range strings.Lines(text) {
		switch fields := stanzas[len(stanzas)-1]; {
		case line[0] == '#':
		case strings.TrimSpace(line) == "":
			stanzas = append(stanzas, map[string][]string{})
		case line[0] == ' ' || line[0] == '\t':
			fields[name] = append(fields[name], strings.Fields(line)...)
		default:
			heading, content, _ := strings.Cut(line, ":")
			name = strings.ToLower(heading)
			fields[name] = strings.Fields(content)
		}
	}
	return stanzas
}

func (l located) notEdited() error {
	return fmt.Errorf("%s configures this repository in the deb822 format, which is not edited: manage that file with a file state", l.file.path)
}

// coveredByStanza reports whether a deb822 file already gives what an entry would. If they clash it
// returns an error: apt warns of a second entry, and refuses all work if their keys differ.
func (s sources) coveredByStanza(wanted entry) (bool, error) {
	for _, stanza := range s.stanzas() {
		anyComponent := wanted
		if anyComponent.components = nil; !anyComponent.sameSource(stanza.entry) {
			continue
		}
		key, sameKey := wanted.option("signed-by"), wanted.option("signed-by") == stanza.option("signed-by")
		lacks := slices.ContainsFunc(wanted.components, func(c string) bool { return !slices.Contains(stanza.components, c) })
		switch {
		case !lacks && !wanted.disabled && (sameKey || key == ""):
			return true, nil
		case wanted.sameSource(stanza.entry) || (!sameKey && !wanted.disabled):
			return false, stanza.notEdited()
		}
	}
	return false, nil
}
