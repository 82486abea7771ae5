package sls

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/minion"
	"github.com/sshplan/sshplan/internal/lang/saltjinja"
	"github.com/sshplan/sshplan/internal/value"
)

// templates parses each template once.
type templates struct {
	env    *jinja.Environment
	files  memo[*file, *jinja.Template]
	inline cache[inlineKey, func() (*jinja.Template, error)]
}

type inlineKey struct{ name, text string }

func newTemplates(syntax *jinja.Syntax) *templates {
	env := saltjinja.NewEnvironment()
	env.Syntax = *cmp.Or(syntax, &env.Syntax)
	return &templates{env: env}
}

// templatesFor gives state and pillar files, and all that they import, their own syntax.
func (t *Tree) templatesFor(u unit) *templates {
	if u.name != "" {
		return t.stateTemplates
	}
	return t.templates
}

func (t *templates) ofFile(f *file) (*jinja.Template, error) {
	return t.files.get(f, func() (*jinja.Template, error) {
		text, err := f.text()
		if err != nil {
			return nil, err
		}
		return t.env.Parse(f.shown, text)
	})
}

func (t *templates) ofText(name, text string) (*jinja.Template, error) {
	return t.inline.get(inlineKey{name, text}, len(text), func() func() (*jinja.Template, error) {
		template, err := t.env.Parse(name, text)
		return func() (*jinja.Template, error) { return template, err }
	})()
}

// renderFile runs a file through Jinja. A unit without a name is not a state or pillar file.
func (r *renderer) renderFile(u unit, extra *value.Map) (rendered, error) {
	template, err := r.templatesFor(u).ofFile(u.file)
	if err != nil {
		return rendered{}, err
	}
	out, err := r.run(template, u, extra)
	return rendered{textKey{file: u.file, text: out.Text}, out.Source}, err
}

func (r *renderer) renderText(name, text string, extra *value.Map) (string, error) {
	template, err := r.templates.ofText(name, text)
	if err != nil {
		return "", err
	}
	out, err := r.run(template, unit{env: cmp.Or(r.scope.Saltenv, baseEnv)}, extra)
	return out.Text, err
}

func (r *renderer) run(template *jinja.Template, u unit, extra *value.Map) (jinja.Output, error) {
	vars := r.variables(u)
	for name, v := range extra.All() {
		vars.Set(name, v)
	}
	out, err := template.Render(saltjinja.WithWarn(r.ctx, r.warn), jinja.Input{Vars: vars, Secrets: r.scope.Secrets, OnVariable: r.scope.OnVariable, Load: func(name, from string) (*jinja.Template, error) {
		f, err := r.imported(u, name, from)
		if err != nil {
			return nil, err
		}
		if r.sopsFile(f) != nil {
			return nil, decrypt.NotDecrypted(f.shown)
		}
		return r.templatesFor(u).ofFile(f)
	}})
	r.stopped = r.stopped || r.ctx.Err() != nil
	return out, err
}

// imported finds a file for import or include. A name that starts with ./ or ../
// is relative to the file that asks, or else, as Salt has it, to the one being rendered.
func (r *renderer) imported(u unit, name, from string) (*file, error) {
	name = strings.TrimPrefix(name, "salt://")
	if !strings.HasPrefix(name, "./") && !strings.HasPrefix(name, "../") {
		return r.roots.file(u.env, name)
	}
	for _, base := range []*file{r.roots.shownAs(from), u.file} {
		if base == nil {
			continue
		}
		if f, err := r.roots.file(u.env, path.Join(path.Dir(base.path), name)); !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
	}
	return r.roots.file(u.env, name) // tpldir is "." at the top of a root, so "./name" may mean that.
}

func (r *renderer) variables(u unit) *value.Map {
	s := r.warningOfMissing(u)
	vars := value.MapOf(
		"salt", functions{ctx: r.ctx, scope: s}, "grains", value.NewMap(), "pillar", value.NewMap(),
		"opts", jinja.Deferred{Load: func() (value.Value, error) { return s.options(), nil }},
		"saltenv", u.env, "env", u.env, "sls", u.name,
	)
	if s.Facts != nil {
		vars.Set("grains", jinja.Deferred{Peek: r.peekGrain, Load: func() (value.Value, error) { return r.fact(s.Facts.Grains) }})
		vars.Set("pillar", jinja.Deferred{Load: func() (value.Value, error) { return r.fact(s.Facts.Pillar) }})
	}
	if u.file != nil {
		addPlace(vars, u.file)
	}
	return vars
}

// peekGrain keeps an error for the load that follows, which would only wait for the host again.
func (r *renderer) peekGrain(name string) (value.Value, bool) {
	v, found, err := r.scope.Facts.Grain(r.ctx, name)
	r.factsErr = err
	return v, found && err == nil
}

func (r *renderer) fact(load func(context.Context) (*value.Map, error)) (value.Value, error) {
	var m *value.Map
	if r.factsErr == nil {
		m, r.factsErr = load(r.ctx)
	}
	if err := r.factsErr; r.doesWithoutHost(err) {
		r.factsErr = nil
		return nil, err
	}
	r.stopped = r.stopped || r.factsErr != nil
	return cmp.Or(m, value.NewMap()), r.factsErr
}

// addPlace sets what Salt's generate_sls_context does.
func addPlace(vars *value.Map, f *file) {
	dir := strings.TrimSuffix(f.path[:strings.LastIndex(f.path, "/")+1], "/")
	vars.Set("tplpath", filepath.ToSlash(f.fullPath))
	vars.Set("tplfile", f.path)
	vars.Set("tpldir", cmp.Or(dir, "."))
	for _, form := range [][2]string{{"tpldot", "."}, {"slspath", "/"}, {"slsdotpath", "."}, {"slscolonpath", ":"}, {"sls_path", "_"}} {
		vars.Set(form[0], strings.ReplaceAll(dir, "/", form[1]))
	}
}

// templateFault returns the place of a fault in a template.
func templateFault(err error) (at value.Origin, excerpt string, ok bool) {
	fault, ok := errors.AsType[*jinja.Error](err)
	if !ok {
		return value.Origin{}, "", false
	}
	return value.Origin{File: fault.File, Line: fault.Line}, fault.Excerpt, true
}

func (s Scope) options() *value.Map {
	options := minion.Options(s.ID, s.Saltenv, s.Pillarenv, s.Test)
	options.Set("jid", cmp.Or(s.JID, "00000000000000000000"))
	return options
}
