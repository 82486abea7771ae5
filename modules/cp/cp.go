// Package cp lists and reads the file roots. It copies nothing: file.managed does that.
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
)

// Register adds the cp functions.
func Register(r *modules.Registry) {
	addList(r, "list_master", "List the files in the file roots.", func(e modules.Entry) (string, bool) { return e.Path, !e.Mode.IsDir() })
	addList(r, "list_master_dirs", "List the folders in the file roots.", func(e modules.Entry) (string, bool) { return e.Path, e.Mode.IsDir() })
	addList(r, "list_states", "List the names of the .sls files in the file roots.", func(e modules.Entry) (string, bool) {
		stem, isState := strings.CutSuffix(e.Path, ".sls")
		return strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."), isState
	})
	lookup.Add(r, modules.Function[readArgs]{Name: "cp.get_file_str", Help: "Return the text of a salt:// file."},
		func(_ context.Context, c *modules.Call, args readArgs) (value.Value, error) {
			return lookup.ReadText(c, args.Locate(args.URL))
		})
}

type readArgs struct {
	URL string `salt:"path,required" help:"A salt:// URL."`
	lookup.Environment
}

type listArgs struct {
	lookup.Environment
	Prefix string `salt:"prefix" help:"Only paths that start with this."`
}

func addList(r *modules.Registry, name, help string, pick func(modules.Entry) (string, bool)) {
	lookup.Add(r, modules.Function[listArgs]{Name: "cp." + name, Help: help}, func(_ context.Context, c *modules.Call, args listArgs) (value.Value, error) {
		prefix := strings.Trim(args.Prefix, "/")
		folder := path.Dir(prefix)
		entries, err := c.Files.List(args.Locate(folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		var names []string
		for _, entry := range entries {
			entry.Path = path.Join(folder, entry.Path)
			if name, ok := pick(entry); ok && strings.HasPrefix(entry.Path, prefix) {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return value.Strings(slices.Compact(names)), nil
	})
}
