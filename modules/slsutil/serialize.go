package slsutil

import (
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

func registerSerializers(r *modules.Registry) {
	lookup.AddPure(r, modules.Function[serializeArgs]{Name: "slsutil.serialize", Help: "Write data as YAML or JSON.", Ignores: []string{"allow_unicode"}}, serialize)
	add(r, "deserialize", "Read YAML or JSON.", func(a deserializeArgs) (value.Value, error) {
		return parse(a.Format, a.Text, saltyaml.Options{Octal: true})
	})
}

type format struct {
	Format string `salt:"serializer,required" help:"yaml or json."`
}

type serializeArgs struct {
	format
	Data     value.Value `salt:"obj,required" help:"The data."`
	Flow     *bool       `salt:"default_flow_style" help:"YAML: all on one line, or nothing. Without it, the innermost lists and maps are."`
	Indent   int         `salt:"indent" help:"The step of indentation."`
	Width    int         `salt:"width" help:"YAML: where lines are folded."`
	SortKeys *bool       `salt:"sort_keys" help:"Sort keys. YAML does by default."`
	Start    bool        `salt:"explicit_start" help:"YAML: start with ---."`
}

type deserializeArgs struct {
	format
	Text string `salt:"stream_or_string,required" help:"The text."`
}

func unsupported(name string) error {
	return fmt.Errorf("the format '%s' is not supported; there are yaml and json", name)
}

func serialize(a serializeArgs) (value.Value, error) {
	switch a.Format {
	case "json":
		text, err := value.AppendJSON(nil, a.Data, value.JSONOptions{Indent: min(a.Indent, 100), SortKeys: a.SortKeys != nil && *a.SortKeys, Python: true})
		return string(text), err
	case "yaml":
		text := saltyaml.Dump(a.Data, saltyaml.DumpOptions{
			Flow: a.Flow != nil && *a.Flow, FlowLeaves: a.Flow == nil, SortKeys: a.SortKeys == nil || *a.SortKeys, Indent: a.Indent, Width: a.Width,
		})
		if a.Start {
			text = "---\n" + text
		}
		return strings.TrimSuffix(text, "\n"), nil
	}
	return nil, unsupported(a.Format)
}

func parse(format, text string, o saltyaml.Options) (value.Value, error) {
	switch format {
	case "json":
		return value.ParseJSON([]byte(text))
	case "yaml":
		return saltyaml.Load(text, o)
	}
	return nil, unsupported(format)
}
