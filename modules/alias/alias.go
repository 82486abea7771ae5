// Package alias manages the mail aliases in /etc/aliases, or in the file that the pillar key "aliases.file" names.
package alias

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

// Register adds the alias states and the aliases functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[targetArgs]{Name: "alias.present", Undo: "the file, and runs newaliases", Help: "Makes sure that a mail alias has this target, and runs newaliases.", Decide: warnings.Collect(present)})
	modules.AddState(r, modules.State[nameArgs]{Name: "alias.absent", Undo: "the file, and runs newaliases", Help: "Makes sure that there is no such mail alias.", Decide: warnings.Collect(absent)})
	lookup.Add(r, modules.Function[struct{}]{Name: "aliases.list_aliases", Help: "Returns the targets of all mail aliases."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			t, err := open(ctx, c)
			all := value.NewMap()
			for _, e := range t.entries {
				if e.name != "" && !all.Has(e.name) {
					all.Set(e.name, e.target)
				}
			}
			return all, err
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "aliases.get_target", Help: "Returns the target of a mail alias, or ''."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			t, err := open(ctx, c)
			return t.find(a.Name).target, err
		})
	lookup.Add(r, modules.Function[targetArgs]{Name: "aliases.has_target", Help: "Tells whether a mail alias has this target."},
		func(ctx context.Context, c *modules.Call, a targetArgs) (modules.Value, error) {
			t, err := open(ctx, c)
			return t.find(a.Name).target == a.target(), err
		})
	lookup.Add(r, modules.Function[targetArgs]{Name: "aliases.set_target", Help: "Sets a mail alias."},
		hostcmd.AsFunction(present))
	lookup.Add(r, modules.Function[nameArgs]{Name: "aliases.rm_alias", Help: "Removes a mail alias."},
		hostcmd.AsFunction(absent))
}

type nameArgs struct {
	Name string `salt:"name,required,alias=alias" help:"The local address."`
}

type targetArgs struct {
	nameArgs
	Target []string `salt:"target,required" help:"Where its mail goes: text, or a list."`
}

func (a targetArgs) target() string { return strings.TrimSpace(strings.Join(a.Target, ", ")) }

func (a targetArgs) Validate() error {
	if err := decide.OneLine("the alias", a.Name+a.target(), ""); err != nil {
		return err
	}
	if read := parse(a.Name + ": " + a.target())[0]; a.Name == "" || a.target() == "" || read.name != a.Name || read.target != a.target() {
		return fmt.Errorf("%.80q: %.80q would not be read back as that alias", a.Name, a.target())
	}
	return nil
}

// entry is an alias with the lines that continue it or, without a name, another line.
type entry struct{ name, target, comment, text string }

var (
	aliasLine = regexp.MustCompile(`^([^\s:#][^:#]*?)\s*:(.*)`)
	// A comment starts outside quotes, with a space.
	commented = regexp.MustCompile(`^((?:"[^"]*"|[^"])*?)(\s+#.*)$`)
)

func cutComment(text string) (before, comment string) {
	if parts := commented.FindStringSubmatch(text); parts != nil {
		return strings.TrimSpace(parts[1]), parts[2]
	}
	return strings.TrimSpace(text), ""
}

func parse(text string) []entry {
	var entries []entry
	for line := range strings.Lines(text) {
		rest, _ := cutComment(strings.TrimSuffix(line, "\n"))
		last := len(entries) - 1
		switch parts := aliasLine.FindStringSubmatch(line); {
		case parts != nil:
			target, comment := cutComment(parts[2])
			entries = append(entries, entry{parts[1], target, comment, line})
		case last >= 0 && entries[last].name != "" && rest != "" && (line[0] == ' ' || line[0] == '\t'):
			entries[last].target, entries[last].text = strings.TrimSpace(entries[last].target+" "+rest), entries[last].text+line
		default:
			entries = append(entries, entry{text: line})
		}
	}
	return entries
}

type table struct {
	file    hostcmd.Config
	entries []entry
}

func open(ctx context.Context, c *modules.Call) (table, error) {
	path, found, err := lookup.Pillar(ctx, c, "aliases.file", ":")
	if err != nil {
		return table{}, err
	}
	if !found {
		path = "/etc/aliases"
	}
	file, err := hostcmd.ReadConfig(ctx, c, value.Str(path))
	return table{file, parse(file.Text)}, err
}

// find returns the first entry of a name, which is the one that mail servers use.
func (t table) find(name string) entry {
	for _, e := range t.entries {
		if e.name == name && name != "" {
			return e
		}
	}
	return entry{}
}

const newAliases = "! command -v newaliases >/dev/null || newaliases"

// databaseKind is what the mail server reads, which newaliases makes of the file.
var databaseKind = &modules.UndoKind{Name: "aliases", Script: "restore() { " + newAliases + "; }", Alone: true}

// replace puts a line, which may be "", in the place of a name's entries.
func (t table) replace(ctx context.Context, c *modules.Call, name, line string) error {
	var text strings.Builder
	for _, e := range t.entries {
		if e.name == name {
			e.text, line = line, ""
		}
		text.WriteString(e.text)
	}
	// What is kept first is put back last.
	ctx, err := modules.Keep(ctx, modules.Thing{Kind: databaseKind, Subject: t.file.Path}, modules.FileThing(t.file.Path))
	if err != nil {
		return err
	}
	if err := t.file.Save(ctx, c, text.String()+line); err != nil {
		return err
	}
	out, err := c.Host.Act(ctx, modules.Action{Name: "newaliases", Script: newAliases, Repeatable: true})
	if err == nil && out.Err() != nil {
		c.Log(modules.Warning, fmt.Sprintf("%s was written, but the mail server does not use it until newaliases succeeds: %v", t.file.Path, out.Err()))
	}
	return err
}

func present(ctx context.Context, c *modules.Call, a targetArgs) (modules.Decision, error) {
	t, err := open(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	old := t.find(a.Name)
	if old.target == a.target() {
		return decide.Settled("Alias %s already present", a.Name)
	}
	return decide.Pending(decide.Outcome(nil, "Alias %s -> %s is set to be added", a.Name, a.target()),
		decide.Outcome(modules.MapOf("alias", a.Name), "Set email alias %s -> %s", a.Name, a.target()),
		func(ctx context.Context) error {
			return t.replace(ctx, c, a.Name, a.Name+": "+a.target()+old.comment+"\n")
		})
}

func absent(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
	t, err := open(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	if t.find(a.Name).name == "" {
		return decide.Settled("Alias %s already absent", a.Name)
	}
	return decide.Pending(decide.Outcome(nil, "Alias %s is set to be removed", a.Name), decide.Outcome(modules.MapOf("alias", a.Name), "Removed alias %s", a.Name),
		func(ctx context.Context) error { return t.replace(ctx, c, a.Name, "") })
}
