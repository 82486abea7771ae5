package file

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// engine is the template argument.
type engine struct{ given, jinja, python bool }

func (e *engine) DecodeArg(v modules.Value, _ modules.Origin) error {
	*e = engine{given: true, jinja: v == "jinja" || v == "py", python: v == "py"}
	if !e.jinja && value.Truth(v) && v != "None" {
		return fmt.Errorf("the template format %s is not supported; only jinja and py are", value.Str(v))
	}
	return nil
}

type templateArgs struct {
	Template engine       `salt:"template" help:"jinja renders the contents as a template. With py they are Python, whose run() returns the text."`
	Defaults *modules.Map `salt:"defaults" help:"Variables for the template."`
	Context  *modules.Map `salt:"context" help:"Variables for the template, which win over defaults."`
}

// variables lays defaults and context over vars.
func (a templateArgs) variables(vars *modules.Map) *modules.Map {
	for _, layer := range []*modules.Map{a.Defaults, a.Context} {
		for key, v := range layer.All() {
			vars.Set(key, v)
		}
	}
	return vars
}

// template returns one without its text. As in Salt, Python finds defaults and context in the variable "context".
func (a templateArgs) template(vars *modules.Map) modules.Template {
	if a.Template.python {
		vars.Set("context", a.variables(value.NewMap()))
		return modules.Template{Vars: vars, Python: true}
	}
	return modules.Template{Vars: a.variables(vars)}
}

// render renders a source as a template.
func (a templateArgs) render(ctx context.Context, c *modules.Call, from *source.Source, vars *modules.Map) (string, error) {
	template := a.template(vars)
	if from.InRoots() {
		template.URL = from.Name
		return c.Files.Render(ctx, template)
	}
	data, err := from.Read(ctx, c)
	if err != nil {
		return "", err
	}
	if template.Text, err = textfile.Decode(data); err != nil {
		return "", fmt.Errorf("%s: %w", from.Name, err)
	}
	return c.Files.Render(ctx, template)
}

// literal returns text as the source of a file.
func literal(name, text string) *source.Source {
	return source.FromContent(name, hostfile.ContentOf([]byte(text)))
}

// textSourceArgs name files whose text an edit adds.
type textSourceArgs struct {
	Source       string   `salt:"source" help:"A file that holds the text: salt://, a path on the host, or a URL. It is rendered with Jinja unless template is false."`
	SourceHash   string   `salt:"source_hash" help:"The checksum of source."`
	Sources      []string `salt:"sources" help:"Several such files."`
	SourceHashes []string `salt:"source_hashes" help:"The checksums of sources, in order."`
	templateArgs
}

func (a textSourceArgs) validate() error {
	if (a.Source != "" && a.Sources != nil) || (a.SourceHash != "" && a.SourceHashes != nil) {
		return fmt.Errorf("give source and source_hash, or sources and source_hashes, but not both")
	}
	return nil
}

// texts returns the text of each source.
func (a textSourceArgs) texts(ctx context.Context, c *modules.Call) ([]string, error) {
	if a.Source != "" {
		a.Sources, a.SourceHashes = []string{a.Source}, []string{a.SourceHash}
	}
	var texts []string
	for i, name := range a.Sources {
		spec := source.Spec{Sources: []string{name}}
		if i < len(a.SourceHashes) {
			spec.Hash = a.SourceHashes[i]
		}
		spec.SkipVerify = spec.Hash == ""
		text, err := a.text(ctx, c, spec)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func (a textSourceArgs) text(ctx context.Context, c *modules.Call, spec source.Spec) (string, error) {
	from, err := source.Resolve(ctx, c, spec)
	if err != nil {
		return "", err
	}
	if a.Template.jinja || !a.Template.given {
		return a.render(ctx, c, from, value.NewMap())
	}
	data, err := from.Read(ctx, c)
	return string(data), err
}
