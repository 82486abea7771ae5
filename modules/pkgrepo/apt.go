package pkgrepo

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

const mainList = "/etc/apt/sources.list"

type aptArgs struct {
	File          string   `salt:"file" help:"apt: the file for a new entry. By default, /etc/apt/sources.list."`
	CleanFile     bool     `salt:"clean_file" help:"apt: when the entry is written, drop all else from 'file'."`
	Dist          string   `salt:"dist" help:"apt: the suite, in place of the line's."`
	Comps         []string `salt:"comps" help:"apt: the components, in place of the line's."`
	Architectures []string `salt:"architectures" help:"apt: the arch option."`
	SignedBy      string   `salt:"signedby" help:"apt: the signed-by option."`
}

// items splits each text at its commas.
func items(texts []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), ",", " "))
}

func parseName(name string) (entry, error) {
	e, ok := parseEntry(name)
	if !ok {
		return entry{}, fmt.Errorf("'%s' is not an apt source: the name must be a line such as 'deb https://example.org/debian stable main'", name)
	}
	return e, nil
}

func (a managedArgs) entry() (entry, error) {
	e, err := parseName(a.Name)
	e.disabled = e.disabled || !a.enabled()
	e.suite = cmp.Or(a.Dist, e.suite)
	e.comment = cmp.Or(strings.TrimSpace(strings.Join(a.Comments, " ")), e.comment)
	if len(a.Comps) > 0 {
		e.components = items(a.Comps)
	}
	e.setOption("arch", strings.Join(items(a.Architectures), ","))
	e.setOption("signed-by", a.SignedBy)
	return e, err
}

// lists returns the files of one-line entries.
func (s sources) lists() []file {
	return slices.DeleteFunc(slices.Clone(s.files), func(f file) bool { return path.Ext(f.path) == ".sources" })
}

// located is an entry and its place.
type located struct {
	entry
	file file
	line int
}

// locate finds a repository's entry. Of several it takes one that is right already, or else is in use.
func (s sources) locate(wanted entry) (best located, found bool) {
	rank := func(e entry) int {
		if e.comment = wanted.comment; differences(e, wanted).Len() == 0 && !e.disabled {
			return 2
		} else if !e.disabled {
			return 1
		}
		return 0
	}
	for _, f := range s.lists() {
		for i, line := range strings.Split(f.text, "\n") {
			if e, ok := parseEntry(line); ok && wanted.sameSource(e) && (!found || rank(e) > rank(best.entry)) {
				best, found = located{entry: e, file: f, line: i}, true
			}
		}
	}
	return best, found
}

// replaced returns the file with another line, or none, in the entry's place.
func (l located) replaced(lines ...string) file {
	return file{path: l.file.path, text: strings.Join(slices.Replace(strings.Split(l.file.text, "\n"), l.line, l.line+1, lines...), "\n")}
}

func (s sources) configureApt(ctx context.Context, c *modules.Call, args managedArgs) (edit, error) {
	wanted, err := args.entry()
	if err != nil {
		return edit{}, err
	}
	target := path.Clean(cmp.Or(args.File, mainList))
	if inFolder, _ := path.Match(mainList+".d/*.list", target); !inFolder && target != mainList {
		return edit{}, fmt.Errorf("apt would not read '%s': 'file' must be %s, or end in .list and be in %[2]s.d", target, mainList)
	}
	e := s.placeEntry(wanted, target, args)
	if e.changes.Len() > 0 {
		covered, err := s.coveredByStanza(wanted)
		if err != nil {
			return edit{}, err
		} else if covered {
			e = edit{changes: value.NewMap()}
		}
	}
	key, err := args.missingKey(ctx, c, wanted)
	if key != nil {
		e.key = key
		if !e.changes.Has("repo") {
			e.changes.Set("key", key.path)
		}
	}
	return e, err
}

func (s sources) placeEntry(wanted entry, target string, args managedArgs) edit {
	alone := file{path: target, text: wanted.String() + "\n"}
	clean := args.CleanFile && args.File != ""
	old, found := s.locate(wanted)
	if !found {
		if i := slices.IndexFunc(s.files, func(f file) bool { return f.path == target }); i >= 0 && !clean {
			alone.text = terminated(s.files[i].text) + alone.text
		}
		return edit{changes: value.MapOf("repo", args.Name), write: []file{alone}}
	}
	wanted.comment = cmp.Or(wanted.comment, old.comment)
	e := edit{changes: differences(old.entry, wanted)}
	switch {
	case e.changes.Len() == 0:
	case !clean:
		e.write = []file{old.replaced(wanted.String())}
	case old.file.path == target:
		e.write = []file{alone}
	default:
		e.write = []file{alone, old.replaced()}
	}
	return e
}

// removeApt takes a repository's components out of every entry, and drops those that have none left.
func (s sources) removeApt(name string) (e edit, err error) {
	unwanted, err := parseName(name)
	if err != nil {
		return edit{}, err
	}
	for _, stanza := range s.stanzas() {
		if unwanted.sameSource(stanza.entry) {
			return edit{}, stanza.notEdited()
		}
	}
	for _, f := range s.lists() {
		if text := withoutEntry(f.text, unwanted); text != f.text {
			e.leave(file{path: f.path, text: text}, name)
		}
	}
	return e, nil
}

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
			kept.WriteString(old.String() + "\n")
		}
	}
	return kept.String()
}

// ppa returns "OWNER/NAME" if the repository is a PPA. As in Salt, the argument counts only on Ubuntu.
func (a absentArgs) ppa(s sources) string {
	if ppa, named := strings.CutPrefix(a.Name, "ppa:"); named && s.manager == packager.Apt {
		return ppa
	}
	if s.ubuntu {
		return strings.TrimPrefix(a.PPA, "ppa:")
	}
	return ""
}

// setPPA leaves the work to Ubuntu's own tool, which asks Launchpad for the key.
func (s sources) setPPA(ppa string, wanted bool) edit {
	inUse := regexp.MustCompile(`(?m)^[^#\n]*://ppa\.launchpad(content)?\.net/` + regexp.QuoteMeta(ppa) + "/")
	if slices.ContainsFunc(s.files, func(f file) bool { return inUse.MatchString(f.text) }) == wanted {
		return edit{}
	}
	words := []string{"add-apt-repository", "--yes"}
	if !wanted {
		words = append(words, "--remove")
	}
	return edit{changes: value.MapOf("repo", "ppa:"+ppa), script: shell.Join(append(words, "ppa:"+ppa)...)}
}
