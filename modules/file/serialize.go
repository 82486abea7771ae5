package file

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

func registerSerialize(r *modules.Registry) {
	addState(r, modules.State[serializeArgs]{
		Name: "file.serialize", Help: "Keeps data in a file, as YAML or JSON.", Ignores: ignoring("env"), Decide: decideSerialize, Grouped: true,
	})
}

type serializeArgs struct {
	Name           string        `salt:"name,required" help:"The file's absolute path."`
	Dataset        modules.Value `salt:"dataset" help:"The data."`
	DatasetPillar  string        `salt:"dataset_pillar" help:"The pillar key that holds the data."`
	Serializer     string        `salt:"serializer,alias=formatter" default:"yaml" help:"yaml or json."`
	SerializerOpts *modules.Map  `salt:"serializer_opts" help:"indent and sort_keys; for yaml also width, default_flow_style and explicit_start; for json also ensure_ascii."`
	MergeIfExists  bool          `salt:"merge_if_exists" help:"Merge the data into what the file already holds."`
	encodingArgs
	writeArgs
}

func (a *serializeArgs) Validate() error {
	a.Serializer = strings.ToLower(a.Serializer)
	if (a.Dataset == nil) == (a.DatasetPillar == "") {
		return errors.New("file.serialize needs either dataset or dataset_pillar")
	}
	if a.Serializer != "yaml" && a.Serializer != "json" {
		return fmt.Errorf("the %s serializer is not supported; yaml and json are", a.Serializer)
	}
	_, err := a.style()
	return err
}

type dataStyle struct {
	yaml          saltyaml.DumpOptions
	json          value.JSONOptions
	explicitStart bool
}

func (a *serializeArgs) style() (dataStyle, error) {
	style := dataStyle{
		yaml: saltyaml.DumpOptions{SortKeys: true},
		json: value.JSONOptions{Indent: 2, SortKeys: true, Python: true, ASCII: a.Encoding.Encoding == nil},
	}
	options := map[string]any{
		"yaml indent": &style.yaml.Indent, "yaml width": &style.yaml.Width, "yaml sort_keys": &style.yaml.SortKeys,
		"yaml default_flow_style": &style.yaml.Flow, "yaml explicit_start": &style.explicitStart,
		"json indent": &style.json.Indent, "json sort_keys": &style.json.SortKeys, "json ensure_ascii": &style.json.ASCII,
	}
	for key, v := range a.SerializerOpts.All() {
		var err error
		switch option := options[a.Serializer+" "+value.Str(key)].(type) {
		case *int:
			*option, err = signature.Int(v)
		case *bool:
			*option, err = signature.Bool(v)
		default:
			err = errors.New("this option is not supported")
		}
		if err != nil {
			return style, fmt.Errorf("'%s' in serializer_opts: %w", value.Str(key), err)
		}
	}
	return style, nil
}

func (a *serializeArgs) dump(c *modules.Call, data modules.Value) (string, error) {
	style, err := a.style()
	if err != nil {
		return "", err
	}
	if a.Serializer == "json" {
		text, err := value.AppendJSON(nil, data, style.json)
		if err != nil {
			return "", err
		}
		c.Derive(string(text), data)
		return a.encode(string(text) + "\n")
	}
	text := strings.TrimSuffix(saltyaml.Dump(data, style.yaml), "\n...\n")
	c.Derive(text, data)
	if style.explicitStart {
		text = "---\n" + text
	}
	return a.encode(terminated(text))
}

func decideSerialize(ctx context.Context, c *modules.Call, a serializeArgs) (modules.Decision, error) {
	path, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	file := wholeFile{c: c, path: path, writeArgs: a.writeArgs, replace: true}
	var merged *modules.Map // how merging changes the data, which Salt reports in place of a diff
	file.contents = func(ctx context.Context) (*source.Source, error) {
		text, changes, err := a.text(ctx, c, path)
		merged = changes
		return literal(path, text), err
	}
	if a.MergeIfExists {
		file.sourceProbes = []modules.Probe{hostfile.Content(path)}
	}
	decision, err := file.decide(ctx)
	if merged.Len() > 0 && a.ShowChanges && decision.Changes.Has("diff") {
		decision.Changes.Set("diff", merged)
	}
	return decision, err
}

// text returns the file's new contents and, if data was merged, how that changed.
func (a *serializeArgs) text(ctx context.Context, c *modules.Call, path string) (string, *modules.Map, error) {
	data, err := a.dataset(ctx, c)
	if err != nil {
		return "", nil, err
	}
	var old hostfile.File
	if a.MergeIfExists {
		if old, err = hostfile.Read(ctx, c, path); err != nil {
			return "", nil, err
		}
	}
	if strings.TrimSpace(old.Text) == "" {
		text, err := a.dump(c, data)
		return text, nil, err
	}
	existing, err := a.load(old)
	if err != nil {
		return "", nil, fmt.Errorf("Failed to deserialize existing data: %w", err)
	}
	given, ok := data.(*value.Map)
	if !ok {
		return "", nil, errors.New("merge_if_exists needs a dataset that is a map")
	}
	merged := existing.Clone()
	if value.Merge(merged, given, false); value.Equal(merged, existing) {
		return old.Text, nil, nil
	}
	text, err := a.dump(c, merged)
	return text, dataChanges(existing, merged), err
}

func (a *serializeArgs) dataset(ctx context.Context, c *modules.Call) (modules.Value, error) {
	if a.Dataset != nil {
		return a.Dataset, nil
	}
	pillar, err := c.Facts.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	if data, found := value.Traverse(pillar, a.DatasetPillar, ":"); found && data != nil {
		return data, nil
	}
	return nil, fmt.Errorf("Pillar %s does not exist", a.DatasetPillar)
}

func (a *serializeArgs) load(file hostfile.File) (*modules.Map, error) {
	text, err := textfile.Decode([]byte(file.Text))
	if err != nil {
		return nil, err
	}
	var data modules.Value
	if a.Serializer == "json" {
		data, err = value.ParseJSON([]byte(text))
	} else {
		data, err = saltyaml.Load(text, saltyaml.Options{File: file.Path, Octal: true})
	}
	existing, isMap := data.(*value.Map)
	switch {
	case err != nil || isMap:
		return existing, err
	case data == nil:
		return value.NewMap(), nil
	}
	return nil, fmt.Errorf("%s holds no map", file.Path)
}

// dataChanges has the shape of Salt's dictdiffer.recursive_diff.
func dataChanges(before, after *modules.Map) *modules.Map {
	changes := value.NewMap()
	for key, now := range after.All() {
		was, had := before.Get(key)
		wasMap, _ := was.(*value.Map)
		nowMap, _ := now.(*value.Map)
		switch {
		case !had:
			changes.Set(key, modules.MapOf("new", now, "old", "<_null_>"))
		case value.Equal(was, now):
		case wasMap != nil && nowMap != nil:
			changes.Set(key, dataChanges(wasMap, nowMap))
		default:
			changes.Set(key, modules.MapOf("new", now, "old", was))
		}
	}
	return changes
}
