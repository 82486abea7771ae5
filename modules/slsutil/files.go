package slsutil

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

func registerFiles(r *modules.Registry) {
	for name, kind := range map[string]wanted{"file_exists": {file: true}, "dir_exists": {folder: true}, "path_exists": {true, true}} {
		help := "Tell whether a " + strings.TrimSuffix(name, "_exists") + " is in the file roots."
		lookup.Add(r, modules.Function[pathArgs]{Name: "slsutil." + name, Help: help}, func(_ context.Context, c *modules.Call, a pathArgs) (value.Value, error) {
			return kind.exists(c, a.Locate(a.Path))
		})
	}
	lookup.Add(r, modules.Function[findArgs]{Name: "slsutil.findup", Help: "Find the nearest file of a name in a folder of the file roots, or above it."}, findUp)
	lookup.Add(r, modules.Function[renderArgs]{Name: "slsutil.renderer", Help: "Render a salt:// file or text, and return its data."}, render)
}

type (
	pathArgs struct {
		Path string `salt:"path,required" help:"A path in the file roots."`
		lookup.Environment
	}
	findArgs struct {
		Start string   `salt:"startpath" help:"The folder to start in."`
		Names []string `salt:"filenames,required" help:"The names to look for."`
		lookup.Environment
	}
	renderArgs struct {
		URL      string `salt:"path" help:"A salt:// URL."`
		Text     string `salt:"string" help:"The text, in place of a file."`
		Pipeline string `salt:"default_renderer" default:"jinja|yaml" help:"jinja, yaml or json, joined by |, unless the first line says so."`
		lookup.Environment
		Vars *value.Map `salt:",kwargs" help:"Variables for the template."`
	}
)

type wanted struct{ file, folder bool }

func (w wanted) exists(c *modules.Call, url string) (bool, error) {
	err := fs.ErrNotExist
	if w.file {
		_, err = c.Files.Open(url)
	}
	if w.folder && errors.Is(err, fs.ErrNotExist) {
		_, err = c.Files.List(url)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func findUp(_ context.Context, c *modules.Call, a findArgs) (value.Value, error) {
	for dir := path.Clean("./" + a.Start); ; dir = path.Dir(dir) {
		for _, name := range a.Names {
			if found, err := (wanted{true, true}).exists(c, a.Locate(path.Join(dir, name))); found || err != nil {
				return path.Join(dir, name), err
			}
		}
		if dir == "." {
			return nil, fmt.Errorf("there is no %s in '%s' or above it", strings.Join(a.Names, " or "), a.Start)
		}
	}
}

func render(ctx context.Context, c *modules.Call, a renderArgs) (value.Value, error) {
	template := modules.Template{Text: a.Text, Vars: a.Vars}
	text, err := a.Text, error(nil)
	switch {
	case strings.HasPrefix(a.URL, "salt://"):
		template.URL = a.Locate(a.URL)
		text, err = lookup.ReadText(c, template.URL)
	case a.URL != "" || a.Text == "":
		err = errors.New("give either a salt:// path or a string")
	}
	if line, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(line, "#!") && !strings.HasPrefix(line, "#!/") {
		a.Pipeline = line[2:]
	}
	format, templated := strings.CutPrefix(strings.ReplaceAll(a.Pipeline, " ", ""), "jinja")
	if err == nil && templated {
		text, err = c.Files.Render(ctx, template)
	}
	if err != nil || format == "" {
		return text, err
	}
	return parse(strings.TrimPrefix(format, "|"), text, saltyaml.Options{File: a.URL})
}
