// Package cp lists and reads the file roots, and copies their files to a host.
package cp

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// Register adds the cp functions.
func Register(r *modules.Registry) {
	addList(r, "list_master", "List the files in the file roots.", func(e modules.Entry) (string, bool) { return e.Path, !e.Mode.IsDir() })
	addList(r, "list_master_dirs", "List the folders in the file roots.", func(e modules.Entry) (string, bool) { return e.Path, e.Mode.IsDir() })
	addList(r, "list_states", "List the names of the .sls files in the file roots.", func(e modules.Entry) (string, bool) {
		stem, isState := strings.CutSuffix(e.Path, ".sls")
		return strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."), isState
	})
	lookup.Add(r, modules.Function[listArgs]{Name: "cp.list_master_symlinks", Help: "Return the target of each symbolic link in the file roots."}, listLinks)
	addCopies(r)
	addCache(r)
	lookup.Add(r, modules.Function[readArgs]{Name: "cp.hash_file", Help: "Return the checksum of a salt:// file or a file of the host, or ''."}, hashFile)
	lookup.Add(r, modules.Function[statArgs]{Name: "cp.stat_file", Help: "Return the mode of a salt:// file or a file of the host, or None."}, statFile)
	lookup.Add(r, modules.Function[readArgs]{Name: "cp.get_file_str", Help: "Return the text of a salt:// file."},
		func(_ context.Context, c *modules.Call, args readArgs) (value.Value, error) {
			return lookup.ReadText(c, args.Locate(args.URL))
		})
}

type readArgs struct {
	URL string `salt:"path,required" help:"A salt:// URL."`
	lookup.Environment
}

func hashFile(ctx context.Context, c *modules.Call, args readArgs) (value.Value, error) {
	file, err := find(ctx, c, args.Environment, args.URL, source.Spec{})
	if file == nil || err != nil || file.IsURL() {
		return "", err
	}
	return value.MapOf("hsum", file.Sum.Hex, "hash_type", file.Sum.Algorithm), nil
}

type statArgs struct {
	readArgs
	Octal bool `salt:"octal" default:"true" help:"Return text such as 0644. If false, return st_mode."`
}

func statFile(ctx context.Context, c *modules.Call, args statArgs) (value.Value, error) {
	const regularFile = 0o100000
	file, err := find(ctx, c, args.Environment, args.URL, source.Spec{HashLater: true})
	switch {
	case file == nil || err != nil || file.IsURL():
		return nil, err
	case args.Octal:
		return string(file.Mode), nil
	}
	return regularFile | int(file.Mode.Bits()), nil
}

type listArgs struct {
	lookup.Environment
	Prefix string `salt:"prefix" help:"Only paths that start with this."`
}

// entries returns all of the roots whose paths have the prefix.
func (a listArgs) entries(c *modules.Call) ([]modules.Entry, error) {
	prefix := strings.Trim(a.Prefix, "/")
	folder := path.Dir(prefix)
	entries, err := c.Files.List(a.Locate(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for i := range entries {
		entries[i].Path = path.Join(folder, entries[i].Path)
	}
	return slices.DeleteFunc(entries, func(e modules.Entry) bool { return !strings.HasPrefix(e.Path, prefix) }), nil
}

func listLinks(_ context.Context, c *modules.Call, args listArgs) (value.Value, error) {
	entries, err := args.entries(c)
	links := value.NewMap()
	for _, entry := range entries {
		if entry.Link != "" {
			links.Set(entry.Path, entry.Link)
		}
	}
	return links, err
}

func addList(r *modules.Registry, name, help string, pick func(modules.Entry) (string, bool)) {
	lookup.Add(r, modules.Function[listArgs]{Name: "cp." + name, Help: help}, func(_ context.Context, c *modules.Call, args listArgs) (value.Value, error) {
		entries, err := args.entries(c)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, entry := range entries {
			if name, ok := pick(entry); ok {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return value.Strings(slices.Compact(names)), nil
	})
}
