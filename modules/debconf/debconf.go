// Package debconf sets the answers to the questions that Debian's packages ask. It reads them
// with debconf's own Perl library, so the host needs no debconf-utils.
package debconf

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/source"
)

//go:embed selections.pl
var selectionsProgram string

var needDebconf = hostcmd.Need("debconf-set-selections", "debconf")

const hidden = "(password hidden)"

// Register adds the debconf states and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[setStateArgs]{Name: "debconf.set", Help: "Makes sure that a package's questions have these answers.", Decide: set})
	modules.AddState(r, modules.State[fileStateArgs]{Name: "debconf.set_file", Help: "Makes sure that debconf has the answers of a file for debconf-set-selections.", Decide: setFile})
	lookup.Add(r, modules.Function[listArgs]{Name: "debconf.get_selections", Help: "Returns [question, type, value] for all questions, by package. Passwords are left empty."},
		func(ctx context.Context, c *modules.Call, a listArgs) (modules.Value, error) {
			return byPackage(ctx, c, a.FetchEmpty)
		})
	lookup.Add(r, modules.Function[packageArgs]{Name: "debconf.show", Help: "Returns [question, type, value] for a package's questions, or None. Passwords are left empty."},
		func(ctx context.Context, c *modules.Call, a packageArgs) (modules.Value, error) {
			all, err := byPackage(ctx, c, true)
			found, _ := all.Get(a.Name)
			return found, err
		})
	lookup.Add(r, modules.Function[setArgs]{Name: "debconf.set", Help: "Sets the answer to a question."},
		func(ctx context.Context, c *modules.Call, a setArgs) (modules.Value, error) {
			return true, store(ctx, c, a.selection().String())
		})
	lookup.Add(r, modules.Function[fileArgs]{Name: "debconf.set_file", Aliases: []string{"debconf.set_template"}, Help: "Sets the answers of a file for debconf-set-selections."},
		func(ctx context.Context, c *modules.Call, a fileArgs) (modules.Value, error) {
			text, err := a.text(ctx, c)
			if err != nil {
				return nil, err
			}
			return true, store(ctx, c, text)
		})
}

// selection is the answer to a question.
type selection struct{ owner, question, kind, value string }

func (s selection) String() string {
	return strings.Join([]string{s.owner, s.question, s.kind, s.value}, " ") + "\n"
}

var kinds = strings.Fields("boolean multiselect note password select string text title seen")

