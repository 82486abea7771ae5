package apache

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// configText is a configuration, written from a list of directives. Its blank lines are where Salt has them.
type configText string

func (t *configText) DecodeArg(v modules.Value, _ modules.Origin) error {
	var parts []string
	for _, entry := range value.Listed(v) {
		directives, isMap := entry.(*modules.Map)
		if !isMap {
			return errors.New("expected a list of directives, such as Listen: 80")
		}
		for name, setting := range directives.All() {
			text, err := render(value.Str(name), setting)
			if err != nil {
				return err
			}
			parts = append(parts, text)
		}
	}
	*t = configText(strings.Join(parts, "\n"))
	return nil
}

// render writes a directive. A list repeats it. A map, or a list of maps, with the key "this" is a section.
func render(name string, setting modules.Value) (string, error) {
	switch setting := setting.(type) {
	case *modules.Map:
		return renderSection(name, []modules.Value{setting})
	case *modules.List:
		var text strings.Builder
		for _, item := range setting.Items {
			if entries, isMap := item.(*modules.Map); isMap && (!entries.Has("this") || entries.Len() == 1) {
				return renderSection(name, setting.Items)
			}
			line, err := render(name, item)
			if err != nil {
				return "", err
			}
			text.WriteString(line + "\n")
		}
		return text.String(), nil
	case bool:
		// YAML reads On and Off as booleans.
		return name + map[bool]string{true: " On", false: " Off"}[setting], nil
	case nil:
		return name, nil
	}
	return name + " " + value.Str(setting), nil
}

func renderSection(name string, items []modules.Value) (string, error) {
	var body strings.Builder
	var this modules.Value
	for _, item := range items {
		entries, isMap := item.(*modules.Map)
		if !isMap {
			return "", fmt.Errorf("the section <%s> holds %s, which is no directive", name, value.Repr(item))
		}
		for key, setting := range entries.All() {
			if key == "this" {
				this = setting
				continue
			}
			line, err := render(value.Str(key), setting)
			if err != nil {
				return "", err
			}
			body.WriteString(line + "\n")
		}
	}
	if this == nil {
		return "", fmt.Errorf(`the section <%s> needs its argument, under the key "this"`, name)
	}
	return fmt.Sprintf("<%s %s>\n%s</%[1]s>\n", name, value.Str(this), body.String()), nil
}

type configArgs struct {
	Name   string     `salt:"name,required" help:"The file."`
	Config configText `salt:"config,required" help:"A list of directives. A section is a map whose key this has the section's argument."`
}

func (a configArgs) write(ctx context.Context, c *modules.Call, text string) error {
	return hostfile.Write(ctx, c, hostfile.Change{Path: a.Name, Data: []byte(text)})
}

func configFile(ctx context.Context, c *modules.Call, a configArgs) (modules.Decision, error) {
	old, err := hostfile.Read(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	text := string(a.Config)
	if strings.TrimSpace(old.Text) == strings.TrimSpace(text) {
		return decide.Settled("Configuration is up to date.")
	}
	changes := modules.MapOf("old", old.Text, "new", text)
	return decide.Pending(decide.Outcome(changes, "Configuration will update."), decide.Outcome(changes, "Successfully created configuration."),
		func(ctx context.Context) error { return a.write(ctx, c, text+"\n") })
}

func registerConfig(r *modules.Registry) {
	modules.AddState(r, modules.State[configArgs]{Name: "apache.configfile", Help: "Makes sure that a file holds these directives.", Decide: configFile})
	type args struct {
		configArgs
		Edit bool `salt:"edit" default:"true" help:"Write the file."`
	}
	lookup.Add(r, modules.Function[args]{Name: "apache.config", Help: "Returns the text of some directives, and writes it to a file."},
		func(ctx context.Context, c *modules.Call, a args) (modules.Value, error) {
			if !a.Edit {
				return string(a.Config), nil
			}
			return string(a.Config), a.write(ctx, c, "# This file is managed by Salt.\n"+string(a.Config))
		})
}
