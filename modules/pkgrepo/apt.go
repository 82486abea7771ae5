package pkgrepo

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

const mainList = "/etc/apt/sources.list"

// readByApt matches the paths that apt reads. It passes over other names in silence.
var readByApt = regexp.MustCompile(`^/etc/apt/sources\.list(\.d/[\w:-][\w:.-]*\.(list|sources))?$`)

type aptArgs struct {
	File          string   `salt:"file" help:"apt: the file for a new entry, in the deb822 form if its name ends in .sources. By default, /etc/apt/sources.list."`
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

// joinLines undoes the wrapping of a name that was written as a YAML block.
func joinLines(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.TrimSpace(strings.Join(lines, " "))
}

func parseName(name string) (entry, error) {
	e, ok := parseEntry(joinLines(name))
	if !ok {
		return entry{}, fmt.Errorf("'%s' is not an apt source: the name must be a line such as 'deb https://example.org/debian stable main'", name)
	}
	if slices.Contains(e.components, "deb") || slices.Contains(e.components, "deb-src") {
		return entry{}, fmt.Errorf("'%s' holds several apt sources: give each a state of its own", joinLines(name))
	}
	return e, nil
}

func (a managedArgs) entry() (entry, error) {
	e, err := parseName(a.Name)
	if err != nil {
		return entry{}, err
	}
	e.disabled = e.disabled || !a.enabled()
	e.suite = cmp.Or(strings.TrimSpace(a.Dist), e.suite)
	e.comment = cmp.Or(strings.TrimSpace(strings.Join(a.Comments, " ")), e.comment)
	if len(a.Comps) > 0 {
		e.components = items(a.Comps)
	}
	e.setOption("arch", strings.Join(items(a.Architectures), ","))
	e.setOption("signed-by", strings.Join(items([]string{a.SignedBy}), ","))
	if again, ok := parseEntry(e.String()); !ok || again.suite != e.suite || differences(again, e).Len() > 0 {
		return entry{}, fmt.Errorf("apt would misread '%s': a suite, component or option holds a space, '#' or ']'", e)
	}
	return e, nil
}

// aptEdit works out what one state does to apt's files.
type aptEdit struct {
	sources
	edit
	stanzas stanzaFiles
	wanted  entry
	name    string // the state's
	target  string // the file for a new entry
	clean   bool   // it is to hold nothing else
}

func (s sources) newAptEdit(args managedArgs) (*aptEdit, error) {
	wanted, err := args.entry()
	if err != nil {
		return nil, err
	}
	target := path.Clean(cmp.Or(args.File, mainList))
	if !readByApt.MatchString(target) {
		return nil, fmt.Errorf("apt would not read '%s': 'file' must be %s, or be in %[2]s.d, end in .list or .sources, and have only letters, digits and '_-.:' in its name", target, mainList)
	}
	a := &aptEdit{sources: s, stanzas: s.stanzaFiles(), wanted: wanted, name: args.Name, target: target, clean: args.CleanFile && args.File != ""}
	a.changes, a.warnings = value.NewMap(), a.stanzas.faults()
	return a, nil
}

func (s sources) configureApt(ctx context.Context, c *modules.Call, args managedArgs) (edit, error) {
	a, err := s.newAptEdit(args)
	if err == nil {
		err = a.place()
	}
	if err == nil {
		err = a.addKeys(ctx, c, args.keyArgs)
	}
	if err != nil {
		return edit{}, err
	}
	return a.finish(), nil
}

func (a *aptEdit) finish() edit {
	if a.stanzas.save(&a.edit) && a.changes.Len() == 0 {
		a.changes.Set("repo", a.name)
	}
	return a.edit
}

// place edits the repository's entry where it is, or adds one.
func (a *aptEdit) place() error {
	line, isListed := a.locate(a.wanted)
	f, s := a.stanzas.find(inUse(a.wanted))
	// The first release passed over disabled stanzas, and its half-done jobs must go on as they began.
	if s == nil && !isListed && a.arch != "" {
		f, s = a.stanzas.find(func(s *stanza) bool { return s.has(a.wanted) })
	}
	listedInUse := isListed && !line.disabled
	var err error
	switch {
	case s != nil && (!listedInUse || !line.gives(a.wanted)):
		if err = a.editStanza(f, s); listedInUse && a.wanted.disabled {
			a.editLine(line)
		}
	case isListed:
		a.editLine(line)
	default:
		err = a.add()
	}
	if err != nil || a.changes.Len() == 0 {
		return err
	}
	if isDeb822(a.target) && slices.ContainsFunc(a.write, func(f file) bool { return f.path == a.target }) {
		if err := a.wanted.checkStanzaForm(); err != nil {
			return err
		}
	}
	return a.checkKeysAgree()
}

// alone returns the target with nothing but the entry.
func (a *aptEdit) alone() file {
	a.stanzas = slices.DeleteFunc(a.stanzas, func(f *stanzaFile) bool { return a.clean && f.path == a.target })
	if isDeb822(a.target) {
		return file{path: a.target, text: formatStanzas([]*stanza{newStanza(a.wanted)})}
	}
	return file{path: a.target, text: a.wanted.String() + "\n"}
}

func (a *aptEdit) add() error {
	a.changes = value.MapOf("repo", a.name)
	f, keyed := a.stanzas.find(func(s *stanza) bool { return s.enabled() && s.isOfRelease(a.wanted) && s.key() != "" })
	if keyed != nil && a.wanted.option("signed-by") == "" && !a.wanted.disabled && !a.clean {
		f.addBeside(keyed, a.wanted)
		return a.wanted.checkStanzaForm()
	}
	added := a.alone()
	if old := terminated(a.text(a.target)); old != "" && !a.clean {
		if isDeb822(a.target) {
			added.text = "\n" + added.text
		}
		added.text = old + strings.ReplaceAll(added.text, "\n", lineEnding(old))
	}
	a.write = []file{added}
	return nil
}

func (a *aptEdit) editLine(old located) {
	a.wanted.comment = cmp.Or(a.wanted.comment, old.comment)
	changes := differences(old.entry, a.wanted)
	switch {
	case changes.Len() == 0:
		return
	case !a.clean:
		a.write = []file{old.replaced(a.wanted.String())}
	case old.file.path == a.target:
		a.write = []file{a.alone()}
	default:
		a.write = []file{a.alone(), old.replaced()}
	}
	a.changes = changes
}

func (a *aptEdit) editStanza(f *stanzaFile, s *stanza) error {
	switch {
	case !a.wanted.disabled:
		if err := a.wanted.checkStanzaForm(); err != nil {
			return fmt.Errorf("%s:%d has this repository, but %w", f.path, s.number, err)
		}
		a.changes = a.stanzas.switchOn(a.wanted, f, s, a.listedComponents(a.wanted), a.arch)
	case s.enabled():
		a.changes = a.stanzas.switchOff(a.wanted)
	}
	if a.clean && a.changes.Len() > 0 {
		a.stanzas.remove(a.wanted)
		a.write = []file{a.alone()}
	}
	return nil
}

// checkKeysAgree refuses to give the repository another key than a stanza has for its URI and suite, or to give its
// stanza another than a one-line entry has. apt would then refuse all work. One-line entries are not held
// against each other, so that their states can change their key one after another.
func (a *aptEdit) checkKeysAgree() error {
	if a.wanted.disabled {
		return nil
	}
	key := a.wanted.option("signed-by")
	clash := func(path string, line int) error {
		return fmt.Errorf("%s:%d has another key for %s %s, and apt refuses all work if they differ: give both the same signed-by", path, line, a.wanted.uri, a.wanted.suite)
	}
	isStanza := isDeb822(a.target) && a.changes.Has("repo")
	if _, own := a.stanzas.find(inUse(a.wanted)); own != nil && len(a.write) == 0 {
		key, isStanza = own.key(), true
	}
	if isStanza {
		for l := range a.listed() {
			if !l.disabled && sameURI(l.uri, a.wanted.uri) && l.suite == a.wanted.suite && l.option("signed-by") != key {
				return clash(l.file.path, l.line+1)
			}
		}
	}
	if f, other := a.stanzas.find(func(s *stanza) bool { return s.enabled() && s.isOfRelease(a.wanted) && s.key() != key }); other != nil {
		return clash(f.path, other.number)
	}
	return nil
}

func (s sources) removeApt(name string) (edit, error) {
	unwanted, err := parseName(name)
	if err != nil {
		return edit{}, err
	}
	stanzas := s.stanzaFiles()
	e := edit{warnings: stanzas.faults()}
	for _, f := range s.files {
		if text := withoutEntry(f.text, unwanted); text != f.text && !isDeb822(f.path) {
			e.leave(file{path: f.path, text: text})
		}
	}
	stanzas.remove(unwanted)
	if stanzas.save(&e); len(e.write)+len(e.remove) > 0 {
		e.changes = value.MapOf("repo", name)
	}
	return e, nil
}