func (s selection) check() error {
	switch {
	case !slices.Contains(kinds, s.kind):
		return fmt.Errorf("the type of %s must be one of %s, not '%s'", s.question, strings.Join(kinds, ", "), s.kind)
	case strings.HasSuffix(s.value, `\`) || strings.ContainsAny(s.value, "\r\n\x00"):
		return fmt.Errorf("the value of %s must be one line, and cannot end with a backslash", s.question)
	}
	return cmp.Or(hostcmd.Word("the package", s.owner), decide.OneLine("the package", s.owner, "#,"), hostcmd.Word("the question", s.question))
}

// selections returns the host's answers. Passwords stay on the host, which only says whether they are those of wanted.
func selections(ctx context.Context, c *modules.Call, wanted []selection) ([]selection, error) {
	script := needDebconf
	for i, s := range wanted {
		if s.kind == "password" {
			script += fmt.Sprintf("export wanted_%d=%s\n", i, shell.Quote(s.question+" "+s.value))
		}
	}
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "debconf.selections", Script: script + shell.Join("perl", "-e", selectionsProgram)})
	var all []selection
	for line := range strings.Lines(text) {
		if f := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 4); len(f) == 4 {
			all = append(all, selection{f[0], f[1], f[2], f[3]})
		}
	}
	return all, err
}

// differing returns those of wanted that the host lacks.
func differing(ctx context.Context, c *modules.Call, wanted []selection) ([]selection, error) {
	current, err := selections(ctx, c, wanted)
	has := map[selection]bool{}
	for _, s := range current {
		has[s] = true
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(s selection) bool {
		if s.kind == "password" {
			s.value = "="
		}
		return has[s]
	}), err
}

func store(ctx context.Context, c *modules.Call, lines string) error {
	_, err := hostcmd.Run(ctx, c, modules.Action{Name: "set", Script: needDebconf + "debconf-set-selections", Stdin: []byte(lines)})
	return err
}

type listArgs struct {
	FetchEmpty bool `salt:"fetchempty" default:"true" help:"If false, leave out the questions without an answer."`
}

func byPackage(ctx context.Context, c *modules.Call, withEmpty bool) (*modules.Map, error) {
	current, err := selections(ctx, c, nil)
	all := value.NewMap()
	for _, s := range current {
		if withEmpty || s.value != "" {
			value.Merge(all, modules.MapOf(s.owner, value.NewList(value.NewList(s.question, s.kind, s.value))), true)
		}
	}
	return all, err
}

type packageArgs struct {
	Name string `salt:"name,required,alias=package" help:"The package."`
}

type setArgs struct {
	packageArgs
	Question string          `salt:"question,required" help:"The question."`
	Type     string          `salt:"type,required" help:"Its type, such as string, select, boolean or password."`
	Value    modules.Value   `salt:"value,required" help:"The answer."`
	Extra    []modules.Value `salt:",args" help:"Further words of the answer."`
}

func (a setArgs) selection() selection {
	s := selection{a.Name, a.Question, a.Type, answer(a.Type, a.Value)}
	for _, word := range a.Extra {
		s.value += " " + value.Str(word)
	}
	return s
}

func (a setArgs) Validate() error { return a.selection().check() }

// answer spells a value for debconf. Unlike in Salt, the text 'false' is false.
func answer(kind string, v modules.Value) string {
	switch list, isList := v.(*modules.List); {
	case kind == "boolean" || kind == "seen":
		on, err := signature.Bool(v)
		return strconv.FormatBool(on || (err != nil && value.Truth(v)))
	case isList:
		var choices []string
		for _, item := range list.Items {
			choices = append(choices, value.Str(item))
		}
		return strings.Join(choices, ", ")
	case v == nil:
		return ""
	}
	return value.Str(v)
}

type setStateArgs struct {
	packageArgs
	Data *modules.Map `salt:"data,required,credentials" help:"A map of type and value for each question."`

	wanted []selection
}

func (a *setStateArgs) Validate() error {
	for question, given := range a.Data.All() {
		fields, _ := given.(*modules.Map)
		kind, _ := fields.Get("type")
		v, found := fields.Get("value")
		if !found || kind == nil {
			return fmt.Errorf("%s needs a type and a value", value.Str(question))
		}
		s := selection{a.Name, value.Str(question), value.Str(kind), answer(value.Str(kind), v)}
		if err := s.check(); err != nil {
			return err
		}
		a.wanted = append(a.wanted, s)
	}
	return nil
}

func set(ctx context.Context, c *modules.Call, a setStateArgs) (modules.Decision, error) {
	lacking, err := differing(ctx, c, a.wanted)
	if err != nil || len(lacking) == 0 {
		return modules.Decision{Outcome: decide.Outcome(nil, "All specified answers are already set")}, err
	}
	predicted, done, lines := value.NewMap(), value.NewMap(), ""
	for _, s := range lacking {
		if lines += s.String(); s.kind == "password" {
			s.value = hidden
		}
		predicted.Set(s.question, "New value: "+s.value)
		done.Set(s.question, s.value)
	}
	comment := ""
	for _, s := range a.wanted {
		if !done.Has(s.question) {
			comment = cmp.Or(comment, "Unchanged answers:") + " " + s.question
		}
	}
	return decide.Pending(modules.Outcome{Changes: predicted, Comment: comment}, modules.Outcome{Changes: done, Comment: comment},
		func(ctx context.Context) error { return store(ctx, c, lines) })
}

type fileArgs struct {
	Source   string       `salt:"source,required,alias=path" help:"The file: salt://, or a path on the host."`
	Template string       `salt:"template" help:"jinja renders it as a template."`
	Context  *modules.Map `salt:"context" help:"Variables for the template, which win over defaults."`
	Defaults *modules.Map `salt:"defaults" help:"Variables for the template."`
	lookup.Environment
}

func (a fileArgs) Validate() error {
	if a.Template != "" && a.Template != "jinja" {
		return fmt.Errorf("the template format %s is not supported; only jinja is", a.Template)
	}
	return nil
}

func (a fileArgs) text(ctx context.Context, c *modules.Call) (text string, err error) {
	template := modules.Template{Vars: value.NewMap()}
	if path, isOnHost := source.HostPath(a.Source); isOnHost {
		text, err = hostfile.ReadText(ctx, c, path)
		template.Text = text
	} else {
		template.URL = a.Locate(a.Source)
		text, err = lookup.ReadText(c, template.URL)
	}
	if err != nil || a.Template == "" {
		return text, err
	}
	value.Update(template.Vars, a.Defaults)
	value.Update(template.Vars, a.Context)
	return c.Files.Render(ctx, template)
}

type fileStateArgs struct {
	Name string `salt:"name" help:"Not used."`
	fileArgs
}

var selectionLine = regexp.MustCompile(`^\s*(\S+)\s+(\S+)\s+(\S+)(?:\s(.*))?$`)

func parseSelections(text string) ([]selection, error) {
	var all []selection
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\\\n", "")
	for line := range strings.SplitSeq(text, "\n") {
		if bare := strings.TrimSpace(line); bare == "" || bare[0] == '#' {
			continue
		}
		f := selectionLine.FindStringSubmatch(line)
		if f == nil {
			return nil, fmt.Errorf("expected a package, a question, a type and a value, not %.80q", line)
		}
		all = append(all, selection{f[1], f[2], f[3], f[4]})
	}
	return all, nil
}

// setFile reports no changes, as in Salt.
func setFile(ctx context.Context, c *modules.Call, a fileStateArgs) (modules.Decision, error) {
	text, err := a.text(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	wanted, err := parseSelections(text)
	if err != nil {
		return modules.Decision{}, fmt.Errorf("%s: %w", a.Source, err)
	}
	lacking, err := differing(ctx, c, wanted)
	if err != nil || len(lacking) == 0 {
		return modules.Decision{Outcome: decide.Outcome(nil, "Debconf selections are already set.")}, err
	}
	return decide.Pending(decide.Outcome(nil, "Debconf selections would have been set."), decide.Outcome(nil, "Debconf selections were set."),
		func(ctx context.Context) error { return store(ctx, c, text) })
}
