package file

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

// treeArgs choose files from the file roots.
type treeArgs struct {
	Source       []string `salt:"source,required" help:"A salt:// directory. Of a list, the first that exists."`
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

// list returns what belongs in dir, sorted by path. As in Salt, that names only
// the directories that hold a file themselves; others are made on the way.
func (a treeArgs) list(c *modules.Call, dir string) ([]treeItem, error) {
	for _, url := range a.Source {
		if !strings.HasPrefix(url, "salt://") {
			return nil, fmt.Errorf("Invalid source '%s' (must be a salt:// URI)", url)
		}
	}
	for _, url := range a.Source {
		tree := sourceTree{treeArgs: a, files: c.Files, dir: dir, dirs: map[string]bool{}}
		tree.base, tree.query, _ = strings.Cut(url, "?")
		entries, err := c.Files.List(url)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = tree.add("", entries, 0)
		}
		slices.SortFunc(tree.items, func(a, b treeItem) int { return strings.Compare(a.path, b.path) })
		return tree.items, err
	}
	return nil, fmt.Errorf("Recurse failed: no directory was found at %s", strings.Join(a.Source, " or "))
}

type sourceTree struct {
	treeArgs
	files            modules.Files
	base, query, dir string
	items            []treeItem
	dirs             map[string]bool
}

func (t *sourceTree) url(name string) string {
	url := strings.TrimSuffix(t.base, "/") + "/" + name
	if t.query != "" {
		url += "?" + t.query
	}
	return url
}

func (t *sourceTree) add(prefix string, entries []modules.Entry, linksFollowed int) error {
	for _, entry := range entries {
		name := path.Join(prefix, entry.Path)
		if entry.Link != "" && !t.KeepSymlinks {
			if handled, err := t.follow(name, linksFollowed); err != nil {
				return err
			} else if handled {
				continue
			}
		}
		wanted, err := t.wants(name)
		if err != nil {
			return err
		}
		switch target := path.Join(t.dir, name); {
		case !wanted:
		case entry.Link != "" && t.KeepSymlinks:
			t.items = append(t.items, treeItem{path: target, link: entry.Link})
		case !entry.Mode.IsDir():
			t.addDir(path.Dir(target))
			t.items = append(t.items, treeItem{path: target, url: t.url(name)})
		case t.IncludeEmpty:
			t.addDir(target)
		}
	}
	return nil
}

// follow adds what a link to a directory leads to, and passes over one that leads nowhere. It leaves a link to a file to its caller.
func (t *sourceTree) follow(name string, linksFollowed int) (handled bool, err error) {
	const mostLinks = 8
	if _, err := t.files.Open(t.url(name)); err == nil {
		return false, nil
	}
	entries, err := t.files.List(t.url(name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, nil
	case err != nil:
		return true, err
	case linksFollowed == mostLinks:
		return true, fmt.Errorf("%s: the links make a loop; set keep_symlinks", t.url(name))
	}
	return true, t.add(name, entries, linksFollowed+1)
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
