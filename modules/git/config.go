package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// scope says whose configuration is meant.
type scope struct {
	Repo   string `salt:"repo" help:"The repository whose setting it is."`
	Global bool   `salt:"global" help:"The user's own setting instead."`
	account
}

func (s scope) validate() error {
	switch {
	case s.Global:
		return nil
	case s.Repo == "":
		return errors.New("Non-global config options require the 'repo' argument to be set")
	}
	return checkFolder("repo", s.Repo)
}

// enter returns sh that goes where config must run. The git of RHEL 7 has no -C.
func (s scope) enter() string {
	if s.Global {
		return ""
	}
	return enter(s.Repo)
}

func (s scope) config(words ...string) string {
	if s.Global {
		return "git config --global " + shell.Join(words...) + "\n"
	}
	return "git config --local " + shell.Join(words...) + "\n"
}

// get returns the entries that git config prints for a question.
func (s scope) get(ctx context.Context, c *modules.Call, question ...string) ([]string, error) {
	script := s.enter() + "{ " + s.config(append([]string{"-z"}, question...)...) + "} || means_no $?"
	answer, err := c.Look(ctx, modules.Probe{Name: "git.config", Script: s.script(script)})
	if err != nil {
		return nil, err
	}
	out, err := stdoutOf(answer, nil)
	if err != nil {
		return nil, decide.NotReady(err) // the repository may be yet to come
	}
	entries := strings.Split(out, "\x00")
	return entries[:len(entries)-1], nil
}

type configArgs struct {
	Name     string        `salt:"name,required" help:"The key."`
	Value    *string       `salt:"value" help:"Its value."`
	Multivar modules.Value `salt:"multivar" help:"Its values: a list, or text with commas."`
	scope
}

func (a *configArgs) Validate() error {
	switch {
	case (a.Value == nil) == (a.Multivar == nil) || len(a.values()) == 0:
		return errors.New("Exactly one of 'value' and 'multivar' is required")
	case strings.Contains(a.Name+strings.Join(a.values(), ""), "\x00"):
		return errors.New("a key or value cannot hold a NUL byte")
	}
	return a.validate()
}

func (a configArgs) values() []string {
	if a.Value != nil {
		return []string{*a.Value}
	}
	list, isList := a.Multivar.(*modules.List)
	if !isList {
		return strings.Split(value.Str(a.Multivar), ",")
	}
	values := make([]string, list.Len())
	for i, item := range list.Items {
		values[i] = value.Text(item, list.Origin(i))
	}
	return values
}

func decideConfig(ctx context.Context, c *modules.Call, a configArgs) (modules.Decision, error) {
	have, err := a.get(ctx, c, "--get-all", "--", a.Name)
	if err != nil {
		return decide.Undecided(c, err)
	}
	var old modules.Value
	wanted := a.values()
	shown := value.Repr(value.Strings(wanted))
	if len(wanted) == 1 {
		shown = value.Repr(wanted[0])
	}
	if len(have) > 0 {
		if old = value.Strings(have); slices.Equal(have, wanted) {
			return decide.Settled("'%s' is already set to %s", a.Name, shown)
		}
	}
	script := a.config("--replace-all", "--", a.Name, wanted[0])
	for _, further := range wanted[1:] {
		script += a.config("--add", "--", a.Name, further)
	}
	// Salt's prediction lacks the level of the key.
	difference := modules.MapOf("old", old, "new", value.Strings(wanted))
	decision, err := change("'"+a.Name+"' would be set to "+shown, "'"+a.Name+"' was set to "+shown, modules.MapOf(a.Name, difference),
		func(ctx context.Context) error { return a.do(ctx, c, "config", a.enter()+script) })
	decision.Changes = difference
	return decision, err
}

type unsetArgs struct {
	Name       string `salt:"name,required" help:"The key, or a regular expression for whole keys."`
	ValueRegex string `salt:"value_regex" help:"Unset only the values that match this."`
	All        bool   `salt:"all" help:"Unset several values of one key."`
	scope
}

func (a *unsetArgs) Validate() error { return a.validate() }

func decideUnset(ctx context.Context, c *modules.Call, a unsetArgs) (modules.Decision, error) {
	entries, err := a.get(ctx, c, "--get-regexp", "--", "^"+strings.TrimRight(strings.TrimLeft(a.Name, "^"), "$")+"$", a.ValueRegex)
	if err != nil {
		return decide.Undecided(c, err)
	}
	var script string
	changes := modules.MapOf()
	for _, entry := range entries {
		key, setting, _ := strings.Cut(entry, "\n")
		if earlier, repeated := changes.Get(key); !repeated {
			changes.Set(key, value.NewList(setting))
			script += a.config("--unset-all", "--", key, a.ValueRegex)
		} else if earlier.(*modules.List).Append(setting); !a.All {
			return modules.Decision{}, fmt.Errorf("'%s' has several matching values. Set 'all' to True to unset them", key)
		}
	}
	if script == "" {
		return decide.Settled("No matching keys are set")
	}
	return change(fmt.Sprintf("%d key(s) would have value(s) unset", changes.Len()), "Value(s) successfully unset", changes,
		func(ctx context.Context) error { return a.do(ctx, c, "config", a.enter()+script) })
}
