package file

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// treeArgs choose files from the file roots.
type treeArgs struct {
	Source       []string `salt:"source,required" help:"A salt:// directory. Of a list, the first that exists."`
	Merge        bool     `salt:"merge" help:"Copy from all of a list that exist. Of two files with one path, the earlier source's wins."`
	IncludePat   patterns `salt:"include_pat" help:"Copy only what matches: globs, or regular expressions after E@, for paths below the source."`
	ExcludePat   patterns `salt:"exclude_pat" help:"Neither copy nor clean what matches."`
	MaxDepth     *int     `salt:"maxdepth" help:"How many levels of directories to go down."`
	IncludeEmpty bool     `salt:"include_empty" help:"Also make the directories that hold no file."`
	KeepSymlinks bool     `salt:"keep_symlinks" help:"Copy links as links, instead of what they lead to."`
}

// treeItem is a path on the host: a file from url, a link, or else a directory.
type treeItem struct{ path, url, link string }

func pathsOf(items []treeItem) []string {
	paths := make([]string, len(items))
	for i, item := range items {
		paths[i] = item.path
	}
	return paths
}

func urlsOf(items []treeItem) (urls []string) {
	for _, item := range items {
		if item.url != "" {
			urls = append(urls, item.url)
		}
	}
	return urls
}

// list returns what belongs in dir, sorted by path. As in Salt, that names only
// the directories that hold a file themselves; others are made on the way.
func (a treeArgs) list(c *modules.Call, dir string) ([]treeItem, error) {
	for _, url := range a.Source {
		if !strings.HasPrefix(url, "salt://") {
			return nil, fmt.Errorf("Invalid source '%s' (must be a salt:// URI)", url)
		}
	}
	var items []treeItem
	found := false
	for _, url := range a.Source {
		tree := sourceTree{treeArgs: a, files: c.Files, dir: dir, folder: url, dirs: map[string]bool{}}
		entries, err := c.Files.List(url)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = tree.add(entries)
		}
		if err != nil {
			return nil, err
		}
		if items, found = append(items, tree.items...), true; !a.Merge {
			break
		}
	}
	if !found {
		return nil, fmt.Errorf("Recurse failed: no directory was found at %s", strings.Join(a.Source, " or "))
	}
	slices.SortStableFunc(items, func(a, b treeItem) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(items, func(a, b treeItem) bool { return a.path == b.path }), nil
}

type sourceTree struct {
	treeArgs
	files       modules.Files
	folder, dir string
	items       []treeItem
	dirs        map[string]bool
}

func (t *sourceTree) add(entries []modules.Entry) error {
	links := map[string]bool{} // that are copied as links, so that what lies below them is not
	for _, entry := range entries {
		wanted, err := t.wants(entry.Path)
		if err != nil {
			return err
		}
		switch target := path.Join(t.dir, entry.Path); {
		case !wanted || isBelowAny(entry.Path, links):
		case entry.Link != "" && t.KeepSymlinks:
			links[entry.Path], t.items = true, append(t.items, treeItem{path: target, link: entry.Link})
		case !entry.Mode.IsDir():
			if err := t.addFile(entry, target); err != nil {
				return err
			}
		case t.IncludeEmpty:
			t.addDir(target)
		}
	}
	return nil
}

func isBelowAny(name string, dirs map[string]bool) bool {
	for i, char := range name {
		if char == '/' && dirs[name[:i]] {
			return true
		}
	}
	return false
}

// addFile passes over a link that leads to a directory or to nothing. One that cannot be
// followed is an error, as clean would take the host's copy for a stray.
func (t *sourceTree) addFile(entry modules.Entry, target string) error {
	url := source.Below(t.folder, entry.Path)
	if entry.Link != "" {
		if _, err := t.files.Open(url); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	t.addDir(path.Dir(target))
	t.items = append(t.items, treeItem{path: target, url: url})
	return nil
}

func (t *sourceTree) addDir(dir string) {
	if !t.dirs[dir] {
		t.dirs[dir], t.items = true, append(t.items, treeItem{path: dir})
	}
}

func (t *sourceTree) wants(name string) (bool, error) {
	if t.MaxDepth != nil && strings.Count(name, "/") > *t.MaxDepth {
		return false, nil
	}
	if excluded, err := t.ExcludePat.match(name); excluded || err != nil {
		return false, err
	}
	if t.IncludePat.given() {
		return t.IncludePat.match(name)
	}
	return true, nil
}
