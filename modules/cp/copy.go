package cp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/source"
)

func addCopies(r *modules.Registry) {
	const returns = " Returns its path there, or '' if there is no such file."
	gzip := []string{"gzip"}
	lookup.Add(r, modules.Function[getArgs]{Name: "cp.get_file", Ignores: gzip, Help: "Copy a salt:// file to the host." + returns}, getFile)
	lookup.Add(r, modules.Function[templateArgs]{Name: "cp.get_template", Help: "Render a salt:// file, and write it on the host." + returns}, getTemplate)
	lookup.Add(r, modules.Function[getDirArgs]{Name: "cp.get_dir", Ignores: gzip, Help: "Copy a salt:// folder into a folder of the host, and list the files."}, getDir)
	lookup.Add(r, modules.Function[urlArgs]{Name: "cp.get_url", Help: "Copy a salt:// file to the host, or have the host download a URL. Returns its path there."}, getURL)
}

type (
	pathArgs struct {
		Path string `salt:"path,required" help:"A salt:// URL."`
	}
	copyArgs struct {
		pathArgs
		Dest string `salt:"dest,required" help:"The path on the host."`
	}
	makeDirs struct {
		MakeDirs bool `salt:"makedirs" help:"Make the folders above it."`
	}
	templated struct {
		Template string `salt:"template" help:"With 'jinja', path and dest are rendered first."`
	}
	getArgs struct {
		copyArgs
		lookup.Environment
		makeDirs
		templated
	}
	getDirArgs struct {
		copyArgs
		lookup.Environment
		templated
	}
	templateArgs struct {
		copyArgs
		Template string `salt:"template" default:"jinja" help:"The only engine is jinja."`
		lookup.Environment
		makeDirs
		Variables *value.Map `salt:",kwargs" help:"Variables for the template."`
	}
	urlArgs struct {
		Path string      `salt:"path,required" help:"A salt://, http(s):// or ftp:// URL."`
		Dest value.Value `salt:"dest" default:"''" help:"The path on the host. By default it is in the cache; with None, the contents are returned."`
		lookup.Environment
		makeDirs
		Hash string `salt:"source_hash" help:"The checksum that it must have."`
	}
)

func checkEngine(name string) error {
	if name != "jinja" {
		return fmt.Errorf("the template engine '%s' is not available: use jinja", name)
	}
	return nil
}

func (t templated) render(ctx context.Context, c *modules.Call, a copyArgs) (_ copyArgs, err error) {
	if t.Template == "" {
		return a, nil
	}
	err = checkEngine(t.Template)
	for _, text := range []*string{&a.Path, &a.Dest} {
		if err == nil {
			*text, err = c.Files.Render(ctx, modules.Template{Text: *text})
		}
	}
	return a, err
}

// find returns nil for a source that is not there.
func find(ctx context.Context, c *modules.Call, env lookup.Environment, name string, spec source.Spec) (*source.Source, error) {
	if strings.HasPrefix(name, "salt://") {
		name = env.Locate(name)
	}
	spec.Sources, spec.SkipVerify = []string{name}, spec.Hash == ""
	found, err := source.Resolve(ctx, c, spec)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return found, err
}

// baseName is the last part of a URL's path.
func baseName(name string) string {
	if parsed, err := url.Parse(name); err == nil && !strings.HasPrefix(name, "salt://") {
		return path.Base(parsed.Path)
	}
	name, _, _ = strings.Cut(name, "?saltenv=")
	return path.Base(name)
}

// put writes a source, unless the file has its contents already. Into a folder it goes under its own name.
func put(ctx context.Context, c *modules.Call, from *source.Source, change hostfile.Change) (string, error) {
	if !path.IsAbs(change.Path) {
		return "", fmt.Errorf("'%s' is not an absolute path", change.Path)
	}
	old, err := hostfile.Lookup(ctx, c, change.Path)
	if err == nil && (old.IsDir() || strings.HasSuffix(change.Path, "/")) {
		change.Path = path.Join(change.Path, baseName(from.Name))
		old, err = hostfile.Lookup(ctx, c, change.Path)
	}
	if err != nil {
		return "", err
	}
	if from.Sum.Hex != "" {
		if held, err := from.IsHeldBy(ctx, c, old.Entry); err != nil || held {
			return change.Path, err
		}
	}
	if err := from.Fill(ctx, c, &change); err != nil {
		return "", err
	}
	_, err = hostfile.Replace(ctx, c, old, change)
	return change.Path, err
}

