package sls

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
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
	gpg  gpgStage
}

// render gives the text that is to be read as data.
func (r *renderer) render(u unit, vars *value.Map) (rendered, error) {
	text, err := u.file.text()
	if err != nil {
		return rendered{}, err
	}
	stages, err := pipelineOf(u.file, text)
	out := rendered{textKey: textKey{file: u.file, text: text}}
	if err == nil && stages.python {
		out, err = r.renderKept(u, func() (rendered, error) { return r.renderPython(u, text, vars) })
	} else if err == nil && stages.jinja && isTemplate(text, &r.templatesFor(u).env.Syntax) {
		out, err = r.renderKept(u, func() (rendered, error) { return r.renderFile(u, vars) })
	}
	out.json, out.gpg = stages.json, stages.gpg
	return out, err
}

func isTemplate(text string, syntax *jinja.Syntax) bool {
	return strings.Contains(text, syntax.VariableStart) || strings.Contains(text, syntax.BlockStart) || strings.Contains(text, syntax.CommentStart)
}

func (r *renderer) renderKept(u unit, render func() (rendered, error)) (out rendered, err error) {
	if r.scope.Rendered == nil || r.roots != r.states {
		return render()
	}
	text, err := r.scope.Rendered(u.env+":"+u.file.path, func() (string, error) {
		out, err = render()
		return out.text, err
	})
	if text != out.text {
		out.source = nil
	}
	out.file, out.text = u.file, text
	return out, err
}

// parse reads the text as data, and refuses what sops has encrypted.
func (out rendered) parse(o saltyaml.Options) (value.Value, error) {
	data, err := out.decode(o)
	if err == nil && decrypt.HasSOPS(out.text) {
		err = decrypt.RefuseSOPS(data, out.file.shown)
	}
	return data, err
}

func (out rendered) decode(o saltyaml.Options) (value.Value, error) {
	if !out.json {
		o.File, o.Source = out.file.shown, out.source
		return saltyaml.Load(out.text, o)
	}
	if encoded, isPython := strings.CutPrefix(out.text, pythonLine); isPython {
		return decodePython(encoded, out.file.shown)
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

// parseOnce is parse for all hosts that have the same text. The data is shared.
func (t *Tree) parseOnce(out rendered, o saltyaml.Options) (value.Value, error) {
	result := t.data.get(out.textKey, len(out.text), func() (p parsed) {
		p.data, p.err = out.parse(o)
		if out.gpg == noGPG && decrypt.HasPGP(out.text) {
			decrypt.WarnOfPGP(p.data, out.file.shown, t.warn)
		}
		return p
	})
	return result.data, result.err
}

// load renders a pillar file or a top file. The map is shared, and is nil for an empty file.
func (r *renderer) load(u unit, vars *value.Map, o saltyaml.Options) (*value.Map, error) {
	data, err := r.loadData(u, vars, o)
	if err != nil {
		return nil, err
	}
	m, isMap := data.(*value.Map)
	if !isMap && value.Truth(data) {
		return nil, fmt.Errorf("%s does not render to a dictionary", u.file.shown)
	}
	return m, nil
}

func (r *renderer) loadData(u unit, vars *value.Map, o saltyaml.Options) (value.Value, error) {
	if encrypted := r.sopsFile(u.file); encrypted != nil && r.roots == r.pillars {
		return r.reveal(r.decrypter.SOPS(r.ctx, encrypted))
	}
	out, err := r.render(u, vars)
	switch {
	case err != nil:
		return nil, err
	case out.gpg != noGPG:
		return r.runGPG(out, o)
	}
	return r.parseOnce(out, o)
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
	} else if inner, has := errors.AsType[*diag.Diagnostic](err); has && inner.Code == diag.NoSuchRenderer {
		fault.Code, fault.Name, fault.At = inner.Code, inner.Name, inner.At
	}
	cause := strings.TrimSpace(strings.TrimSuffix(err.Error(), fault.Excerpt))
	fault.Message = fmt.Sprintf("Rendering SLS '%s' failed: %s", name, cause)
	if brief, placed := strings.CutPrefix(cause, fault.At.String()+": "); placed {
		fault.Brief = brief
	}
	return fault
}
