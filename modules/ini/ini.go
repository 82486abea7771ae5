// Package ini edits INI files on the controller, and writes them in Salt's layout.
package ini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

// Register adds the ini states and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[presentArgs]{Name: "ini.options_present", Undo: "the file", Help: "Makes sure that an INI file has these options. A missing file is made.", Decide: optionsPresent})
	modules.AddState(r, modules.State[absentArgs]{Name: "ini.options_absent", Undo: "the file", Help: "Makes sure that an INI file lacks these options.", Decide: optionsAbsent})
	modules.AddState(r, modules.State[sectionsArgs]{Name: "ini.sections_present", Undo: "the file", Help: "Makes sure that an INI file has these sections.", Decide: sectionsPresent})
	modules.AddState(r, modules.State[sectionsArgs]{Name: "ini.sections_absent", Undo: "the file", Help: "Makes sure that an INI file lacks these sections.", Decide: sectionsAbsent})
	registerFunctions(r)
}

type nameArgs struct {
	Name string `salt:"name,required,alias=file_name" help:"The file's absolute path."`
}

type formatArgs struct {
	Separator string `salt:"separator" default:"=" help:"What stands between a key and its value."`
	Encoding  string `salt:"encoding" help:"Only utf-8 and utf-8-sig are supported."`
	NoSpaces  bool   `salt:"no_spaces" help:"Write no spaces around the separator."`
}

func (a formatArgs) Validate() error {
	if !slices.Contains([]string{"", "utf-8", "utf8", "utf-8-sig"}, strings.ToLower(a.Encoding)) {
		return fmt.Errorf("the encoding %s is not supported; only utf-8 is", a.Encoding)
	}
	if a.Separator == "" {
		return errors.New("the separator is empty")
	}
	return decide.OneLine("the separator", a.Separator, "")
}

// editor is a file that is being edited, and what has been done to it.
type editor struct {
	*document
	file     hostcmd.Config
	noSpaces bool
	changes  *modules.Map
	// said names what changes, for a test run. It has no values, which may be passwords.
	said []string
}

func (a formatArgs) open(ctx context.Context, c *modules.Call, path string) (*editor, error) {
	if err := hostcmd.Absolute("the file", path); err != nil {
		return nil, err
	}
	file, err := hostcmd.ReadConfig(ctx, c, path)
	return &editor{document: parse(file.Text, a.Separator), file: file, noSpaces: a.NoSpaces, changes: value.NewMap()}, err
}

// note records the change of a key.
func (e *editor) note(verb, section, key string, change modules.Value) {
	if section == "" {
		e.changes.Set(key, change)
		e.said = append(e.said, fmt.Sprintf("%s key %s.", verb, key))
		return
	}
	value.Merge(e.changes, modules.MapOf(section, modules.MapOf(key, change)), false)
	e.said = append(e.said, fmt.Sprintf("%s key %s in section %s.", verb, key, section))
}

func (e *editor) noteSection(verb, name string, change modules.Value) {
	e.changes.Set(name, change)
	e.said = append(e.said, fmt.Sprintf("%s section %s.", verb, name))
}

func (e *editor) decision(c *modules.Call) (modules.Decision, error) {
	if e.changes.Len() == 0 {
		return decide.Settled("No anomaly detected")
	}
	return decide.Pending(modules.Outcome{Comment: strings.Join(e.said, "\n")}, decide.Outcome(e.changes, "Changes take effect"),
		func(ctx context.Context) error { return e.file.Save(ctx, c, e.format(e.noSpaces)) })
}

type presentArgs struct {
	nameArgs
	Sections *modules.Map `salt:"sections" help:"Maps of options, by section. An option outside a map goes before the first section."`
	formatArgs
	Strict bool `salt:"strict" help:"Remove the other options of these sections, and those before the first section."`
}

// text returns a value as it would be read back.
func text(v modules.Value) string {
	return strings.TrimRight(strings.TrimLeft(value.Str(v), " \t"), " \t\n")
}

func checkSection(name string) error {
	if name == "" {
		return errors.New("a section's name is empty")
	}
	return decide.OneLine("the section", name, "")
}

