package sls

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Files returns the file roots as modules see them.
func (t *Tree) Files(s Scope) modules.Files { return hostFiles{t, s} }

// OpenUnhashed is [modules.Files.Open], but leaves the SHA256 of a large file empty.
// Such a file can be staged all the same, and is hashed meanwhile.
func (t *Tree) OpenUnhashed(s Scope, saltURL string) (modules.Content, error) {
	_, f, err := hostFiles{t, s}.find(saltURL)
	if err != nil {
		return modules.Content{}, err
	}
	t.warnOfSOPS(f)
	return f.unhashedContent()
}

// TextOf returns the text of a salt:// file, which is in the environment env unless it names another.
func (t *Tree) TextOf(env, saltURL string) (string, error) {
	_, f, err := hostFiles{t, Scope{Saltenv: env}}.find(saltURL)
	if err != nil {
		return "", err
	}
	return f.text()
}

type hostFiles struct {
	tree  *Tree
	scope Scope
}

func (h hostFiles) locate(saltURL string) (location, error) {
	rest, ok := strings.CutPrefix(saltURL, "salt://")
	if !ok {
		return location{}, fmt.Errorf("'%s' is not a salt:// URL", saltURL)
	}
	at := location{cmp.Or(h.scope.Saltenv, baseEnv), rest}
	if mark := strings.LastIndexByte(rest, '?'); mark >= 0 {
		if settings, err := url.ParseQuery(rest[mark+1:]); err == nil && (settings.Has("saltenv") || settings.Has("env")) {
			at = location{cmp.Or(settings.Get("saltenv"), at.env), rest[:mark]} // Salt no longer reads "env".
		}
	}
	return at, nil
}

func (h hostFiles) find(saltURL string) (env string, f *file, err error) {
	at, err := h.locate(saltURL)
	if err == nil {
		f, err = h.tree.states.file(at.env, at.path)
	}
	return at.env, f, err
}

func (h hostFiles) Open(saltURL string) (modules.Content, error) {
	_, f, err := h.find(saltURL)
	if err != nil {
		return modules.Content{}, err
	}
	h.tree.warnOfSOPS(f)
	return f.content()
}

// List gives a link as itself, and also what is below a link to a folder in the roots.
func (h hostFiles) List(saltURL string) ([]modules.Entry, error) {
	at, err := h.locate(saltURL)
	if err != nil {
		return nil, err
	}
	entries, err := h.tree.states.folders.get(at, func() (entries []modules.Entry, err error) {
		var tooDeep error
		err = h.tree.states.walk(at, maxFolderDepth+1, func(found walked) bool {
			if strings.Count(found.path, "/") >= maxFolderDepth {
				tooDeep = fmt.Errorf("salt://%s is nested too deeply: the limit is %d levels", at.path, maxFolderDepth)
			}
			entry := modules.Entry{Path: found.path, Mode: found.info.Mode(), Link: found.link}
			if found.link != "" {
				entry.Mode = fs.ModeSymlink | fs.ModePerm
			}
			entries = append(entries, entry)
			return true
		})
		slices.SortStableFunc(entries, func(a, b modules.Entry) int { return strings.Compare(a.Path, b.Path) })
		return slices.CompactFunc(entries, func(a, b modules.Entry) bool { return a.Path == b.Path }), cmp.Or(err, tooDeep)
	})
	return slices.Clone(entries), err
}

// Render renders a template for a file on a host. As in Salt, Jinja makes "\n"
// of every line end, and a byte order mark stays.
func (h hostFiles) Render(ctx context.Context, template modules.Template) (string, error) {
	r := h.tree.renderer(ctx, h.scope, h.tree.states)
	vars := template.Vars.Clone() // They may be shared with other hosts, and templates change them.
	if template.Python {
		return h.renderPythonTemplate(r, template.URL, template.Text, vars)
	}
	if template.URL == "" {
		return r.renderText("<template>", template.Text, vars)
	}
	env, f, err := h.find(template.URL)
	if err != nil {
		return "", err
	}
	data, err := f.data()
	if err != nil {
		return "", err
	}
	if _, err := f.text(); err != nil && bytes.IndexByte(data, 0) >= 0 {
		return string(data), nil // Salt passes a binary file through, which file.recurse relies on.
	}
	h.tree.warnOfSOPS(f)
	out, err := r.renderFile(unit{env: env, file: f}, vars)
	if own, _ := f.text(); decrypt.HasSOPS(out.text) && !decrypt.HasSOPS(own) {
		return "", decrypt.NotDecrypted("what " + f.shown + " renders to")
	}
	if mark := "\ufeff"; bytes.HasPrefix(data, []byte(mark)) {
		return mark + out.text, err
	}
	return out.text, err
}

// RenderPlain renders a template that belongs to no host, such as a roster. Its
// one function is environ.get, which reads this machine's environment.
func (t *Tree) RenderPlain(file, text string) (string, error) {
	local := Scope{Call: localVariable, HasFunction: func(name string) bool { return name == "environ.get" }}
	return t.renderer(context.Background(), local, t.states).renderText(file, text, nil)
}

func localVariable(_ context.Context, _ string, args modules.Args) (value.Value, error) {
	given := value.MapOf("default", "")
	value.Merge(given, args.Named, false)
	for i, name := range []string{"key", "default"}[:min(args.Positional.Len(), 2)] {
		given.Set(name, args.Positional.Items[i])
	}
	key, named := given.Get("key")
	if !named || given.Len() > 2 {
		return nil, errors.New("environ.get takes a key and a default")
	}
	if text, set := os.LookupEnv(value.Str(key)); set {
		return text, nil
	}
	fallback, _ := given.Get("default")
	return fallback, nil
}
