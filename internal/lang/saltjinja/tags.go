package saltjinja

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// stepsPerParsedByte is what reading YAML or JSON costs a render.
const stepsPerParsedByte = 2

func addTags(tags map[string]jinja.Tag) {
	for format, convert := range map[string]jinja.Converter{"yaml": new(yamlCache).load, "json": loadJSON, "text": loadText} {
		tags["import_"+format] = jinja.ImportTag(convert)
		tags["load_"+format] = jinja.CaptureTag("endload", convert)
	}
	tags["profile"] = jinja.LabelTag("endprofile")
}

type warnKey struct{}

// WithWarn returns a context for Render that hands on the warnings about YAML
// that a template loads, such as a version 1.10 that became 1.1.
func WithWarn(ctx context.Context, warn func(message string)) context.Context {
	return context.WithValue(ctx, warnKey{}, warn)
}

func loadText(_ jinja.Call, rendered jinja.Output) (value.Value, error) { return rendered.Text, nil }

func loadJSON(call jinja.Call, rendered jinja.Output) (value.Value, error) {
	if err := call.Spend(stepsPerParsedByte * len(rendered.Text)); err != nil {
		return nil, err
	}
	v, err := value.ParseJSON([]byte(rendered.Text))
	if err != nil {
		return nil, fmt.Errorf("Unable to load json from %s: %w", fileOf(rendered), err)
	}
	return v, nil
}

func loadYAML(call jinja.Call, rendered jinja.Output) (value.Value, error) {
	warn, _ := call.Value(warnKey{}).(func(string))
	v, err := saltyaml.Load(rendered.Text, saltyaml.Options{File: fileOf(rendered), Source: rendered.Source, Warn: warn})
	if err != nil {
		return nil, fmt.Errorf("Encountered error loading yaml: %w", err)
	}
	return v, nil
}

func fileOf(rendered jinja.Output) string {
	if rendered.Source == nil {
		return "the filter's text"
	}
	file, _ := rendered.Source(1)
	return file
}

// yamlCache spares each host the parsing of a defaults file that renders alike for all.
type yamlCache struct {
	documents sync.Map // yamlKey to value.Value
	bytes     atomic.Int64
}

type yamlKey struct {
	file string
	line int
	text string
}

const maxCachedYAML = 4 << 20

func (c *yamlCache) load(call jinja.Call, rendered jinja.Output) (value.Value, error) {
	key := yamlKey{text: rendered.Text}
	key.file, key.line = rendered.Source(1)
	v, known := c.documents.Load(key)
	if !known {
		var err error
		if v, err = loadYAML(call, rendered); err != nil {
			return nil, err
		}
		if c.bytes.Add(int64(len(key.text))) <= maxCachedYAML {
			c.documents.Store(key, v)
		}
	}
	// The cost is the same from the cache, so that a host's result does not depend on its turn.
	if err := call.Spend(stepsPerParsedByte*len(rendered.Text) + 4*value.Count(v)); err != nil {
		return nil, err
	}
	return value.Clone(v), nil
}
