package sls

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// renderer renders the files of one set of roots for one host.
type renderer struct {
	*Tree
	ctx   context.Context
	scope Scope
	roots *roots
	// stopped is set once the host's facts could not be had. Each further file would only ask again.
	stopped  bool
	factsErr error
}

func (t *Tree) renderer(ctx context.Context, s Scope, r *roots) *renderer {
	return &renderer{Tree: t, ctx: ctx, scope: s, roots: r}
}

// rendered is a file after its Jinja pass.
type rendered struct {
	textKey
	source func(line int) (file string, fileLine int) // nil if the lines are the file's own
}

// textKey is all that a file's data depends on.
type textKey struct {
	file *file
	text string
	json bool
}

// pipeline is what a file's first line asks for, such as "#!jinja|yaml".
type pipeline struct{ jinja, json bool }

func pipelineOf(f *file, text string) (pipeline, error) {
	line, _, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(line, "#!") || strings.HasPrefix(line, "#!/") {
		return pipeline{jinja: true}, nil
	}
	stages := strings.Split(line[2:], "|")
	for i := range stages {
		stages[i] = strings.TrimSpace(stages[i])
	}
	switch strings.Join(stages, "|") {
	case "jinja|yaml", "yaml_jinja":
		return pipeline{jinja: true}, nil
	case "jinja|json", "json_jinja":
		return pipeline{jinja: true, json: true}, nil
	case "yaml", "json":
		return pipeline{json: stages[0] == "json"}, nil
	}
	unknown := line[2:]
	if i := slices.IndexFunc(stages, func(s string) bool { return s != "jinja" && s != "yaml" && s != "json" }); i >= 0 {
		unknown = stages[i]
	}
	return pipeline{}, fmt.Errorf("%s:1: the renderer %q is not supported; there are jinja|yaml, jinja|json, yaml and json", f.shown, unknown)
}

// render gives the text that is to be read as data.
func (r *renderer) render(u unit, vars *value.Map) (rendered, error) {
	text, err := u.file.text()
	if err != nil {
		return rendered{}, err
	}
	stages, err := pipelineOf(u.file, text)
	out := rendered{textKey: textKey{file: u.file, text: text}}
	if err == nil && stages.jinja && isTemplate(text) {
		out, err = r.renderKept(u, vars)
	}
	out.json = stages.json
	return out, err
}

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

func (r *renderer) renderKept(u unit, vars *value.Map) (out rendered, err error) {
	if r.scope.Rendered == nil || r.roots != r.states {
		return r.renderFile(u, vars)
	}
	text, err := r.scope.Rendered(u.env+":"+u.file.path, func() (string, error) {
		out, err = r.renderFile(u, vars)
		return out.text, err
	})
	if text != out.text {
		out.source = nil
	}
	out.file, out.text = u.file, text
	return out, err
}

func (out rendered) parse(o saltyaml.Options) (value.Value, error) {
	if !out.json {
		o.File, o.Source = out.file.shown, out.source
		return saltyaml.Load(out.text, o)
	}
	_, body, _ := strings.Cut(out.text, "\n") // JSON has no comments, so the "#!" line must go.
	if strings.TrimSpace(body) == "" {
		return nil, nil
	}
	data, err := value.ParseJSON([]byte("\n" + body))
	return data, out.file.named(err)
}

type parsed struct {
	data value.Value
	err  error
}

// load renders a pillar file or a top file. The map is shared, and is nil for an empty file.
func (r *renderer) load(u unit, vars *value.Map, o saltyaml.Options) (*value.Map, error) {
	out, err := r.render(u, vars)
	if err != nil {
		return nil, err
	}
	result := r.data.get(out.textKey, len(out.text), func() (p parsed) {
		p.data, p.err = out.parse(o)
		return p
	})
	m, isMap := result.data.(*value.Map)
	if result.err == nil && !isMap && value.Truth(result.data) {
		return nil, fmt.Errorf("%s does not render to a dictionary", u.file.shown)
	}
	return m, result.err
}

// renderFault describes a file that did not render.
func renderFault(name string, f *file, err error) *diag.Diagnostic {
	fault := &diag.Diagnostic{At: value.Origin{File: f.shown}, Err: err}
	if at, excerpt, ok := templateFault(err); ok {
		fault.At, fault.Excerpt = at, excerpt
	} else if yamlErr, ok := errors.AsType[*saltyaml.Error](err); ok {
		fault.At, fault.Excerpt = value.Origin{File: yamlErr.File, Line: yamlErr.Line}, yamlErr.Excerpt
	}
	if jinja.IsMissingAttribute(err) {
		fault.Code = diag.MissingAttribute
	}
	cause := strings.TrimSpace(strings.TrimSuffix(err.Error(), fault.Excerpt))
	fault.Message = fmt.Sprintf("Rendering SLS '%s' failed: %s", name, cause)
	if brief, placed := strings.CutPrefix(cause, fault.At.String()+": "); placed {
		fault.Brief = brief
	}
	return fault
}
