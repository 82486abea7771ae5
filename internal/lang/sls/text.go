package sls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// FileKind says how a file is rendered.
type FileKind string

// The kinds of file.
const (
	StateFile    FileKind = "states"
	PillarFile   FileKind = "pillar"
	TemplateFile FileKind = "template"
)

// Found is one file of the roots, whose text is to be shown.
type Found struct {
	Kind FileKind
	unit unit
}

// Find looks up a path, a salt:// URL or an SLS name. If kind is "", the file's place and extension tell.
func (t *Tree) Find(given string, kind FileKind, saltenv, pillarenv string) (Found, error) {
	// The pillar root is often inside a root of states, so for a path on this machine it comes first.
	_, _, isPillar := t.pillars.holder(baseEnv, given)
	if kind == PillarFile || (kind == "" && isPillar) {
		u, err := t.pillars.anyFile(cmp.Or(pillarenv, baseEnv), given)
		return Found{PillarFile, u}, err
	}
	env := cmp.Or(saltenv, baseEnv)
	if strings.HasPrefix(given, "salt://") {
		at, _ := hostFiles{t, Scope{Saltenv: env}}.locate(given) // it has the prefix
		f, err := t.states.file(at.env, at.path)
		return Found{cmp.Or(kind, kindByExtension(at.path)), unit{at.env, nameOf(at.path), f}}, err
	}
	u, err := t.states.anyFile(env, given)
	if err != nil {
		return Found{}, err
	}
	return Found{cmp.Or(kind, kindByExtension(u.file.path)), u}, nil
}

func kindByExtension(name string) FileKind {
	if slices.Contains(extensions, path.Ext(name)) {
		return StateFile
	}
	return TemplateFile
}

// anyFile is byPath for a file of any extension, and for an SLS name.
func (r *roots) anyFile(env, given string) (unit, error) {
	if root, name, inside := r.holder(env, given); inside {
		if f, err := r.fileIn(root, name); !errors.Is(err, fs.ErrNotExist) { // a folder may be an SLS name
			return unit{root.env, nameOf(name), f}, err
		}
	}
	if f, err := r.file(env, filepath.ToSlash(given)); err == nil {
		return unit{env, nameOf(f.path), f}, nil
	}
	ref := reference{env: env, name: given}
	units, err := r.resolve(ref)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unit{}, fmt.Errorf("there is no file or SLS '%s' in the %ss (%s)%s", given, r.kind, r.searched(env), r.hint(ref))
	case err != nil:
		return unit{}, err
	case len(units) > 1:
		return unit{}, fmt.Errorf("'%s' matches %d files; name one", given, len(units))
	}
	return units[0], nil
}

// Text is what a file gives for one host, after Jinja.
type Text struct {
	Text string
	// Data is what a state or pillar file's text reads as, not decrypted. NoData says why it cannot be read.
	Data   value.Value
	NoData error
}

// TextFor renders a file for a host, with further variables. It follows no include, and decrypts nothing.
func (t *Tree) TextFor(ctx context.Context, s Scope, f Found, vars *value.Map) (Text, error) {
	u := f.unit
	if f.Kind == TemplateFile {
		out, err := t.renderer(ctx, s, t.states).renderFile(unit{env: u.env, file: u.file}, vars.Clone())
		return Text{Text: out.text}, err
	}
	r := t.renderer(ctx, s, t.states)
	if f.Kind == PillarFile {
		r.roots = t.pillars
	}
	if t.sopsFile(u.file) != nil {
		text, err := u.file.text()
		return Text{Text: text}, err
	}
	out, err := r.render(u, vars.Clone())
	if err != nil {
		return Text{}, err
	}
	text := Text{Text: strings.TrimPrefix(out.text, pythonLine)}
	if out.gpg != gpgOnText {
		text.Data, text.NoData = out.decode(saltyaml.Options{})
	}
	return text, nil
}