// checkOption refuses what would not be read back as that one option.
func (a formatArgs) checkOption(key string, v modules.Value) error {
	if _, isMap := v.(*modules.Map); isMap {
		return fmt.Errorf("the value of %s is a map, but sections cannot be nested", key)
	}
	d := parse("", a.Separator)
	d.set(d.sections[0], key, text(v))
	read, _ := parse(d.format(a.NoSpaces), a.Separator).sections[0].options().Get(key)
	if read != text(v) || strings.ContainsAny(key+text(v), "\r\x00") {
		return fmt.Errorf("the option %.80q could not be read back: a key cannot hold the separator or start a comment, and a value's further lines must be indented", key)
	}
	return nil
}

func (a presentArgs) Validate() error {
	err := a.formatArgs.Validate()
	for name, body := range a.Sections.All() {
		options, isSection := body.(*modules.Map)
		if !isSection {
			options = modules.MapOf(name, body)
		}
		err = cmp.Or(err, checkSection(value.Str(name)))
		for key, v := range options.All() {
			err = cmp.Or(err, a.checkOption(value.Str(key), v))
		}
	}
	return err
}

// update gives a section the wanted options, which are all text.
func (e *editor) update(name string, wanted *modules.Map, strict bool) {
	isNew := e.byName[name] == nil
	s := e.add(name)
	old := s.options()
	for key, before := range old.All() {
		if strict && !wanted.Has(key) {
			s.unset(value.Str(key))
			e.note("Deleted", name, value.Str(key), modules.MapOf("before", before, "after", nil))
		}
	}
	for key, after := range wanted.All() {
		if before, _ := old.Get(key); before != after {
			e.set(s, value.Str(key), value.Str(after))
			e.note("Changed", name, value.Str(key), modules.MapOf("before", before, "after", after))
		}
	}
	if isNew {
		e.noteSection("Created", name, modules.MapOf("before", nil, "after", wanted))
	}
}

func optionsPresent(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
	e, err := a.open(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	top := value.NewMap()
	for name, body := range a.Sections.All() {
		options, isSection := body.(*modules.Map)
		if !isSection {
			top.Set(value.Str(name), text(body))
			continue
		}
		wanted := value.NewMap()
		for key, v := range options.All() {
			wanted.Set(value.Str(key), text(v))
		}
		e.update(value.Str(name), wanted, a.Strict)
	}
	e.update("", top, a.Strict && a.Sections.Len() > 0)
	return e.decision(c)
}

type absentArgs struct {
	nameArgs
	Sections *modules.Map `salt:"sections" help:"Lists of keys, by section. A name with no list or map is a key before the first section."`
	formatArgs
}

// drop removes an option, and returns its value or nil.
func (e *editor) drop(section, key string) modules.Value {
	old, found := e.byName[section].options().Get(key)
	if found {
		e.byName[section].unset(key)
		e.note("Deleted", section, key, old)
	}
	return old
}

func optionsAbsent(ctx context.Context, c *modules.Call, a absentArgs) (modules.Decision, error) {
	e, err := a.open(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	for name, body := range a.Sections.All() {
		var keys []modules.Value
		switch body := body.(type) {
		case *modules.List:
			keys = body.Items
		case *modules.Map:
			keys = body.Keys()
		default:
			e.drop("", value.Str(name))
		}
		for _, key := range keys {
			e.drop(value.Str(name), value.Str(key))
		}
	}
	return e.decision(c)
}

// sectionNames are a list, or the keys of a map.
type sectionNames []string

func (n *sectionNames) DecodeArg(v modules.Value, at modules.Origin) (err error) {
	if names, isMap := v.(*modules.Map); isMap {
		v = value.NewList(names.Keys()...)
	}
	*n, err = signature.Strings(v, at)
	for _, name := range *n {
		err = cmp.Or(err, checkSection(name))
	}
	return err
}

type sectionsArgs struct {
	nameArgs
	Sections sectionNames `salt:"sections" help:"The names of the sections."`
	formatArgs
}

func sectionsPresent(ctx context.Context, c *modules.Call, a sectionsArgs) (modules.Decision, error) {
	e, err := a.open(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	for _, name := range a.Sections {
		e.update(name, value.NewMap(), false)
	}
	return e.decision(c)
}

func sectionsAbsent(ctx context.Context, c *modules.Call, a sectionsArgs) (modules.Decision, error) {
	e, err := a.open(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	for _, name := range a.Sections {
		if s := e.byName[name]; s != nil {
			e.remove(s)
			e.noteSection("Deleted", name, s.options())
		}
	}
	return e.decision(c)
}