func getFile(ctx context.Context, c *modules.Call, a getArgs) (value.Value, error) {
	names, err := a.render(ctx, c, a.copyArgs)
	if err != nil {
		return nil, err
	}
	from, err := find(ctx, c, a.Environment, names.Path, source.Spec{})
	if from == nil || err != nil {
		return "", err
	}
	return put(ctx, c, from, hostfile.Change{Path: names.Dest, MakeDirs: a.MakeDirs})
}

func getTemplate(ctx context.Context, c *modules.Call, a templateArgs) (value.Value, error) {
	if err := checkEngine(a.Template); err != nil {
		return nil, err
	}
	if from, err := find(ctx, c, a.Environment, a.Locate(a.Path), source.Spec{HashLater: true}); from == nil || err != nil {
		return "", err
	}
	text, err := c.Files.Render(ctx, modules.Template{URL: a.Locate(a.Path), Vars: a.Variables})
	if err != nil {
		return nil, err
	}
	return put(ctx, c, source.FromContent(a.Path, hostfile.ContentOf([]byte(text))), hostfile.Change{Path: a.Dest, MakeDirs: a.MakeDirs})
}

// filesBelow returns the files of a salt:// folder: their paths below it, and their URLs.
func filesBelow(c *modules.Call, env lookup.Environment, folder string) (paths, urls []string, err error) {
	entries, err := c.Files.List(env.Locate(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		if !entry.Mode.IsDir() {
			paths, urls = append(paths, entry.Path), append(urls, source.Below(env.Locate(folder), entry.Path))
		}
	}
	return paths, urls, err
}

// copyAll writes each salt:// file to its path. It asks about all first, so that those which are there cost no round trip.
func copyAll(ctx context.Context, c *modules.Call, urls, paths []string, change hostfile.Change) (value.Value, error) {
	var probes []modules.Probe
	for _, to := range paths {
		probes = append(probes, hostfile.Stat(to), hostfile.Hash(to))
	}
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return nil, err
	}
	copied := value.NewList()
	for i, name := range urls {
		from, err := find(ctx, c, lookup.Environment{}, name, source.Spec{})
		if change.Path = paths[i]; from != nil && err == nil {
			_, err = put(ctx, c, from, change)
			copied.Append(change.Path)
		}
		if err != nil {
			return nil, err
		}
	}
	return copied, nil
}

func getDir(ctx context.Context, c *modules.Call, a getDirArgs) (value.Value, error) {
	names, err := a.render(ctx, c, a.copyArgs)
	if err != nil {
		return nil, err
	}
	paths, urls, err := filesBelow(c, a.Environment, names.Path)
	if err != nil {
		return nil, err
	}
	for i, below := range paths {
		paths[i] = path.Join(names.Dest, baseName(names.Path), below)
	}
	return copyAll(ctx, c, urls, paths, hostfile.Change{MakeDirs: true})
}

func getURL(ctx context.Context, c *modules.Call, a urlArgs) (value.Value, error) {
	if a.Dest == "" {
		return cacheFile(ctx, c, cacheArgs{Path: a.Path, Environment: a.Environment, Hash: a.Hash, VerifySSL: true})
	}
	from, err := find(ctx, c, a.Environment, a.Path, source.Spec{Hash: a.Hash})
	if from == nil || err != nil {
		return false, err
	}
	if a.Dest == nil {
		data, err := from.Read(ctx, c)
		return string(data), err
	}
	return put(ctx, c, from, hostfile.Change{Path: value.Str(a.Dest), MakeDirs: a.MakeDirs})
}
